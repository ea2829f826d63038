#include "tun/kernel/udp_send.h"

#include "tun/kernel/messages.h"
#include "tun/packet/offload.h"

#include <assert.h>
#include <errno.h>
#include <linux/net_tstamp.h>
#include <netinet/udp.h>
#include <string.h>
#include <unistd.h>

/* Older kernels know only this name in a control message, whatever the size of time_t. */
#ifndef SO_TIMESTAMPING_OLD
#define SO_TIMESTAMPING_OLD 37
#endif

/* A GSO message must fit one IP packet. */
#define RUN_MAX_LEN (IP_MAX_LEN - IPV4_HEADER_LEN - UDP_HEADER_LEN)

static void add_control(struct msghdr *message, int level, int type, const void *data, size_t len)
{
	const struct cmsghdr header = {
		.cmsg_len = (socklen_t)CMSG_LEN(len), .cmsg_level = level, .cmsg_type = type};
	uint8_t *at = (uint8_t *)message->msg_control + message->msg_controllen;

	memcpy(at, &header, sizeof(header));
	memcpy(at + CMSG_LEN(0), data, len);
	message->msg_controllen += (socklen_t)CMSG_SPACE(len);
}

/* Pins the address alone, and leaves the interface to routing. */
static void add_source(struct msghdr *message, const struct ip_addr *local)
{
	struct in_pktinfo v4 = {0};
	struct in6_pktinfo v6 = {0};

	if (local->family == AF_INET) {
		memcpy(&v4.ipi_spec_dst, local->bytes, sizeof(v4.ipi_spec_dst));
		add_control(message, IPPROTO_IP, IP_PKTINFO, &v4, sizeof(v4));
	} else if (local->family == AF_INET6) {
		memcpy(&v6.ipi6_addr, local->bytes, sizeof(v6.ipi6_addr));
		add_control(message, IPPROTO_IPV6, IPV6_PKTINFO, &v6, sizeof(v6));
	}
}

static struct msghdr make_message(struct udp_run *run, struct iovec *pieces, size_t count)
{
	const struct path *path = run->burst->path;
	const int tos = run->tos, stamp = SOF_TIMESTAMPING_TX_SOFTWARE;
	const uint16_t segment_len = (uint16_t)pieces[0].iov_len;
	struct msghdr message = {
		.msg_name = &run->to,
		.msg_namelen = endpoint_to_socket(&path->remote, &run->to),
		.msg_iov = pieces,
		.msg_iovlen = (uint16_t)count,
		.msg_control = &run->control,
	};

	add_source(&message, &path->local);
	if (tos && path->remote.addr.family == AF_INET)
		add_control(&message, IPPROTO_IP, IP_TOS, &tos, sizeof(tos));
	else if (tos)
		add_control(&message, IPPROTO_IPV6, IPV6_TCLASS, &tos, sizeof(tos));
	if (count > 1)
		add_control(&message, SOL_UDP, UDP_SEGMENT, &segment_len, sizeof(segment_len));
	if (run->is_watched)
		add_control(&message, SOL_SOCKET, SO_TIMESTAMPING_OLD, &stamp, sizeof(stamp));
	return message;
}

static size_t family_of(const struct path *path)
{
	return path->remote.addr.family == AF_INET ? UDP_V4 : UDP_V6;
}

static bool send_alone(int fd, struct udp_run *run, struct iovec *piece)
{
	struct msghdr message = make_message(run, piece, 1);

	if (sendmsg(fd, &message, 0) < 0)
		return false;
	run->burst->sent_len += piece->iov_len;
	return true;
}

/* The plain path, for a message that failed with @error. A route without checksum offload refuses
 * GSO with EIO, and one whose MTU is below the segment's length with EINVAL or EMSGSIZE. A source
 * address that is no longer ours gives EINVAL or ENETUNREACH. */
