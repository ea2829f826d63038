/* Cuts a TCP stream into datagrams. Each is two bytes of big-endian length, and then itself. No
 * I/O. */
#pragma once

#include "base/compiler.h"
#include "base/net/packet.h"

#define DEFRAME_HEADER_LEN 2
/* No message of either protocol is shorter than a keepalive. */
#define DEFRAME_DATAGRAM_MIN 32
/* The most that can be left over from a read. */
#define DEFRAME_REST_MAX (DEFRAME_HEADER_LEN + UINT16_MAX - 1)

/* A zeroed deframer is at the start of a stream. Between reads it holds only the part of a datagram
 * that has come, so that any number of them can share one buffer. */
struct deframer {
	uint8_t *rest;
	size_t rest_len;
	uint8_t *at, *end; /* In that buffer. */
	bool is_broken;	   /* A length was bad, or memory short. Nothing more comes out. */
};

void deframer_fini(struct deframer *d);

/* Puts what was left over at the start of @buffer, and returns where the read is to go on. */
uint8_t *deframer_resume(struct deframer *d, uint8_t *buffer);

static inline void deframer_got(struct deframer *d, size_t len)
{
	d->end += len;
}

/* Call it until it returns false. It then keeps the rest. */
MUST_USE bool deframer_next(struct deframer *d, struct packet *out);
