/* Many post-quantum peers of one hub, in one process: each is a whole node with a socket.
 *
 *	bench_crowd KEYS COUNT HUB_KEYS HUB_ADDRESS PORT SECONDS
 *
 * KEYS/0 and so on, and HUB_KEYS, are directories as `wgctl keygen` makes them. Peer N binds
 * 198.18.0.1 + N, which must be local, and joins N / 50 seconds after the start, or later. Each
 *time that a session takes up a new key, a line gives the peer's number and the time in seconds. */
#include "base/bytes.h"
#include "crypto/encoding.h"
#include "crypto/init.h"
#include "daemon/node/node.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_ADDRESS 0xc6120001U
#define JOIN_GAP_NS (20 * NS_PER_MS)
#define TICK_MS 10

struct member {
	struct wire wire;
	struct node *node;
	uint32_t number;
	int fd;
};

struct hub {
	struct dh_public public_key;
	const struct mceliece_public *rosenpass_key;
	struct endpoint endpoint;
};

static struct instant read_clock(void)
{
	struct instant now;
	struct timespec boot;

	clock_gettime(CLOCK_BOOTTIME, &boot);
	clock_gettime(CLOCK_REALTIME, &now.wall);
	now.ns = (uint64_t)boot.tv_sec * NS_PER_S + (uint64_t)boot.tv_nsec;
	return now;
}

/* The file must have at least @len bytes. It stays mapped. */
static const void *map_file(const char *directory, const char *name, size_t len)
{
	char path[2 * PATH_MAX];
	struct stat file;
	void *bytes;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	fd = open(path, O_RDONLY);
	if (fd < 0 || fstat(fd, &file) < 0)
		err(1, "%s", path);
	bytes = mmap(NULL, len, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED || (size_t)file.st_size < len)
		errx(1, "%s: cannot read %zu bytes", path, len);
	close(fd);
	return bytes;
}

static void read_key(uint8_t key[KEY_LEN], const char *directory, const char *name)
{
	char text[45] = {0};

	memcpy(text, map_file(directory, name, 44), 44);
	if (!key_from_base64(key, text))
		errx(1, "%s/%s: not a key", directory, name);
}

static void keep_key(const struct mceliece_public *bytes)
{
	(void)bytes;
}

static void configure(struct node *node, const char *directory, const struct hub *hub)
{
	const struct instant now = read_clock();
	struct mceliece_secret secret;
	struct request_settings settings = {.rosenpass = true, .key = {{1}}};
	struct request_peer block = {
		.public_key = hub->public_key,
		.endpoint = hub->endpoint,
		.has_keepalive = true,
		.keepalive_s = 25,
		.settings = &settings,
	};
	struct request request = {
		.has_private_key = true,
		.peers = &block,
		.peer_count = 1,
		.replace_settings = true,
		.rosenpass_secret = &secret,
		.rosenpass_public = {{2}},
	};

	read_key(request.private_key.bytes, directory, "wgsk");
	if (!mceliece_secret_import(&secret, map_file(directory, "pqsk", MCELIECE_SHORT_SECRET_LEN),
				    MCELIECE_SHORT_SECRET_LEN) ||
	    node_offer_key(node, &settings.key, hub->rosenpass_key, keep_key) < 0 ||
	    node_offer_key(node, &request.rosenpass_public,
			   map_file(directory, "pqpk", MCELIECE_PUBLIC_LEN), keep_key) < 0 ||
	    node_apply(node, &request, &now) < 0)
		errx(1, "%s: cannot set up a node", directory);
	node_set_link(node, true, &now);
}

/* The socket is connected to the hub, which is the only peer. */
static void send_bursts(struct wire *wire, struct burst *bursts, size_t count)
{
	const struct member *member = CONTAINER_OF(wire, struct member, wire);

	for (struct burst *burst = bursts; burst < bursts + count; burst++) {
		burst->sent_len = 0;
		for (size_t i = 0; i < burst->count; i++) {
			if (send(member->fd, burst->packets[i].data, burst->packets[i].len, 0) >= 0)
				burst->sent_len += burst->packets[i].len;
		}
	}
}

static void discard(struct wire *wire, struct packet *packets, size_t count)
{
	(void)wire;
	(void)packets;
	(void)count;
}

