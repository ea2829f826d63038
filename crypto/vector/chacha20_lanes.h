/* The part of a ChaCha20 kernel that is the same at every vector width. A kernel defines LANES,
 * includes this file, and then defines the three functions declared below. */
#pragma once

#include "base/bytes.h"
#include "crypto/vector/chacha20.h"

#define INLINE static inline __attribute__((always_inline))

/* The same word of the state, for each of LANES blocks. */
typedef uint32_t words __attribute__((vector_size(4 * LANES)));

/* The blocks that one pass over the rounds computes. */
struct pass {
	words key[8], block, nonce[2];
	uint8_t *text[LANES];
	uint32_t len[LANES]; /* 1 to CHACHA20_BLOCK_LEN. */
	uint32_t used;
};

INLINE words rotate_left(words x, int bits);
/* @value in lane @first and those after it, and @old before. */
INLINE words set_from(words old, uint32_t first, uint32_t value);
/* Transposes @x into blocks, and XORs each used lane's into its text. */
INLINE void xor_blocks(const struct pass *pass, words x[16]);

INLINE words lane_numbers(void)
{
	static const uint32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
	words lanes;

	memcpy(&lanes, numbers, sizeof(lanes));
	return lanes;
}

INLINE void quarter_round(words x[16], int a, int b, int c, int d)
{
	x[a] += x[b];
	x[d] = rotate_left(x[d] ^ x[a], 16);
	x[c] += x[d];
	x[b] = rotate_left(x[b] ^ x[c], 12);
	x[a] += x[b];
	x[d] = rotate_left(x[d] ^ x[a], 8);
	x[c] += x[d];
	x[b] = rotate_left(x[b] ^ x[c], 7);
}

INLINE words initial_word(const struct pass *pass, int i)
{
	static const uint32_t sigma[4] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574};
	const words zero = {0};

	if (i < 4)
		return zero + sigma[i];
	if (i < 12)
		return pass->key[i - 4];
	if (i == 12)
		return pass->block + lane_numbers();
	return i == 13 ? zero : pass->nonce[i - 14];
}

/* Not inlined, so that the rounds have the registers to themselves. */
__attribute__((noinline)) static void run_pass(const struct pass *pass)
{
	words x[16];

#pragma GCC unroll 16
	for (int i = 0; i < 16; i++)
		x[i] = initial_word(pass, i);
	for (int round = 0; round < 20; round += 2) {
		quarter_round(x, 0, 4, 8, 12);
		quarter_round(x, 1, 5, 9, 13);
		quarter_round(x, 2, 6, 10, 14);
		quarter_round(x, 3, 7, 11, 15);
		quarter_round(x, 0, 5, 10, 15);
		quarter_round(x, 1, 6, 11, 12);
		quarter_round(x, 2, 7, 8, 13);
		quarter_round(x, 3, 4, 9, 14);
	}
#pragma GCC unroll 16
	for (int i = 0; i < 16; i++)
		x[i] += initial_word(pass, i);
	xor_blocks(pass, x);
}

/* Gives @span, from @offset on, as many of the free lanes as it needs. Returns the new offset. */
INLINE uint32_t deal_lanes(struct pass *pass, const struct chacha20_span *span, uint32_t offset)
{
	uint32_t lane = pass->used, block = span->first_block + offset / CHACHA20_BLOCK_LEN;
	uint32_t end = MIN(span->len, offset + (LANES - lane) * CHACHA20_BLOCK_LEN);
	uint8_t *text = span->text;

	if (lane == 0 || span->key != span[-1].key || span[-1].len == 0) {
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++)
			pass->key[i] =
				set_from(pass->key[i], lane, load_le32(&span->key->bytes[4 * i]));
	}
	pass->block = set_from(pass->block, lane, block - lane); /* Each lane adds its number. */
	pass->nonce[0] = set_from(pass->nonce[0], lane, (uint32_t)span->nonce);
	pass->nonce[1] = set_from(pass->nonce[1], lane, (uint32_t)(span->nonce >> 32));
	for (; offset < end; offset += CHACHA20_BLOCK_LEN, lane++) {
		pass->text[lane] = text + offset;
		pass->len[lane] = MIN(end - offset, CHACHA20_BLOCK_LEN);
	}
	pass->used = lane;
	return end;
}

INLINE void xor_spans(const struct chacha20_span *spans, size_t count)
{
	struct pass pass = {0};

	for (const struct chacha20_span *span = spans; span < spans + count; span++) {
		for (uint32_t offset = 0; offset < span->len;) {
			offset = deal_lanes(&pass, span, offset);
			if (pass.used == LANES) {
				run_pass(&pass);
				pass.used = 0;
			}
		}
	}
	if (pass.used > 0)
		run_pass(&pass);
}
