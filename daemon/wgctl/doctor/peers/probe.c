#include "daemon/wgctl/doctor/peers/probe.h"

#include "base/net/checksum.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/stopwatch.h"
#include "tun/kernel/tcp.h"

#include <assert.h>
#include <errno.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define PACKET_MAX 65535
#define UDP_HEADER_LEN 8
#define WIREGUARD_OVERHEAD 32
/* WireGuard pads to a multiple of this, so sizes in between tell nothing new. */
#define PADDING 16
#define SMALL_LEN 64
/* The one that traceroute uses. */
#define CLOSED_PORT 33434
#define ECHO_TRIES 3
#define ECHO_WAIT_NS (400 * NS_PER_MS)

static uint32_t ip_header_len(sa_family_t family)
{
	return family == AF_INET ? 20 : 40;
}

/* The kernel then refuses what exceeds the MTU that it knows, and learns a smaller
 * one from ICMP. */
static int forbid_fragments(int fd, sa_family_t family)
{
	static_assert(IP_PMTUDISC_DO == IPV6_PMTUDISC_DO, "one value serves both families");
	int mode = IP_PMTUDISC_DO;

	return setsockopt(fd, family == AF_INET ? SOL_IP : SOL_IPV6,
			  family == AF_INET ? IP_MTU_DISCOVER : IPV6_MTU_DISCOVER, &mode,
			  sizeof(mode));
}

static bool says_unreachable(int error)
{
	return error == ECONNREFUSED || error == EHOSTUNREACH || error == ENETUNREACH;
}

int path_probe_begin(struct path_evidence *out, const struct endpoint *endpoint, uint32_t mark,
		     uint32_t mtu)
{
	static uint8_t zeros[PACKET_MAX];
	size_t len = MIN(mtu + WIREGUARD_OVERHEAD, sizeof(zeros));
	union socket_addr address;
	socklen_t address_len = endpoint_to_socket(endpoint, &address);
	int fd = socket(endpoint->addr.family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	*out = (struct path_evidence){0};
	if (fd < 0)
		return -1;
	if ((!mark || setsockopt(fd, SOL_SOCKET, SO_MARK, &mark, sizeof(mark)) == 0) &&
	    forbid_fragments(fd, endpoint->addr.family) == 0 &&
	    connect(fd, &address.any, address_len) == 0 &&
	    (send(fd, zeros, len, 0) >= 0 || errno == EMSGSIZE))
		return fd;
	out->error = says_unreachable(errno) ? errno : 0;
	close(fd);
	return -1;
}

/* 0 if it cannot be read. */
static int get_option(int fd, int level, int name)
{
	int value;
	socklen_t len = sizeof(value);

	return getsockopt(fd, level, name, &value, &len) == 0 ? value : 0;
}

void path_probe_finish(struct path_evidence *out, int fd)
{
	if (fd < 0)
		return;

	sa_family_t family = (sa_family_t)get_option(fd, SOL_SOCKET, SO_DOMAIN);
	uint32_t overhead = ip_header_len(family) + UDP_HEADER_LEN + WIREGUARD_OVERHEAD;
	uint32_t mtu = (uint32_t)(family == AF_INET ? get_option(fd, SOL_IP, IP_MTU)
						    : get_option(fd, SOL_IPV6, IPV6_MTU));
	int error = get_option(fd, SOL_SOCKET, SO_ERROR);

	out->error = says_unreachable(error) ? error : 0;
	out->tunnel_mtu = mtu > overhead ? mtu - overhead : 0;
	close(fd);
}

struct host_probe host_probe_begin(const struct endpoint *endpoint, uint32_t mark)
{
	struct endpoint closed = *endpoint;

	closed.port = CLOSED_PORT;
	return (struct host_probe){tcp_dial(endpoint, mark),
				   path_probe_begin(&(struct path_evidence){0}, &closed, mark, 0)};
}

bool host_probe_finish(const struct host_probe *probe)
{
	const bool has_ended = poll(&(struct pollfd){probe->tcp_fd, POLLOUT, 0}, 1, 0) == 1;
	const int error = get_option(probe->tcp_fd, SOL_SOCKET, SO_ERROR);
	struct path_evidence udp = {0};

	path_probe_finish(&udp, probe->udp_fd);
	if (probe->tcp_fd >= 0)
		close(probe->tcp_fd);
	return has_ended && (!error || error == ECONNREFUSED) && udp.error != ECONNREFUSED;
}

int echo_open(struct echo *echo, const char *device, const struct ip_addr *target)
{
	union socket_addr address;
	socklen_t address_len = endpoint_to_socket(&(struct endpoint){.addr = *target}, &address);
	int fd = socket(target->family, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK,
			target->family == AF_INET ? IPPROTO_ICMP : IPPROTO_ICMPV6);
	int error;

	*echo = (struct echo){0};
	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, device, (socklen_t)strlen(device)) == 0 &&
	    connect(fd, &address.any, address_len) == 0) {
		*echo = (struct echo){.open = true, .fd = fd, .family = target->family};
		rng_fill(crypto_rng(), &echo->id, sizeof(echo->id));
		return 0;
	}
	error = -errno;
	close(fd);
	return error;
}

void echo_close(struct echo *echo)
{
	if (echo->open)
		close(echo->fd);
	echo->open = false;
}

