#define LANES 4
#include "crypto/vector/chacha20_lanes.h"

INLINE words rotate_left(words x, int bits)
{
	static const uint8x16_t by_a_byte = {3, 0, 1, 2, 7, 4, 5, 6, 11, 8, 9, 10, 15, 12, 13, 14};

	if (bits == 16)
		return (words)vrev32q_u16((uint16x8_t)x);
	if (bits == 8)
		return (words)vqtbl1q_u8((uint8x16_t)x, by_a_byte);
	return bits == 12 ? vsriq_n_u32(x << 12, x, 20) : vsriq_n_u32(x << 7, x, 25);
}

INLINE words set_from(words old, uint32_t first, uint32_t value)
{
	return vbslq_u32(vcltq_u32(lane_numbers(), vdupq_n_u32(first)), old, vdupq_n_u32(value));
}

INLINE void transpose_words(uint8x16_t out[4], const words in[4])
{
	const uint64x2_t low01 = (uint64x2_t)vzip1q_u32(in[0], in[1]);
	const uint64x2_t high01 = (uint64x2_t)vzip2q_u32(in[0], in[1]);
	const uint64x2_t low23 = (uint64x2_t)vzip1q_u32(in[2], in[3]);
	const uint64x2_t high23 = (uint64x2_t)vzip2q_u32(in[2], in[3]);

	out[0] = (uint8x16_t)vzip1q_u64(low01, low23);
	out[1] = (uint8x16_t)vzip2q_u64(low01, low23);
	out[2] = (uint8x16_t)vzip1q_u64(high01, high23);
	out[3] = (uint8x16_t)vzip2q_u64(high01, high23);
}

INLINE void xor_block(uint8_t *text, uint32_t left, uint8x16_t rows[4][LANES], uint32_t lane)
{
	uint8_t stream[CHACHA20_BLOCK_LEN];

	if (left >= CHACHA20_BLOCK_LEN) {
		UNROLLED
		for (size_t r = 0; r < 4; r++)
			vst1q_u8(&text[16 * r], vld1q_u8(&text[16 * r]) ^ rows[r][lane]);
		return;
	}
	UNROLLED
	for (size_t r = 0; r < 4; r++)
		vst1q_u8(&stream[16 * r], rows[r][lane]);
	chacha20_xor(text, stream, left);
}

INLINE void xor_blocks(const struct pass *pass, words x[16])
{
	uint8x16_t rows[4][LANES];

	UNROLLED
	for (int r = 0; r < 4; r++)
		transpose_words(rows[r], &x[4 * r]);
	UNROLLED
	for (uint32_t lane = 0; lane < LANES; lane++) {
		uint32_t left;

		if (lane >= pass->used)
			break;

		uint8_t *text = lane_text(pass, lane, &left);

		xor_block(text, left, rows, lane);
	}
}

void chacha20_neon(const struct chacha20_span *spans, size_t count)
{
	xor_spans(spans, count);
	registers_wipe();
}

/* At this width, one pass is already that short. */
void chacha20_short(uint8_t stream[CHACHA20_SHORT_LEN], const struct sym_key *key, uint64_t nonce,
		    uint32_t first_block)
{
	const struct chacha20_span span = {key, nonce, stream, CHACHA20_SHORT_LEN, first_block};
	struct pass pass = {.spans = &span};

	memset(stream, 0, CHACHA20_SHORT_LEN);
	deal_lanes(&pass, &span, 0);
	run_alone(&pass);
	registers_wipe();
}
