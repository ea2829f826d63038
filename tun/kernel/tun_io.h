/* Batches of packets to and from a TUN descriptor. Only read() and writev(). */
#pragma once

#include "tun/packet/coalesce.h"
#include "tun/packet/segment.h"

/* Holds a full batch at the usual MTU, and always the longest packet. */
#define TUN_ARENA_LEN (192 * 1024)

struct tun_io {
	int fd; /* Not blocking. Borrowed. */
	unsigned offloads;
	uint64_t bad_frames, failed_writes;

	struct packet packets[BATCH_MAX];
	struct segmenter segmenter;
	struct coalescer coalescer;
	/* One byte over, to tell a frame that is too long. */
	uint8_t frame[sizeof(struct vnet_header) + IP_MAX_LEN + 1];
	_Alignas(64) uint8_t arena[TUN_ARENA_LEN];
};

/* Fills @io->packets with what is there now, each packet with its headroom and tailroom. Returns
 * how many, or -errno: -EBADFD once the device is gone. */
MUST_USE int tun_read(struct tun_io *io);

/* Whether the last batch ended within a frame. Polling does not show the rest, so read again:
 * the next batch holds nothing else. */
bool tun_has_rest(const struct tun_io *io);

/* Writes up to BATCH_MAX packets, and may alter them. */
void tun_write(struct tun_io *io, struct packet *packets, size_t count);
