/* Sends bursts of datagrams with as few system calls as it can: one message for each run that GSO
 * can carry, and one sendmmsg() for all messages of a socket. */
#pragma once

#include "base/net/packet.h"
#include "tun/kernel/udp.h"

#include <sys/socket.h>

/* Room for a source address, a traffic class and a segment size, in either direction. */
struct udp_control {
	_Alignas(struct cmsghdr)
		uint8_t bytes[CMSG_SPACE(sizeof(struct in6_pktinfo)) + 2 * CMSG_SPACE(sizeof(int))];
};

/* Datagrams of one burst that make one message. */
struct udp_run {
	struct burst *burst;
	union socket_addr to;
	struct udp_control control;
	uint8_t tos;
};

struct udp_sender {
	uint64_t failed; /* Datagrams that no socket took. */

	int fd; /* Of the messages that wait. */
	size_t count;
	struct mmsghdr messages[BATCH_MAX];
	struct udp_run runs[BATCH_MAX];
	struct iovec pieces[BATCH_MAX];
};

/* As the `send` of a struct wire. */
void udp_send(struct udp_sender *sender, const struct udp_port ports[PORT_COUNT],
	      struct burst *bursts, size_t count);