static void on_event(void *context, const struct node_event *event)
{
	const struct member *member = context;

	if (event->kind == NODE_EVENT_ROTATED)
		printf("%u %.3f\n", member->number, (double)read_clock().ns / 1e9);
}

static void join(struct member *member, const char *keys, const struct hub *hub, int poller)
{
	union socket_addr remote, local = {.v4 = {.sin_family = AF_INET}};
	socklen_t len = endpoint_to_socket(&hub->endpoint, &remote);
	struct epoll_event watch = {EPOLLIN, {.ptr = member}};
	char directory[PATH_MAX];

	local.v4.sin_addr.s_addr = htonl(FIRST_ADDRESS + member->number);
	member->fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	if (member->fd < 0 || bind(member->fd, &local.any, len) < 0 ||
	    connect(member->fd, &remote.any, len) < 0 ||
	    epoll_ctl(poller, EPOLL_CTL_ADD, member->fd, &watch) < 0)
		err(1, "socket of peer %u", member->number);
	member->wire = (struct wire){send_bursts, discard};
	member->node = node_new(&(struct node_setup){.wire = &member->wire,
						     .rng = crypto_rng(),
						     .on_event = on_event,
						     .context = member});
	if (!member->node)
		errx(1, "out of memory");
	snprintf(directory, sizeof(directory), "%s/%u", keys, member->number);
	configure(member->node, directory, hub);
}

/* Does all that is due, jobs included. */
static void settle(struct node *node)
{
	for (;;) {
		struct instant now = read_clock();
		struct rp_job *job;

		if (node_deadline_ns(node) <= now.ns)
			node_tick(node, &now);
		job = node_take_job(node, &now);
		if (!job)
			return;
		rp_job_run(job, crypto_rng());
		now = read_clock();
		node_finish_job(node, job, &now);
	}
}

static void receive(struct member *member, const struct hub *hub)
{
	const struct instant now = read_clock();
	const struct path from = {.remote = hub->endpoint};
	uint8_t bytes[2048];
	ssize_t len = recv(member->fd, bytes, sizeof(bytes), 0);

	if (len < 0)
		return;
	node_receive(member->node, &(struct datagram){{bytes, (size_t)len, 0}, &from}, 1, &now);
	settle(member->node);
}

static void run(struct member *members, uint32_t count, const char *keys, const struct hub *hub,
		uint64_t duration_ns)
{
	const uint64_t start_ns = read_clock().ns;
	int poller = epoll_create1(0);
	uint32_t joined = 0;

	for (uint64_t now_ns = start_ns; now_ns - start_ns < duration_ns;
	     now_ns = read_clock().ns) {
		struct epoll_event ready;
		bool join_is_due = joined < count && now_ns - start_ns >= joined * JOIN_GAP_NS;

		/* Exchanges under way come first, or a slow machine would finish none of them. */
		if (epoll_wait(poller, &ready, 1, join_is_due ? 0 : TICK_MS) == 1) {
			receive(ready.data.ptr, hub);
		} else if (join_is_due) {
			members[joined].number = joined;
			join(&members[joined], keys, hub, poller);
			settle(members[joined++].node);
		}
		for (uint32_t i = 0; i < joined; i++) {
			if (node_deadline_ns(members[i].node) <= now_ns)
				settle(members[i].node);
		}
	}
}

int main(int argc, char **argv)
{
	static struct member members[10000];
	struct hub hub = {0};

	if (argc != 7 || !ip_addr_parse(&hub.endpoint.addr, argv[4]) ||
	    strtoul(argv[2], NULL, 10) > ARRAY_LEN(members))
		errx(2, "usage: bench_crowd KEYS COUNT HUB_KEYS HUB_ADDRESS PORT SECONDS");
	if (!crypto_init())
		errx(1, "cannot start libsodium");
	setlinebuf(stdout);
	hub.endpoint.port = (uint16_t)strtoul(argv[5], NULL, 10);
	hub.rosenpass_key = map_file(argv[3], "pqpk", MCELIECE_PUBLIC_LEN);
	read_key(hub.public_key.bytes, argv[3], "wgpk");
	run(members, (uint32_t)strtoul(argv[2], NULL, 10), argv[1], &hub,
	    strtoul(argv[6], NULL, 10) * NS_PER_S);
	return 0;
}
