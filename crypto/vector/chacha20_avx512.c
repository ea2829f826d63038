#define LANES 16
#include "crypto/vector/chacha20_lanes.h"

INLINE words rotate_left(words x, int bits)
{
	return x << bits | x >> (32 - bits);
}

INLINE words set_from(words old, uint32_t first, uint32_t value)
{
	return (words)_mm512_mask_set1_epi32((__m512i)old, (__mmask16)(~0U << first), (int)value);
}

/* Transposes 4 by 4 words within each 128-bit quarter. */
INLINE void transpose_words(__m512i out[4], const words in[4])
{
	__m512i low01 = _mm512_unpacklo_epi32((__m512i)in[0], (__m512i)in[1]);
	__m512i high01 = _mm512_unpackhi_epi32((__m512i)in[0], (__m512i)in[1]);
	__m512i low23 = _mm512_unpacklo_epi32((__m512i)in[2], (__m512i)in[3]);
	__m512i high23 = _mm512_unpackhi_epi32((__m512i)in[2], (__m512i)in[3]);

	out[0] = _mm512_unpacklo_epi64(low01, low23);
	out[1] = _mm512_unpackhi_epi64(low01, low23);
	out[2] = _mm512_unpacklo_epi64(high01, high23);
	out[3] = _mm512_unpackhi_epi64(high01, high23);
}

INLINE void xor_block(const struct pass *pass, uint32_t lane, __m512i stream)
{
	if (lane >= pass->used)
		return;

	uint32_t left;
	uint8_t *text = lane_text(pass, lane, &left);

	if (left >= CHACHA20_BLOCK_LEN) {
		_mm512_storeu_si512(text, _mm512_loadu_si512(text) ^ stream);
	} else {
		__mmask64 mask = (1ULL << left) - 1;

		_mm512_mask_storeu_epi8(text, mask, _mm512_maskz_loadu_epi8(mask, text) ^ stream);
	}
}

INLINE void xor_blocks(const struct pass *pass, words x[16])
{
	/* Quarter q of row[r][i] is row r of the block in lane 4 * q + i. */
	__m512i row[4][4];

	UNROLLED
	for (int r = 0; r < 4; r++)
		transpose_words(row[r], &x[4 * r]);
	UNROLLED
	for (uint32_t i = 0; i < 4; i++) {
		__m512i low01 = _mm512_shuffle_i32x4(row[0][i], row[1][i], 0x44);
		__m512i high01 = _mm512_shuffle_i32x4(row[0][i], row[1][i], 0xee);
		__m512i low23 = _mm512_shuffle_i32x4(row[2][i], row[3][i], 0x44);
		__m512i high23 = _mm512_shuffle_i32x4(row[2][i], row[3][i], 0xee);

		xor_block(pass, i, _mm512_shuffle_i32x4(low01, low23, 0x88));
		xor_block(pass, i + 4, _mm512_shuffle_i32x4(low01, low23, 0xdd));
		xor_block(pass, i + 8, _mm512_shuffle_i32x4(high01, high23, 0x88));
		xor_block(pass, i + 12, _mm512_shuffle_i32x4(high01, high23, 0xdd));
	}
}

void chacha20_avx512(const struct chacha20_span *spans, size_t count)
{
	xor_spans(spans, count);
	registers_wipe();
}
