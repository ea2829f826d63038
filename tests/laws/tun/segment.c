/* From the TUN device: segmenting. */
#include "tests/laws/law.h"
#include "tests/laws/tun/model.h"
#include "tun/kernel/tun_io.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A frame as it is read. One byte over makes it too long. */
static struct {
	struct vnet_header header;
	uint8_t bytes[IP_MAX_LEN + 1];
} frame;
static uint8_t expected[IP_MAX_LEN];

static size_t draw_len(size_t least)
{
	switch (law_below(16)) {
	case 0:
		return IP_MAX_LEN - law_below(3);
	case 1:
		return least + law_below(IP_MAX_LEN - least);
	default:
		return least + law_below(law_bool() ? 8 : 4000);
	}
}

/* Draws headers and at least @payload_min bytes. */
static struct shape draw_packet(size_t *len, size_t payload_min)
{
	const struct shape shape = model_draw_headers(frame.bytes, false);

	*len = draw_len(shape.headers_len + payload_min);
	law_draw(frame.bytes + shape.headers_len, *len - shape.headers_len);
	return shape;
}

/* Adding the checksum of @packet to the data makes that checksum zero: one case in 65,535. */
static void aim_at_zero(uint8_t word[2], const uint8_t *packet, const struct shape *shape)
{
	model_put16(word, model_sum(model_get16(word), packet + model_checksum_at(shape), 2));
}

static void check_next(struct segmenter *s, size_t len)
{
	uint8_t *out = malloc(len);

	LAW_CHECK(out && segmenter_next_len(s) == len);
	segmenter_take(s, out);
	LAW_CHECK(memcmp(out, expected, len) == 0);
	free(out);
}

LAW(O1, segments_are_the_models, 1500)
{
	size_t len, next_len;
	const struct shape shape = draw_packet(&len, 1);
	const size_t gso_size = 1 + law_below(law_below(4) ? 1500 : law_bool() ? 9 : UINT16_MAX);
	struct segmenter s;

	model_segment(expected, frame.bytes, len, &shape, gso_size, 0);
	if (law_below(4) == 0)
		aim_at_zero(frame.bytes + shape.transport_at, expected, &shape);

	struct vnet_header header = model_offload(frame.bytes, len, &shape, gso_size);
	uint8_t *in = exact_copy(frame.bytes, len);

	header.headers_len = (uint16_t)law_u64();
	if (shape.tcp && law_bool())
		header.gso_type |= 0x80;
	LAW_CHECK(segmenter_init(&s, &header, in, len));
	for (size_t i = 0; (next_len = model_segment(expected, in, len, &shape, gso_size, i)); i++)
		check_next(&s, next_len);
	LAW_CHECK(segmenter_next_len(&s) == 0);
	LAW_CHECK(memcmp(in, frame.bytes, len) == 0);
	free(in);
}

/* The header does not tell TCP from UDP here, so zero takes its other form in both, as in Linux. */
LAW(O1, a_lone_packet_gets_its_checksum_only_if_it_asks, 1000)
{
	size_t len;
	const struct shape shape = draw_packet(&len, 0);
	struct vnet_header header = {0};
	struct segmenter s;

	memcpy(expected, frame.bytes, len); /* With lengths and checksums that are wrong. */
	if (law_bool()) {
		model_finish(expected, len, &shape);
		if (law_below(4) == 0)
			aim_at_zero(expected + shape.transport_at, expected, &shape);
		model_finish(expected, len, &shape);
		if (model_get16(expected + model_checksum_at(&shape)) == 0)
			model_put16(expected + model_checksum_at(&shape), 0xffff);
		memcpy(frame.bytes, expected, len);
		header = model_offload(frame.bytes, len, &shape, 0);
	}

	uint8_t *in = exact_copy(frame.bytes, len);

	LAW_CHECK(segmenter_init(&s, &header, in, len));
	check_next(&s, len);
	LAW_CHECK(segmenter_next_len(&s) == 0);
	free(in);
}

/* A good frame, and then a few things wrong with it. Returns its length with the header. */
static size_t draw_damaged_frame(void)
{
	size_t len;
	const struct shape shape = draw_packet(&len, 0);

	frame.header = model_offload(frame.bytes, len, &shape, law_below(law_bool() ? 40 : 1500));
	for (uint64_t n = law_below(3); n > 0; n--)
		law_draw((uint8_t *)&frame +
				 law_below(sizeof(frame.header) + (law_bool() ? 0 : 60)),
			 1);
	if (law_below(4) == 0)
		return law_below(16) ? law_below(sizeof(frame.header) + shape.headers_len + 2)
				     : sizeof(frame);
	return sizeof(frame.header) + len;
}

/* Checks that a batch holds the next packets of @s, each with room of its own around it. */
static void check_batch(const struct tun_io *io, size_t count, struct segmenter *s)
{
	const uint8_t *unused = io->arena;

	for (const struct packet *p = io->packets; p < io->packets + count; p++) {
		LAW_CHECK(p->len > 0 && p->len <= s->len && p->data >= unused + PACKET_HEADROOM);
		unused = p->data + p->len + PACKET_TAILROOM;
		LAW_CHECK(unused <= io->arena + sizeof(io->arena));
		memcpy(expected, p->data, p->len);
		check_next(s, p->len);
	}
}

/* The input is what read() gives: the offload header, and the frame. */
LAW(G1, any_tun_frame_is_cut_up_or_counted, 1500)
{
	static struct tun_io io;
	size_t read_len = law_rest(&frame, sizeof(frame));
	struct segmenter s;
	int ends[2], count;

	if (!read_len)
		read_len = draw_damaged_frame();

	const size_t len = MAX(read_len, sizeof(frame.header)) - sizeof(frame.header);
	uint8_t *in = exact_copy(frame.bytes, len);
	const bool fits = segmenter_init(&s, &frame.header, in, len);

	LAW_CHECK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0);
	LAW_CHECK(write(ends[1], &frame, read_len) == (ssize_t)read_len);
	io.fd = ends[0];
	io.offloads = OFFLOAD_ALL;
	io.bad_frames = 0;
	LAW_CHECK(tun_read(&io) >= 0);
	do {
		count = (int)tun_next_batch(&io);
		LAW_CHECK(count <= BATCH_MAX && (fits ? count > 0 : count == 0));
		check_batch(&io, (size_t)count, &s);
	} while (tun_has_rest(&io));
	LAW_CHECK(segmenter_next_len(&s) == 0 && io.bad_frames == !fits);
	close(ends[0]);
	close(ends[1]);
	free(in);
}
