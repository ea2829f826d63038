/* Batches of packets to and from a TUN descriptor. Only read() and writev(). */
#pragma once

#include "tun/packet/coalesce.h"
#include "tun/packet/segment.h"

/* Holds a full batch at the usual MTU, and always the longest packet. */
#define TUN_ARENA_LEN (192 * 1024)

/* No further frame is read once so much has been, so that it stays in the cache. */
#define TUN_ENOUGH_LEN (96 * 1024)
/* One byte over, to tell a frame that is too long. */
#define TUN_FRAME_LEN (sizeof(struct vnet_header) + IP_MAX_LEN + 1)

struct tun_io {
	int fd; /* Not blocking. Borrowed. */
	unsigned offloads;
	uint64_t bad_frames, failed_writes;
	unsigned unmerged_batches; /* Still to write, since the kernel refused a merged frame. */

	struct packet packets[BATCH_MAX];
	struct segmenter segmenters[BATCH_MAX]; /* One for each frame that has been read. */
	size_t frame_count, frames_done;
	struct coalescer coalescer;
	uint8_t frames[TUN_ENOUGH_LEN + TUN_FRAME_LEN];
	_Alignas(64) uint8_t arena[TUN_ARENA_LEN];
};

/* Reads the frames that are there now, as a rule no more than make one batch. Returns 1 if it left
 * some, 0 if not, or -errno: -EBADFD once the device is gone. */
int tun_read(struct tun_io *io);
/* Cuts them into @io->packets, each with its headroom and tailroom. Returns how many. */
size_t tun_next_batch(struct tun_io *io);

static inline bool tun_has_rest(const struct tun_io *io)
{
	return io->frames_done < io->frame_count;
}

/* Sorts up to BATCH_MAX packets into frames for tun_write(). It may alter them. */
void tun_merge(struct tun_io *io, struct packet *packets, size_t count);
void tun_write(struct tun_io *io);
