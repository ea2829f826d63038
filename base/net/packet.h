/* What passes between the descriptors and the protocols: batches of packets, worked on in place. */
#pragma once

#include "base/net/addr.h"

/* The most packets that one call takes or gives. */
#define BATCH_MAX 128
/* Fresh packets leave some room in a batch for those that have had to wait. */
#define BATCH_OF_INPUT (BATCH_MAX - 8)

/* A packet bound for the tunnel has this much writable room before and after it, so that it can
 * become a datagram where it lies: a header in front, padding and a tag behind. */
#define PACKET_HEADROOM 16
#define PACKET_TAILROOM 32

/* An IP packet or a UDP payload. The bytes are borrowed. */
struct packet {
	uint8_t *data;
	size_t len;
	uint8_t tos; /* Of a UDP payload: the outer traffic class, ECN bits included. */
};

enum port {
	PORT_MAIN,	/* ListenPort: both protocols. */
	PORT_ROSENPASS, /* RosenpassListenPort: Rosenpass alone. */
	PORT_COUNT,	/* Of UDP ports. The rest are TCP streams, which carry both protocols. */
	PORT_ACCEPTED = PORT_COUNT,
	PORT_DIALLED, /* Sending opens it, if need be. */
};

/* The way to a remote socket, or the way by which a datagram came from one. */
struct path {
	struct endpoint remote;
	struct ip_addr local; /* The sticky source address; none leaves the choice to routing. */
	uint32_t ifindex;     /* The interface by which @local was learned. */
	enum port port;
	bool refuses_gso; /* The sender has found that its datagrams must go one by one. */
};

struct datagram {
	struct packet packet;
	const struct path *from;
};

/* Datagrams for one destination, in order. */
struct burst {
	struct path *path; /* The sender clears @local once that address is no longer ours. */
	const struct packet *packets;
	size_t count;
	size_t sent_len; /* Set by the sender: the payload bytes that the socket took. */
	bool is_watched; /* Report when it has left this host's queues, if that can be known... */
	uint64_t ticket; /* ...under this number. */
};

/* Where a protocol's output goes. Both calls are done with the bytes when they return, and neither
 * may call back into the protocol. What cannot be sent is dropped. */
struct wire {
	/* To the network: at most BATCH_MAX datagrams in all. */
	void (*send)(struct wire *wire, struct burst *bursts, size_t count);
	/* To the interface: IP packets whose length fields have been checked. It may alter them. */
	void (*deliver)(struct wire *wire, struct packet *packets, size_t count);
};

static inline bool path_is_stream(const struct path *path)
{
	return path->port >= PORT_COUNT;
}

/* Whether both lead to the same socket, from whichever of our addresses. */
static inline bool path_is_like(const struct path *a, const struct path *b)
{
	return a->port == b->port && endpoint_equal(&a->remote, &b->remote);
}

static inline void path_forget_source(struct path *path)
{
	path->local = (struct ip_addr){0};
	path->ifindex = 0;
}

/* Sends one datagram. Returns the number of bytes that the socket took. */
static inline size_t wire_send_one(struct wire *wire, struct path *path, struct packet packet)
{
	struct burst burst = {.path = path, .packets = &packet, .count = 1};

	wire->send(wire, &burst, 1);
	return burst.sent_len;
}
