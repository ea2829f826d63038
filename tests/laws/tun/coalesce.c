/* To the TUN device: coalescing. */
#include "tun/packet/coalesce.h"

#include "tests/laws/law.h"
#include "tests/laws/tun/model.h"

#include <stdlib.h>
#include <string.h>

#define FLOWS_MAX 20
#define LOOK_BACK 16

static struct batch {
	struct packet packets[BATCH_MAX];
	size_t count;
	unsigned offloads;
} batch;

/* The packets that the model puts into one frame. */
struct group {
	const struct packet *members[BATCH_MAX];
	size_t count, payload_len;
};

static void add_packet(const uint8_t *bytes, size_t len)
{
	batch.packets[batch.count++] = (struct packet){.data = exact_copy(bytes, len), .len = len};
}

/* Whether the ports can be found, after a plain and whole IP header. Fills in all of @shape but the
 * length of the headers. */
static bool has_flow(struct shape *shape, const struct packet *p)
{
	const uint8_t *ip = p->data;

	*shape = (struct shape){.v4 = p->len && ip[0] == 0x45};
	shape->transport_at = shape->v4 ? 20 : 40;
	if (p->len < shape->transport_at + 8)
		return false;
	if (shape->v4 ? model_get16(ip + 2) != p->len || model_get16(ip + 6) & 0xbfff
		      : ip[0] / 16 != 6 || model_get16(ip + 4) + 40 != p->len)
		return false;
	shape->tcp = ip[shape->v4 ? 9 : 6] == 6;
	return shape->tcp || ip[shape->v4 ? 9 : 6] == 17;
}

static bool may_share_flow(const struct packet *p, const struct packet *q)
{
	struct shape a, b;

	if (!has_flow(&a, p) || !has_flow(&b, q))
		return true;
	return a.v4 == b.v4 && a.tcp == b.tcp &&
	       memcmp(p->data + (a.v4 ? 12 : 8), q->data + (a.v4 ? 12 : 8), a.v4 ? 12 : 36) == 0;
}

/* Whether @p carries data and nothing that needs attention, with checksums that hold. */
static bool is_sound_data(struct shape *shape, const struct packet *p)
{
	if (!has_flow(shape, p) || !(batch.offloads & (shape->tcp ? OFFLOAD_TSO : OFFLOAD_USO)))
		return false;

	const uint8_t *transport = p->data + shape->transport_at;
	const size_t len = p->len - shape->transport_at;

	if (shape->tcp ? len < 20 || transport[12] < 0x50 || (transport[13] & 0xb7) != 0x10
		       : model_get16(transport + 4) != len || model_get16(transport + 6) == 0)
		return false;
	shape->headers_len = shape->transport_at + (shape->tcp ? transport[12] / 16U * 4 : 8);
	return shape->headers_len < p->len && (!shape->v4 || model_sum(0, p->data, 20) == 0xffff) &&
	       model_sum(model_pseudo_sum(p->data, p->len, shape), transport, len) == 0xffff;
}

/* Equal but for checksums, and for an id that means nothing (RFC 6864). Alters @made. */
static bool is_equivalent(uint8_t *made, const struct packet *p, const struct shape *shape)
{
	memcpy(made + model_checksum_at(shape), p->data + model_checksum_at(shape), 2);
	if (shape->v4)
		memcpy(made + 10, p->data + 10, 2);
	if (shape->v4 && made[6] & 0x40)
		memcpy(made + 4, p->data + 4, 2);
	return memcmp(made, p->data, p->len) == 0;
}

/* Strings @count packets together under the first one's headers. Returns the length. */
static size_t model_merge(uint8_t *out, const struct packet *const *members, size_t count,
			  const struct shape *shape)
{
	size_t len = shape->headers_len;

	memcpy(out, members[0]->data, len);
	for (size_t i = 0; i < count; i++) {
		memcpy(out + len, members[i]->data + shape->headers_len,
		       members[i]->len - shape->headers_len);
		len += members[i]->len - shape->headers_len;
	}
	if (shape->tcp)
		out[shape->transport_at + 13] |=
			members[count - 1]->data[shape->transport_at + 13] & 0x08;
	return len;
}

