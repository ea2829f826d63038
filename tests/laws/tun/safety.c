/* Memory safety of the offload path, for CBMC above all. Each buffer has exactly its stated size.
 */
#include "tests/laws/law.h"
#include "tun/packet/coalesce.h"
#include "tun/packet/segment.h"

#include <stdlib.h>

#define PACKETS 3

/* To CBMC, fresh memory holds any bytes already. */
static uint8_t *draw_bytes(size_t len)
{
	uint8_t *bytes = malloc(len);

	LAW_CHECK(bytes);
#ifndef __CPROVER
	law_draw(bytes, len);
#endif
	return bytes;
}

/* Taking a segment must change only the place and the index. */
static void take_segment(struct segmenter *s)
{
	const struct segmenter was = *s;
	const size_t len = segmenter_next_len(s);
	uint8_t *out = draw_bytes(len);

	segmenter_take(s, out);
	LAW_CHECK(len <= was.len && s->at > was.at && s->at <= was.len);
	LAW_CHECK(s->headers_len || s->at == was.len);
	LAW_CHECK(s->frame == was.frame && s->len == was.len && s->tcp == was.tcp &&
		  s->transport_at == was.transport_at && s->checksum_at == was.checksum_at &&
		  s->headers_len == was.headers_len && s->payload_max == was.payload_max);
	free(out);
}

/* One segment from any place, and so by induction any number of them. */
LAW(O5, segmenting_stays_within_its_buffers, 100)
{
	const size_t len = 1 + law_below(IP_MAX_LEN + 1);
	uint8_t *frame = draw_bytes(len);
	struct vnet_header header;
	struct segmenter s;

	law_draw(&header, sizeof(header));
	if (law_bool())
		header.gso_type = VNET_GSO_NONE;
	if (segmenter_init(&s, &header, frame, len)) {
		LAW_CHECK(s.at == s.headers_len && s.at < len);
		if (s.headers_len) {
			s.at += law_below(len - s.at);
			s.index = (uint16_t)law_u64();
		}
		take_segment(&s);
	} else {
		LAW_CHECK(segmenter_next_len(&s) == 0);
	}
	free(frame);
}

LAW(O5, a_checksum_field_must_end_within_the_frame, 200)
{
	const size_t len = 8 + law_below(100), end = len - 2 + law_below(5);
	struct vnet_header header = {.flags = VNET_NEEDS_CHECKSUM};
	uint8_t *frame = draw_bytes(len);
	struct segmenter s;

	header.checksum_start = (uint16_t)(1 + law_below(end - 2));
	header.checksum_offset = (uint16_t)(end - 2 - header.checksum_start);
	LAW_CHECK(segmenter_init(&s, &header, frame, len) == (end <= len));
	free(frame);
}

/* Whether @piece is the end of @packet. */
static bool is_tail(const struct iovec *piece, const struct packet *packet)
{
	return piece->iov_len <= packet->len &&
	       piece->iov_base == packet->data + (packet->len - piece->iov_len);
}

LAW(O5, coalescing_stays_within_its_buffers, 100)
{
	struct packet packets[PACKETS];
	struct coalescer c;
	struct frame frame;
	size_t len = 0;

	for (size_t i = 0; i < PACKETS; i++) {
		packets[i].len = 1 + law_below(IP_MAX_LEN);
		packets[i].data = draw_bytes(packets[i].len);
	}
	coalesce(&c, packets, PACKETS, (unsigned)law_below(OFFLOAD_ALL + 1));
	LAW_CHECK(c.frame_count >= 1 && c.frame_count <= PACKETS);
	coalescer_frame(&c, &frame, law_below(c.frame_count));
	LAW_CHECK(frame.piece_count >= 2 && frame.piece_count - 2 <= PACKETS - c.frame_count);
	for (size_t i = 1; i < frame.piece_count; i++) {
		bool inside = false;

		for (size_t p = 0; p < PACKETS; p++)
			inside |= is_tail(&frame.pieces[i], &packets[p]);
		LAW_CHECK(inside);
		len += frame.pieces[i].iov_len;
	}
	LAW_CHECK(len <= IP_MAX_LEN);
	if (frame.piece_count == 1 + PACKETS)
		LAW_CHECK(frame.header.gso_size > 0);
	for (size_t i = 0; i < PACKETS; i++)
		free(packets[i].data);
}
