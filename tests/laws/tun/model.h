/* TCP and UDP packets as the RFCs lay them out, worked on a byte at a time. */
#pragma once

#include "tun/packet/offload.h"

#include <stddef.h>

/* IPv6 with 64 bytes of extensions, and TCP with all its options. */
#define MODEL_HEADERS_MAX (40 + 64 + 60)

struct shape {
	bool v4, tcp;
	size_t transport_at, headers_len;
};

static inline size_t model_get16(const uint8_t *in)
{
	return in[0] * 256U + in[1];
}

static inline void model_put16(uint8_t *out, size_t value)
{
	out[0] = (uint8_t)(value / 256);
	out[1] = (uint8_t)value;
}

static inline size_t model_checksum_at(const struct shape *shape)
{
	return shape->transport_at + (shape->tcp ? 16 : 6);
}

/* Adds bytes to a one's-complement sum (RFC 1071). */
size_t model_sum(size_t sum, const uint8_t *in, size_t len);
size_t model_pseudo_sum(const uint8_t *packet, size_t len, const struct shape *shape);

/* Draws headers, but for lengths and checksums. Only @plain ones are sure to have no IP options, no
 * extension headers, and no TCP flag but ACK and ECE. */
struct shape model_draw_headers(uint8_t out[MODEL_HEADERS_MAX], bool plain);
/* Sets every length and checksum. */
void model_finish(uint8_t *packet, size_t len, const struct shape *shape);
/* Does to headers what a sender does after @count packets with @payload_len bytes in all. */
void model_advance(uint8_t *packet, const struct shape *shape, size_t count, size_t payload_len);

/* Finishes a frame as it crosses the TUN device with its checksum left open. A @gso_size of 0 makes
 * it stand for one packet. */
struct vnet_header model_offload(uint8_t *frame, size_t len, const struct shape *shape,
				 size_t gso_size);
/* Writes packet @index of such a frame. Returns its length, or 0 if there are not so many. */
size_t model_segment(uint8_t *out, const uint8_t *frame, size_t len, const struct shape *shape,
		     size_t gso_size, size_t index);

/* A copy with nothing around it, so that the sanitizers see a step past either end. */
uint8_t *exact_copy(const void *in, size_t len);
