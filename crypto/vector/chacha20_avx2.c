#define LANES 8
#include "crypto/vector/chacha20_lanes.h"

INLINE words rotate_left(words x, int bits)
{
	if (bits % 8 == 0)
		return (words)rotate_bytes((__m256i)x, bits / 8);
	return x << bits | x >> (32 - bits);
}

INLINE words set_from(words old, uint32_t first, uint32_t value)
{
	__m256i keep = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)first), (__m256i)lane_numbers());

	return (words)_mm256_blendv_epi8(_mm256_set1_epi32((int)value), (__m256i)old, keep);
}

/* Transposes 4 by 4 words within each 128-bit half. */
INLINE void transpose_words(__m256i out[4], const words in[4])
{
	__m256i low01 = _mm256_unpacklo_epi32((__m256i)in[0], (__m256i)in[1]);
	__m256i high01 = _mm256_unpackhi_epi32((__m256i)in[0], (__m256i)in[1]);
	__m256i low23 = _mm256_unpacklo_epi32((__m256i)in[2], (__m256i)in[3]);
	__m256i high23 = _mm256_unpackhi_epi32((__m256i)in[2], (__m256i)in[3]);

	out[0] = _mm256_unpacklo_epi64(low01, low23);
	out[1] = _mm256_unpackhi_epi64(low01, low23);
	out[2] = _mm256_unpacklo_epi64(high01, high23);
	out[3] = _mm256_unpackhi_epi64(high01, high23);
}

/* The end of a text, which a whole vector would overrun. */
static void xor_short(uint8_t *text, uint32_t len, __m256i first, __m256i second)
{
	uint8_t stream[CHACHA20_BLOCK_LEN];

	_mm256_storeu_si256((void *)stream, first);
	_mm256_storeu_si256((void *)&stream[32], second);
	chacha20_xor(text, stream, len);
}

INLINE void xor_block(const struct pass *pass, uint32_t lane, __m256i first, __m256i second)
{
	if (lane >= pass->used)
		return;

	uint32_t left;
	uint8_t *text = lane_text(pass, lane, &left);

	if (left < CHACHA20_BLOCK_LEN) {
		xor_short(text, left, first, second);
		return;
	}
	_mm256_storeu_si256((void *)text, _mm256_loadu_si256((void *)text) ^ first);
	_mm256_storeu_si256((void *)&text[32], _mm256_loadu_si256((void *)&text[32]) ^ second);
}

INLINE void xor_blocks(const struct pass *pass, words x[16])
{
	/* Half h of row[r][i] is row r of the block in lane 4 * h + i. */
	__m256i row[4][4];

	UNROLLED
	for (int r = 0; r < 4; r++)
		transpose_words(row[r], &x[4 * r]);
	UNROLLED
	for (uint32_t i = 0; i < 4; i++) {
		xor_block(pass, i, _mm256_permute2x128_si256(row[0][i], row[1][i], 0x20),
			  _mm256_permute2x128_si256(row[2][i], row[3][i], 0x20));
		xor_block(pass, i + 4, _mm256_permute2x128_si256(row[0][i], row[1][i], 0x31),
			  _mm256_permute2x128_si256(row[2][i], row[3][i], 0x31));
	}
}

void chacha20_avx2(const struct chacha20_span *spans, size_t count)
{
	xor_spans(spans, count);
	registers_wipe();
}
