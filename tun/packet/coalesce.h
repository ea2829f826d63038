/* Merges packets of one TCP or UDP flow into one frame for the TUN device, so that the kernel's
 * stack runs once for all of them. No I/O and no copying: a frame is a list of pieces.
 *
 * The kernel trusts the checksums of a merged frame, so a packet is merged only after its own have
 * been verified. Any other packet goes on as it came. The packets of a flow keep their order. */
#pragma once

#include "base/net/packet.h"
#include "tun/packet/offload.h"

#include <sys/uio.h>

/* The packets that will make one frame. */
struct train {
	uint8_t first, last; /* Indices into the batch. */
	uint8_t count;
	uint8_t protocol; /* 0 if no flow can be told. */
	uint8_t transport_at, headers_len;
	bool open; /* More may join. */
	size_t len;
};

struct coalescer {
	struct packet *packets;
	struct train trains[BATCH_MAX];
	uint8_t next[BATCH_MAX]; /* For each packet, the one after it in its train. */
	size_t frame_count;
};

struct frame {
	struct vnet_header header;
	struct iovec pieces[1 + BATCH_MAX]; /* The first is @header. */
	size_t piece_count;
};

/* Sorts up to BATCH_MAX IP packets into frames, merging what @offloads allows. */
void coalesce(struct coalescer *c, struct packet *packets, size_t count, unsigned offloads);

/* Builds frame @index, once. It rewrites the headers of the frame's first packet. */
void coalescer_frame(const struct coalescer *c, struct frame *out, size_t index);