/* A packet joins exactly if cutting the frame up again gives it back, and the one before it too. */
static bool model_joins(struct group *g, const struct packet *p)
{
	static uint8_t merged[IP_MAX_LEN], cut[IP_MAX_LEN];
	struct shape shape, own;

	if (!is_sound_data(&shape, g->members[0]) || !is_sound_data(&own, p) ||
	    shape.headers_len != own.headers_len || g->payload_len + p->len > IP_MAX_LEN ||
	    (!shape.tcp && g->count == 64))
		return false;
	g->members[g->count] = p;

	const size_t len = model_merge(merged, g->members, g->count + 1, &shape);
	const size_t gso_size = g->members[0]->len - shape.headers_len;

	for (size_t i = g->count - 1; i <= g->count; i++)
		if (model_segment(cut, merged, len, &shape, gso_size, i) != g->members[i]->len ||
		    !is_equivalent(cut, g->members[i], &shape))
			return false;
	return true;
}

/* A packet never overtakes one that may be of its flow. Returns the number of groups. */
static size_t model_coalesce(struct group *groups)
{
	size_t count = 0;

	for (const struct packet *p = batch.packets; p < batch.packets + batch.count; p++) {
		struct group *g = NULL;
		struct shape shape;

		for (size_t i = 0; i < count; i++)
			if (count - i <= LOOK_BACK && may_share_flow(groups[i].members[0], p))
				g = &groups[i];
		if (!g || !model_joins(g, p)) {
			g = &groups[count++];
			g->count = g->payload_len = 0;
		}
		g->members[g->count++] = p;
		if (is_sound_data(&shape, p))
			g->payload_len += p->len - shape.headers_len;
	}
	return count;
}

static void check_frame(const struct frame *frame, const struct group *g)
{
	static uint8_t expected[IP_MAX_LEN];
	struct vnet_header header = {0};
	size_t len = g->members[0]->len, at = 0;
	struct shape shape;

	memcpy(expected, g->members[0]->data, len);
	if (g->count > 1) {
		LAW_CHECK(is_sound_data(&shape, g->members[0]));
		len = model_merge(expected, g->members, g->count, &shape);
		header = model_offload(expected, len, &shape,
				       g->members[0]->len - shape.headers_len);
	}
	LAW_CHECK(frame->piece_count == 1 + g->count);
	LAW_CHECK(frame->pieces[0].iov_len == sizeof(header));
	LAW_CHECK(memcmp(frame->pieces[0].iov_base, &header, sizeof(header)) == 0);
	for (const struct iovec *p = frame->pieces + 1; p <= frame->pieces + g->count; p++) {
		LAW_CHECK(p->iov_len <= len - at);
		LAW_CHECK(memcmp(p->iov_base, expected + at, p->iov_len) == 0);
		at += p->iov_len;
	}
	LAW_CHECK(at == len);
}

/* Also empties the batch. */
static void check_batch(void)
{
	static struct group groups[BATCH_MAX];
	const size_t frame_count = model_coalesce(groups);
	struct batch given = batch;
	struct coalescer c;
	struct frame frame;

	for (size_t i = 0; i < batch.count; i++)
		given.packets[i].data = exact_copy(batch.packets[i].data, batch.packets[i].len);
	coalesce(&c, given.packets, given.count, given.offloads);
	LAW_CHECK(c.frame_count == frame_count);
	for (size_t i = 0; i < frame_count; i++) {
		coalescer_frame(&c, &frame, i);
		check_frame(&frame, &groups[i]);
	}
	for (size_t i = 0; i < given.count; i++) {
		free(given.packets[i].data);
		free(batch.packets[i].data);
	}
	batch.count = 0;
}

