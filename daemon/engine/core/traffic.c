#include "daemon/engine/core/traffic.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* More than the device's queue holds. */
#define DISCARD_BATCHES_MAX 1024

static void send_bursts(struct wire *wire, struct burst *bursts, size_t count)
{
	struct traffic *traffic = CONTAINER_OF(wire, struct traffic, wire);

	udp_send(&traffic->io->sender, traffic->ports, bursts, count);
}

static void deliver_packets(struct wire *wire, struct packet *packets, size_t count)
{
	tun_write(&CONTAINER_OF(wire, struct traffic, wire)->io->tun, packets, count);
}

/* Packets on a link that is down, or an error, mean that the monitor's news is late. The packets
 * wait in the device until it comes. */
static void doubt_link(struct engine *engine)
{
	ev_io_stop(engine->loop, &engine->traffic.tun_watcher);
	channel_send(&engine->monitor, ENGINE_LINK_DOUBT, NULL, 0);
}

static void on_tun(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct engine *engine = watcher->data;
	struct tun_io *tun = &engine->traffic.io->tun;
	const struct instant now = instant_now();
	int count = -1;

	(void)loop, (void)events;
	while (engine->traffic.link.up && (count = tun_read(tun)) > 0) {
		node_send(engine->node, tun->packets, (size_t)count, &now);
		if (!tun_has_rest(tun))
			break;
	}
	if (count < 0)
		doubt_link(engine);
}

static void on_udp(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct engine *engine = watcher->data;
	struct udp_receiver *receiver = &engine->traffic.io->receiver;
	const int *second = engine->traffic.ports[PORT_ROSENPASS].fds;
	bool is_second = watcher->fd == second[UDP_V4] || watcher->fd == second[UDP_V6];

	(void)loop, (void)events;
	udp_receive(receiver, watcher->fd, is_second ? PORT_ROSENPASS : PORT_MAIN);

	const struct instant now = instant_now();

	for (size_t count; (count = udp_next_batch(receiver));)
		node_receive(engine->node, receiver->datagrams, count, &now);
}

bool traffic_init(struct engine *engine, int tun_fd)
{
	struct traffic *traffic = &engine->traffic;
	struct io_buffers *io =
		mmap(NULL, sizeof(*io), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (io == MAP_FAILED)
		return false;
	madvise(io, sizeof(*io), MADV_NOHUGEPAGE);
	io->tun.fd = tun_fd;
	io->tun.offloads = engine->setup.tun_offloads;
	*traffic = (struct traffic){
		.wire = {.send = send_bursts, .deliver = deliver_packets},
		.ports = {UDP_PORT_CLOSED, UDP_PORT_CLOSED},
		.io = io,
	};
	ev_io_init(&traffic->tun_watcher, on_tun, tun_fd, EV_READ);
	traffic->tun_watcher.data = engine;
	return true;
}

void sockets_close(const struct udp_port ports[PORT_COUNT])
{
	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			if (ports[port].fds[family] >= 0)
				close(ports[port].fds[family]);
}

void traffic_fini(struct engine *engine)
{
	struct traffic *traffic = &engine->traffic;

	if (!traffic->io)
		return;
	sockets_close(traffic->ports);
	if (traffic->io->tun.fd >= 0)
		close(traffic->io->tun.fd);
	munmap(traffic->io, sizeof(*traffic->io));
}

static void watch_socket(struct engine *engine, ev_io *watcher, int fd)
{
	ev_io_stop(engine->loop, watcher);
	ev_io_init(watcher, on_udp, fd, EV_READ);
	watcher->data = engine;
	if (fd >= 0)
		ev_io_start(engine->loop, watcher);
}

void traffic_use_sockets(struct engine *engine, const struct sockets_grant *grant)
{
	struct traffic *traffic = &engine->traffic;

	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			watch_socket(engine, &traffic->udp_watchers[port][family],
				     grant->ports[port].fds[family]);
	sockets_close(traffic->ports);
	memcpy(traffic->ports, grant->ports, sizeof(traffic->ports));
	traffic->mark = grant->mark;
	node_forget_source(engine->node, NULL);
}

void traffic_set_link(struct engine *engine, const struct link_news *link)
{
	struct traffic *traffic = &engine->traffic;
	const struct instant now = instant_now();

	traffic->link = *link;
	node_set_mtu(engine->node, link->mtu);
	node_set_link(engine->node, link->up, &now);
	for (int i = 0; !link->up && i < DISCARD_BATCHES_MAX; i++)
		if (tun_read(&traffic->io->tun) <= 0)
			break;
	ev_io_start(engine->loop, &traffic->tun_watcher);
}
