#include "tun/kernel/tun_io.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Packets begin on cache lines, for the cipher's sake. */
#define SLOT_ALIGN ((size_t)64)

/* Some kernels refuse every merged frame. A peer might also craft one that any kernel refuses, so
 * merging is only paused. */
#define UNMERGED_BATCHES 4096

int tun_read(struct tun_io *io)
{
	const size_t header_len = io->offloads & OFFLOAD_VNET ? sizeof(struct vnet_header) : 0;
	size_t used = 0, packet_count = 0, last_count = 1;

	io->frame_count = io->frames_done = 0;
	while (used < TUN_ENOUGH_LEN && packet_count + last_count <= BATCH_OF_INPUT) {
		struct segmenter *segmenter = &io->segmenters[io->frame_count];
		uint8_t *frame = &io->frames[used];
		const ssize_t got = read(io->fd, frame, TUN_FRAME_LEN);
		struct vnet_header header = {0};

		if (got < 0)
			return errno == EAGAIN || io->frame_count ? 0 : -errno;

		const size_t len = MAX(MIN((size_t)got, TUN_FRAME_LEN), header_len) - header_len;

		memcpy(&header, frame, header_len);
		if (segmenter_init(segmenter, &header, frame + header_len, len))
			io->frame_count++;
		else
			io->bad_frames++;
		used += roundup(header_len + len, SLOT_ALIGN);
		last_count = 1 + (header.gso_size ? len / header.gso_size : 0);
		packet_count += last_count;
	}
	return 1;
}

size_t tun_next_batch(struct tun_io *io)
{
	size_t count = 0, used = 0;

	while (tun_has_rest(io)) {
		struct segmenter *segmenter = &io->segmenters[io->frames_done];
		const size_t len = segmenter_next_len(segmenter);
		const size_t at = roundup(used + PACKET_HEADROOM, SLOT_ALIGN);

		if (!len) {
			io->frames_done++;
			continue;
		}
		if (count == BATCH_MAX || at + len + PACKET_TAILROOM > sizeof(io->arena))
			break;
		segmenter_take(segmenter, &io->arena[at]);
		io->packets[count++] = (struct packet){.data = &io->arena[at], .len = len};
		used = at + len + PACKET_TAILROOM;
	}
	return count;
}

void tun_merge(struct tun_io *io, struct packet *packets, size_t count)
{
	coalesce(&io->coalescer, packets, count, io->unmerged_batches ? 0 : io->offloads);
	io->unmerged_batches -= io->unmerged_batches > 0;
}

/* Merging has rewritten the first packet, so the frame is cut apart again. That takes the buffers
 * for reading, which hold nothing between batches. */
static void write_apart(struct tun_io *io, const struct frame *frame)
{
	struct vnet_header plain = {0};
	struct iovec pieces[] = {{&plain, sizeof(plain)}, {io->arena, 0}};
	struct segmenter segmenter;
	size_t len = 0;

	for (size_t i = 1; i < frame->piece_count; len += frame->pieces[i++].iov_len)
		memcpy(&io->frames[len], frame->pieces[i].iov_base, frame->pieces[i].iov_len);
	if (!segmenter_init(&segmenter, &frame->header, io->frames, len))
		io->failed_writes += frame->piece_count - 1;
	while ((pieces[1].iov_len = segmenter_next_len(&segmenter))) {
		segmenter_take(&segmenter, io->arena);
		io->failed_writes += writev(io->fd, pieces, ARRAY_LEN(pieces)) < 0;
	}
	io->unmerged_batches = UNMERGED_BATCHES;
}

void tun_write(struct tun_io *io)
{
	const size_t skipped = io->offloads & OFFLOAD_VNET ? 0 : 1;
	struct frame frame;

	for (size_t i = 0; i < io->coalescer.frame_count; i++) {
		coalescer_frame(&io->coalescer, &frame, i);
		if (writev(io->fd, frame.pieces + skipped, (int)(frame.piece_count - skipped)) >= 0)
			continue;
		if (errno == EINVAL && frame.header.gso_type != VNET_GSO_NONE)
			write_apart(io, &frame);
		else
			io->failed_writes += frame.piece_count - 1;
	}
}