struct flow {
	uint8_t headers[MODEL_HEADERS_MAX]; /* Of the next packet. */
	struct shape shape;
	size_t payload_len;
};

enum mishap {
	OTHER_LENGTH,
	PUSHED,
	OTHER_HEADER, /* With checksums that hold. */
	DAMAGED,
	CUT_SHORT,
	LOST,
	NO_CHECKSUM,
	MISHAP_COUNT,
};

static void flip_bit(uint8_t *bytes, size_t len)
{
	const uint64_t bit = law_below(8 * len);

	bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
}

/* Adds the flow's next packet, to which something happens once in @calm times. */
static void draw_packet(struct flow *flow, uint64_t calm)
{
	static uint8_t bytes[IP_MAX_LEN];
	const struct shape *shape = &flow->shape;
	const uint64_t mishap = law_below(calm * MISHAP_COUNT);
	const size_t payload_len =
		mishap == OTHER_LENGTH ? law_below(flow->payload_len + 3) : flow->payload_len;
	const size_t len = shape->headers_len + payload_len;

	memcpy(bytes, flow->headers, shape->headers_len);
	law_draw(bytes + shape->headers_len, payload_len);
	model_advance(flow->headers, shape, 1, payload_len);
	if (mishap == PUSHED && shape->tcp)
		bytes[shape->transport_at + 13] |= 0x08;
	if (mishap == OTHER_HEADER)
		flip_bit(bytes, shape->headers_len);
	model_finish(bytes, len, shape);
	if (mishap == DAMAGED)
		flip_bit(bytes, law_bool() ? len : shape->headers_len);
	if (mishap == NO_CHECKSUM) { /* With a sum that would pass for right. */
		uint8_t *field = bytes + model_checksum_at(shape);
		uint8_t *word = bytes + (payload_len >= 2 ? shape->headers_len : 0);

		model_put16(word, model_sum(model_get16(word), field, 2));
		model_put16(field, 0);
	}
	if (mishap != LOST)
		add_packet(bytes, mishap == CUT_SHORT ? law_below(shape->headers_len) : len);
}

static void draw_flow(struct flow *flow, const struct flow *other)
{
	if (other && law_bool()) {
		*flow = *other;
		flip_bit(flow->headers, flow->shape.transport_at + 4);
		return;
	}
	flow->shape = model_draw_headers(flow->headers, law_below(8) != 0);
	flow->payload_len = 1 + law_below(law_below(8) ? 40 : 1500);
	if (law_below(32) == 0) /* Three of them fill a frame, give or take a little. */
		flow->payload_len = (IP_MAX_LEN - flow->shape.headers_len) / 3 + law_below(2);
}

static void draw_batch(void)
{
	struct flow flows[FLOWS_MAX];
	const size_t flow_count = 1 + law_below(law_below(8) ? 2 : FLOWS_MAX);
	const size_t count = law_below(4) ? law_below(24) : BATCH_MAX;
	const uint64_t calm = law_below(4) ? 1 + law_below(8) : 500;

	batch.offloads = law_below(8) ? OFFLOAD_ALL : (unsigned)law_below(OFFLOAD_ALL);
	for (size_t i = 0; i < flow_count; i++)
		draw_flow(&flows[i], i ? &flows[i - 1] : NULL);
	for (size_t i = 0; i < count; i++)
		draw_packet(&flows[law_below(flow_count)], calm);
}

LAW(O2, frames_are_the_models, 3000)
{
	draw_batch();
	check_batch();
}

/* What a peer sends through the tunnel. The input is packets, each after its length in two bytes.
 */
LAW(G1, any_packets_reach_the_tun_device_intact, 100)
{
	static uint8_t bytes[IP_MAX_LEN];
	uint8_t len[2];

	batch.offloads = OFFLOAD_ALL;
	while (batch.count < BATCH_MAX && law_rest(len, sizeof(len)) == sizeof(len))
		add_packet(bytes, law_rest(bytes, model_get16(len)));
	if (!batch.count)
		draw_batch();
	check_batch();
}
