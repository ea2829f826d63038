/* Sends bursts of datagrams with as few system calls as it can: one message for each run that GSO
 * can carry, and one sendmmsg() for all messages of a socket. */
#pragma once

#include "base/net/packet.h"
#include "tun/kernel/departures.h"
#include "tun/kernel/udp.h"

#include <sys/socket.h>

/* Room for a source address, a traffic class, a segment size and timestamps, in either direction.
 */
struct udp_control {
	_Alignas(struct cmsghdr)
		uint8_t bytes[CMSG_SPACE(sizeof(struct in6_pktinfo)) + 2 * CMSG_SPACE(sizeof(int)) +
			      CMSG_SPACE(3 * sizeof(struct timespec))];
};

/* Datagrams of one burst that make one message. */
struct udp_run {
	struct burst *burst;
	union socket_addr to;
	struct udp_control control;
	uint8_t tos;
	bool is_watched;
};

struct udp_sender {
	uint64_t failed; /* Datagrams that no socket took. */

	struct departures
		*departures; /* For each family of the main port. Only for watched bursts. */
	int fd;		     /* Of the messages that wait. */
	size_t count;
	struct mmsghdr messages[BATCH_MAX];
	struct udp_run runs[BATCH_MAX];
	struct iovec pieces[BATCH_MAX];
};

/* As the `send` of a struct wire. It passes over bursts for streams. */
void udp_send(struct udp_sender *sender, const struct udp_port ports[PORT_COUNT],
	      struct burst *bursts, size_t count);
