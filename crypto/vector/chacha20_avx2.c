#define LANES 8
#include "crypto/vector/chacha20_lanes.h"
#include "crypto/vector/registers.h"

INLINE words rotate_left(words x, int bits)
{
	/* AVX2 has no rotation, but one by whole bytes is a single shuffle. */
	const words word_start = lane_numbers() % 4 * 0x04040404;

	if (bits == 16)
		return (words)_mm256_shuffle_epi8((__m256i)x, (__m256i)(word_start + 0x01000302));
	if (bits == 8)
		return (words)_mm256_shuffle_epi8((__m256i)x, (__m256i)(word_start + 0x02010003));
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
	uint32_t at = 0;

	_mm256_storeu_si256((void *)stream, first);
	_mm256_storeu_si256((void *)&stream[32], second);
	for (; at + 8 <= len; at += 8)
		store_le64(&text[at], load_le64(&text[at]) ^ load_le64(&stream[at]));
	for (; at < len; at++)
		text[at] ^= stream[at];
}

INLINE void xor_block(const struct pass *pass, uint32_t lane, __m256i first, __m256i second)
{
	if (lane >= pass->used)
		return;

	uint8_t *text = pass->text[lane];

	if (pass->len[lane] < CHACHA20_BLOCK_LEN) {
		xor_short(text, pass->len[lane], first, second);
		return;
	}
	_mm256_storeu_si256((void *)text, _mm256_loadu_si256((void *)text) ^ first);
	_mm256_storeu_si256((void *)&text[32], _mm256_loadu_si256((void *)&text[32]) ^ second);
}

INLINE void xor_blocks(const struct pass *pass, words x[16])
{
	/* Half h of row[r][i] is row r of the block in lane 4 * h + i. */
	__m256i row[4][4];

#pragma GCC unroll 4
	for (int r = 0; r < 4; r++)
		transpose_words(row[r], &x[4 * r]);
#pragma GCC unroll 4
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
