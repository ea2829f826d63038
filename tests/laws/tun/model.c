#include "tests/laws/tun/model.h"

#include "base/compiler.h"
#include "tests/laws/law.h"

#include <stdlib.h>
#include <string.h>

size_t model_sum(size_t sum, const uint8_t *in, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		sum += i % 2 ? in[i] : in[i] * 256U;
		if (sum > 0xffff)
			sum -= 0xffff;
	}
	return sum;
}

size_t model_pseudo_sum(const uint8_t *packet, size_t len, const struct shape *shape)
{
	uint8_t rest[4] = {0, shape->tcp ? 6 : 17};

	model_put16(rest + 2, len - shape->transport_at);
	return model_sum(shape->v4 ? model_sum(0, packet + 12, 8) : model_sum(0, packet + 8, 32),
			 rest, sizeof(rest));
}

static void draw_ip_header(uint8_t *out, struct shape *shape, bool extended)
{
	const uint8_t protocol = shape->tcp ? 6 : 17;

	if (shape->v4) {
		shape->transport_at = 20 + (extended ? 4 + 4 * law_below(10) : 0);
		out[0] = (uint8_t)(0x40 + shape->transport_at / 4);
		if (law_below(4) == 0) /* The id is about to wrap. */
			model_put16(out + 4, 0xfffe);
		model_put16(out + 6, law_bool() ? 0x4000 : 0);
		out[9] = protocol;
		return;
	}
	shape->transport_at = 40 + (extended ? 8 + 8 * law_below(8) : 0);
	out[0] = (uint8_t)(0x60 + out[0] % 16);
	out[6] = extended ? 60 : protocol; /* Destination options. */
	if (extended) {
		out[40] = protocol;
		out[41] = (uint8_t)((shape->transport_at - 48) / 8);
	}
}

struct shape model_draw_headers(uint8_t out[MODEL_HEADERS_MAX], bool plain)
{
	struct shape shape = {0};

	shape.v4 = law_bool();
	shape.tcp = law_bool();
	law_draw(out, MODEL_HEADERS_MAX);
	draw_ip_header(out, &shape, !plain && law_bool());
	shape.headers_len = shape.transport_at + (shape.tcp ? 20 + 4 * law_below(11) : 8);
	if (shape.tcp) {
		uint8_t *tcp = out + shape.transport_at;

		if (law_below(4) == 0) /* The sequence number is about to wrap. */
			memset(tcp + 4, 0xff, 3);
		tcp[12] = (uint8_t)((shape.headers_len - shape.transport_at) / 4 * 16);
		if (plain)
			tcp[13] = 0x10 | (tcp[13] & 0x40);
	}
	return shape;
}

void model_finish(uint8_t *packet, size_t len, const struct shape *shape)
{
	uint8_t *transport = packet + shape->transport_at;
	uint8_t *field = packet + model_checksum_at(shape);

	if (shape->v4) {
		model_put16(packet + 2, len);
		model_put16(packet + 10, 0);
		model_put16(packet + 10, 0xffff - model_sum(0, packet, shape->transport_at));
	} else {
		model_put16(packet + 4, len - 40);
	}
	if (!shape->tcp)
		model_put16(transport + 4, len - shape->transport_at);
	model_put16(field, 0);

	size_t checksum = 0xffff - model_sum(model_pseudo_sum(packet, len, shape), transport,
					     len - shape->transport_at);

	model_put16(field, checksum || shape->tcp ? checksum : 0xffff);
}

void model_advance(uint8_t *packet, const struct shape *shape, size_t count, size_t payload_len)
{
	uint8_t *sequence = packet + shape->transport_at + 4;

	if (shape->v4)
		model_put16(packet + 4, model_get16(packet + 4) + count);
	if (shape->tcp) {
		size_t low = model_get16(sequence + 2) + payload_len;

		model_put16(sequence, model_get16(sequence) + low / 65536);
		model_put16(sequence + 2, low);
	}
}

struct vnet_header model_offload(uint8_t *frame, size_t len, const struct shape *shape,
				 size_t gso_size)
{
	const uint8_t type = !shape->tcp ? 5 : shape->v4 ? 1 : 4;

	model_finish(frame, len, shape);
	model_put16(frame + model_checksum_at(shape), model_pseudo_sum(frame, len, shape));
	return (struct vnet_header){
		.flags = 1,
		.gso_type = gso_size ? type : 0,
		.headers_len = (uint16_t)shape->headers_len,
		.gso_size = (uint16_t)gso_size,
		.checksum_start = (uint16_t)shape->transport_at,
		.checksum_offset = shape->tcp ? 16 : 6,
	};
}

size_t model_segment(uint8_t *out, const uint8_t *frame, size_t len, const struct shape *shape,
		     size_t gso_size, size_t index)
{
	const size_t from = shape->headers_len + index * gso_size, to = MIN(from + gso_size, len);

	if (from >= len)
		return 0;
	memcpy(out, frame, shape->headers_len);
	memcpy(out + shape->headers_len, frame + from, to - from);
	model_advance(out, shape, index, index * gso_size);
	if (shape->tcp && to < len) /* FIN and PSH go with the last byte, */
		out[shape->transport_at + 13] &= 0xf6;
	if (shape->tcp && index > 0) /* and CWR with the first (RFC 3168, section 6.1.2). */
		out[shape->transport_at + 13] &= 0x7f;
	model_finish(out, shape->headers_len + to - from, shape);
	return shape->headers_len + to - from;
}

uint8_t *exact_copy(const void *in, size_t len)
{
	uint8_t *copy = malloc(MAX(len, 1));

	LAW_CHECK(copy);
	return memcpy(copy, in, len);
}