/* The header is the same in both families. Its sequence number carries the packet's length. */
static void send_ping(const struct echo *echo, uint32_t packet_len)
{
	static struct {
		struct icmphdr header;
		uint8_t zeros[PACKET_MAX];
	} ping;

	ping.header = (struct icmphdr){
		.type = echo->family == AF_INET ? ICMP_ECHO : ICMP6_ECHO_REQUEST,
		.un.echo = {.id = echo->id, .sequence = (uint16_t)packet_len},
	};
	/* The kernel sums ICMPv6 itself. A ping that cannot be sent is one that is not answered. */
	if (echo->family == AF_INET)
		ping.header.checksum =
			(uint16_t)~checksum_fold(checksum_sum(&ping.header, sizeof(ping.header)));
	(void)send(echo->fd, &ping, packet_len - ip_header_len(echo->family), 0);
}

static bool receive_pong(const struct echo *echo, uint32_t packet_len)
{
	uint8_t start[128] = {0};
	struct icmphdr header;
	ssize_t len = recv(echo->fd, start, sizeof(start), 0);
	/* Only an IPv4 raw socket delivers the IP header. */
	size_t offset = echo->family == AF_INET ? (start[0] & 0x0fU) * 4 : 0;

	if (len < (ssize_t)(offset + sizeof(header)))
		return false;
	memcpy(&header, start + offset, sizeof(header));
	return header.type == (echo->family == AF_INET ? ICMP_ECHOREPLY : ICMP6_ECHO_REPLY) &&
	       header.un.echo.id == echo->id && header.un.echo.sequence == packet_len;
}

/* For each echo, the length of a ping that awaits its answer, or 0. */
struct round {
	uint32_t pending[PROBES_MAX];
};

static void await_pongs(struct round *round, const struct echo *echoes, size_t count)
{
	uint64_t deadline_ns = stopwatch_ns() + ECHO_WAIT_NS;

	for (uint64_t now_ns; (now_ns = stopwatch_ns()) < deadline_ns;) {
		struct pollfd waits[PROBES_MAX];
		bool any = false;

		for (size_t i = 0; i < count; i++) {
			waits[i] =
				(struct pollfd){round->pending[i] ? echoes[i].fd : -1, POLLIN, 0};
			any |= round->pending[i] != 0;
		}
		if (!any || poll(waits, count, (int)((deadline_ns - now_ns) / NS_PER_MS) + 1) <= 0)
			return;
		for (size_t i = 0; i < count; i++) {
			if (waits[i].revents && receive_pong(&echoes[i], round->pending[i]))
				round->pending[i] = 0;
		}
	}
}

/* Returns the pings that were never answered. */
static struct round play(struct round round, const struct echo *echoes, size_t count)
{
	assert(count <= PROBES_MAX);
	for (size_t attempt = 0; attempt < ECHO_TRIES; attempt++) {
		for (size_t i = 0; i < count; i++) {
			if (round.pending[i])
				send_ping(&echoes[i], round.pending[i]);
		}
		await_pongs(&round, echoes, count);
	}
	return round;
}

void echoes_greet(struct echo *echoes, size_t count)
{
	struct round round = {0};

	for (size_t i = 0; i < count; i++)
		round.pending[i] = echoes[i].open && !echoes[i].answered ? SMALL_LEN : 0;
	round = play(round, echoes, count);
	for (size_t i = 0; i < count; i++)
		echoes[i].answered = echoes[i].open && !round.pending[i];
}

/* Halves the gap between each @fit_len and @lost_len. Returns false once none is left. */
static bool narrow(struct echo *echoes, uint32_t *lost_len, size_t count)
{
	struct round sent = {0}, lost;
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		uint32_t fit_len = echoes[i].fit_len;

		if (fit_len && lost_len[i] > fit_len + PADDING) {
			sent.pending[i] = MAX((fit_len + lost_len[i]) / 2 / PADDING * PADDING,
					      fit_len + PADDING);
			any = true;
		}
	}
	lost = play(sent, echoes, count);
	for (size_t i = 0; i < count; i++) {
		if (lost.pending[i])
			lost_len[i] = sent.pending[i];
		else if (sent.pending[i])
			echoes[i].fit_len = sent.pending[i];
	}
	return any;
}

/* Forgets the result of each echo for which a full-size ping passes after all, or a small one no
 * longer does: that was loss, or a peer that left. */
static void confirm(struct echo *echoes, size_t count, uint32_t mtu)
{
	struct round full = {0}, fitting = {0};

	for (size_t i = 0; i < count; i++) {
		full.pending[i] = echoes[i].fit_len ? mtu : 0;
		fitting.pending[i] = echoes[i].fit_len;
	}
	full = play(full, echoes, count);
	fitting = play(fitting, echoes, count);
	for (size_t i = 0; i < count; i++) {
		if (!full.pending[i] || fitting.pending[i])
			echoes[i].fit_len = 0;
	}
}

void echoes_measure(struct echo *echoes, size_t count, uint32_t mtu)
{
	uint32_t lost_len[PROBES_MAX];

	if (mtu <= SMALL_LEN || mtu > PACKET_MAX)
		return;
	for (size_t i = 0; i < count; i++) {
		echoes[i].fit_len = echoes[i].answered ? SMALL_LEN : 0;
		lost_len[i] = mtu;
	}
	confirm(echoes, count, mtu);
	while (narrow(echoes, lost_len, count))
		continue;
	confirm(echoes, count, mtu);
}
