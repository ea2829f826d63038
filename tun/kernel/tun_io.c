#include "tun/kernel/tun_io.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* No further frame is read once a batch is this big, so that it stays in the cache. */
#define ENOUGH_LEN (96 * 1024)
/* Packets begin on cache lines, for the cipher's sake. */
#define SLOT_ALIGN ((size_t)64)

static int read_frame(struct tun_io *io)
{
	struct vnet_header header = {0};
	size_t header_len = io->offloads & OFFLOAD_VNET ? sizeof(header) : 0;
	ssize_t got = read(io->fd, io->frame, sizeof(io->frame));

	if (got < 0)
		return -errno;

	size_t len = MAX(MIN((size_t)got, sizeof(io->frame)), header_len) - header_len;

	memcpy(&header, io->frame, header_len);
	if (!segmenter_init(&io->segmenter, &header, io->frame + header_len, len))
		io->bad_frames++;
	return 0;
}

int tun_read(struct tun_io *io)
{
	size_t count = 0, frames = 0, used = 0;
	bool only_rest = tun_has_rest(io);
	int error = 0;

	while (count < BATCH_MAX && !error) {
		size_t len = segmenter_next_len(&io->segmenter);
		size_t at = roundup(used + PACKET_HEADROOM, SLOT_ALIGN);

		if (!len) {
			if (only_rest || used >= ENOUGH_LEN || ++frames > BATCH_MAX)
				break;
			error = read_frame(io);
			continue;
		}
		if (at + len + PACKET_TAILROOM > sizeof(io->arena))
			break;
		segmenter_take(&io->segmenter, &io->arena[at]);
		io->packets[count++] = (struct packet){.data = &io->arena[at], .len = len};
		used = at + len + PACKET_TAILROOM;
	}
	return count || error == -EAGAIN || !error ? (int)count : error;
}

bool tun_has_rest(const struct tun_io *io)
{
	return segmenter_next_len(&io->segmenter) != 0;
}

void tun_write(struct tun_io *io, struct packet *packets, size_t count)
{
	size_t skipped = io->offloads & OFFLOAD_VNET ? 0 : 1;
	struct frame frame;

	coalesce(&io->coalescer, packets, count, io->offloads);
	for (size_t i = 0; i < io->coalescer.frame_count; i++) {
		coalescer_frame(&io->coalescer, &frame, i);
		if (writev(io->fd, frame.pieces + skipped, (int)(frame.piece_count - skipped)) < 0)
			io->failed_writes += frame.piece_count - 1;
	}
}
