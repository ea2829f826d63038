/* Cuts a frame from the TUN device into the packets that it stands for, and completes their
 * checksums on the way. No I/O. */
#pragma once

#include "base/compiler.h"
#include "tun/packet/offload.h"

struct segmenter {
	const uint8_t *frame; /* Borrowed. */
	size_t len;
	size_t transport_at; /* Where the checksummed part begins. */
	size_t checksum_at;  /* 0 if the frame's checksum is complete. */
	size_t headers_len;  /* Repeated in each packet. 0 if the frame is one packet. */
	size_t payload_max;
	bool tcp;
	size_t at; /* The next byte of payload. */
	uint16_t index;
};

/* Returns false if @header does not fit the frame, which then gives no packets. */
MUST_USE bool segmenter_init(struct segmenter *s, const struct vnet_header *header,
			     const uint8_t *frame, size_t len);

/* Makes the packets of a TCP frame no longer than @limit, if they are and can be. Call it first. */
void segmenter_shrink(struct segmenter *s, size_t limit);

/* The length of the next packet, or 0 after the last. */
size_t segmenter_next_len(const struct segmenter *s);

/* Writes that packet to @out. */
void segmenter_take(struct segmenter *s, uint8_t *out);