static void send_one_by_one(struct udp_sender *sender, size_t index, int error)
{
	const struct msghdr *failed = &sender->messages[index].msg_hdr;
	struct udp_run *run = &sender->runs[index];
	struct path *path = run->burst->path;
	const bool had_source = path->local.family;
	size_t sent = 0;

	if (run->is_watched)
		departures_reset(&sender->departures[family_of(path)], sender->fd);
	run->is_watched = false;
	if (error != EIO && error != EINVAL && error != EMSGSIZE && error != ENETUNREACH) {
		sender->failed += (size_t)failed->msg_iovlen;
		return;
	}
	while (sent < (size_t)failed->msg_iovlen) {
		if (send_alone(sender->fd, run, &failed->msg_iov[sent]))
			sent++;
		else if (path->local.family && (errno == EINVAL || errno == ENETUNREACH))
			path_forget_source(path);
		else
			break;
	}
	sender->failed += (size_t)failed->msg_iovlen - sent;
	path->refuses_gso |= sent > 1 && had_source == (path->local.family != 0);
}

static void flush(struct udp_sender *sender)
{
	for (size_t at = 0; at < sender->count;) {
		const uint64_t now_ns = sender->departures ? departures_now_ns() : 0;
		/* An error after the first message is not reported, so the next call meets it. */
		int sent = send_messages(sender->fd, &sender->messages[at], sender->count - at);

		if (sent <= 0)
			send_one_by_one(sender, at++, errno);
		for (; sent > 0; sent--, at++) {
			struct burst *burst = sender->runs[at].burst;

			burst->sent_len += sender->messages[at].msg_len;
			if (sender->runs[at].is_watched)
				departures_expect(&sender->departures[family_of(burst->path)],
						  burst->ticket, now_ns);
		}
	}
	sender->count = 0;
}

/* How many of these packets GSO can carry: all of one size and class, only the last shorter. */
static size_t run_length(const struct packet *packets, size_t count)
{
	size_t len = packets[0].len, run = 1;

	for (; run < MIN(count, UDP_SEGMENTS_MAX); run++) {
		len += packets[run].len;
		if (packets[run - 1].len != packets[0].len || packets[run].len > packets[0].len ||
		    packets[run].tos != packets[0].tos || len > RUN_MAX_LEN)
			break;
	}
	return run;
}

static void queue_burst(struct udp_sender *sender, struct burst *burst, struct iovec *pieces,
			bool gso)
{
	for (size_t i = 0; i < burst->count; i++)
		pieces[i] = (struct iovec){burst->packets[i].data, burst->packets[i].len};
	for (size_t at = 0, length; at < burst->count; at += length) {
		struct udp_run *run = &sender->runs[sender->count];

		length = gso ? run_length(&burst->packets[at], burst->count - at) : 1;
		run->burst = burst;
		run->tos = burst->packets[at].tos;
		run->is_watched =
			burst->is_watched && sender->departures && at + length == burst->count;
		sender->messages[sender->count++].msg_hdr = make_message(run, &pieces[at], length);
	}
}

void udp_send(struct udp_sender *sender, const struct udp_port ports[PORT_COUNT],
	      struct burst *bursts, size_t count)
{
	size_t queued = 0;

	for (struct burst *burst = bursts; burst < bursts + count; burst++) {
		if (path_is_stream(burst->path))
			continue;

		const struct udp_port *port = &ports[burst->path->port];
		int fd = port->fds[family_of(burst->path)];

		assert(queued + burst->count <= BATCH_MAX);
		burst->sent_len = 0;
		if (fd < 0 || !endpoint_is_set(&burst->path->remote)) {
			sender->failed += burst->count;
			continue;
		}
		if (fd != sender->fd)
			flush(sender);
		sender->fd = fd;
		queue_burst(sender, burst, &sender->pieces[queued],
			    port->offloads & OFFLOAD_GSO && !burst->path->refuses_gso);
		queued += burst->count;
	}
	flush(sender);
}
