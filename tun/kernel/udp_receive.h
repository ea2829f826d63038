/* Receives batches of datagrams, and cuts apart those that GRO has merged. */
#pragma once

#include "tun/kernel/udp_send.h"

#define UDP_MESSAGES_MAX 32
/* Takes any datagram. The odd line keeps the buffers from sharing one cache set. */
#define UDP_BUFFER_LEN (65536 + 64)

struct udp_receiver {
	struct datagram datagrams[BATCH_MAX];

	size_t wanted;	  /* How many messages the next call asks for; 0 for all. */
	size_t count;	  /* How many the last call gave... */
	size_t index, at; /* ...and how far they have been handed out. */
	struct mmsghdr messages[UDP_MESSAGES_MAX];
	struct udp_arrival {
		struct iovec piece;
		union socket_addr address;
		struct udp_control control;
		struct path from;
		size_t segment_len;
		uint8_t tos;
	} arrivals[UDP_MESSAGES_MAX];
	_Alignas(64) uint8_t buffers[UDP_MESSAGES_MAX][UDP_BUFFER_LEN];
};

/* Takes what is there now, with one system call. Returns whether it may have left some.
 * A zeroed struct is a fresh receiver. */
bool udp_receive(struct udp_receiver *r, int fd, enum port port);

/* Fills @r->datagrams with the next of them. Returns how many, or 0 after the last. */
size_t udp_next_batch(struct udp_receiver *r);

static inline bool udp_has_rest(const struct udp_receiver *r)
{
	return r->index < r->count;
}
