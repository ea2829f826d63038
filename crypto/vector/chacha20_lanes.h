/* The part of a ChaCha20 kernel that is the same at every vector width. A kernel defines LANES,
 * includes this file, and then defines the three functions declared below. */
#pragma once

#include "base/bytes.h"
#include "crypto/vector/chacha20.h"
#include "crypto/vector/kernel.h"

/* One pass has only four independent chains of instructions, so two run side by side. */
#define PASSES 2

/* The same word of the state, for each of LANES blocks. */
typedef uint32_t words __attribute__((vector_size(4 * LANES)));

/* The blocks that one pass over the rounds computes. */
struct pass {
	words key[8], nonce[2];
	words block; /* Less the lane's number, so that all of a span's lanes agree. */
	words span;  /* An index into @spans. */
	const struct chacha20_span *spans;
	uint32_t used;
};

INLINE words rotate_left(words x, int bits);
/* @value in lane @first and those after it, and @old before. */
INLINE words set_from(words old, uint32_t first, uint32_t value);
/* Transposes @x into blocks, and XORs each used lane's into its text. */
INLINE void xor_blocks(const struct pass *pass, words x[16]);

/* The text of @lane, and in *@left how much of its span lies from there on. */
INLINE uint8_t *lane_text(const struct pass *pass, uint32_t lane, uint32_t *left)
{
	const struct chacha20_span *span = &pass->spans[pass->span[lane]];
	uint32_t offset = (pass->block[lane] + lane - span->first_block) * CHACHA20_BLOCK_LEN;

	*left = span->len - offset;
	return span->text + offset;
}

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

INLINE void run_passes(const struct pass *passes, int count)
{
	words x[PASSES][16];

	UNROLLED
	for (int p = 0; p < count; p++) {
		UNROLLED
		for (int i = 0; i < 16; i++)
			x[p][i] = initial_word(&passes[p], i);
	}
	for (int round = 0; round < 20; round += 2) {
		UNROLLED
		for (int p = 0; p < count; p++) {
			quarter_round(x[p], 0, 4, 8, 12);
			quarter_round(x[p], 1, 5, 9, 13);
			quarter_round(x[p], 2, 6, 10, 14);
			quarter_round(x[p], 3, 7, 11, 15);
		}
		UNROLLED
		for (int p = 0; p < count; p++) {
			quarter_round(x[p], 0, 5, 10, 15);
			quarter_round(x[p], 1, 6, 11, 12);
			quarter_round(x[p], 2, 7, 8, 13);
			quarter_round(x[p], 3, 4, 9, 14);
		}
	}
	/* Reading the initial words again leaves the rounds all the registers. */
	__asm__ volatile("" : : : "memory");
	UNROLLED
	for (int p = 0; p < count; p++) {
		UNROLLED
		for (int i = 0; i < 16; i++)
			x[p][i] += initial_word(&passes[p], i);
		xor_blocks(&passes[p], x[p]);
	}
}

__attribute__((noinline)) static void run_side_by_side(const struct pass passes[PASSES])
{
	run_passes(passes, PASSES);
}

__attribute__((noinline)) static void run_alone(const struct pass *pass)
{
	run_passes(pass, 1);
}

/* Gives @span, from @offset on, as many of the free lanes as it needs. Returns the new offset. */
INLINE uint32_t deal_lanes(struct pass *pass, const struct chacha20_span *span, uint32_t offset)
{
	uint32_t lane = pass->used, block = span->first_block + offset / CHACHA20_BLOCK_LEN;
	uint32_t blocks = (span->len - offset + CHACHA20_BLOCK_LEN - 1) / CHACHA20_BLOCK_LEN;

	if (lane == 0 || span->key != span[-1].key || span[-1].len == 0) {
		UNROLLED
		for (int i = 0; i < 8; i++)
			pass->key[i] =
				set_from(pass->key[i], lane, load_le32(&span->key->bytes[4 * i]));
	}
	pass->block = set_from(pass->block, lane, block - lane);
	pass->span = set_from(pass->span, lane, (uint32_t)(span - pass->spans));
	pass->nonce[0] = set_from(pass->nonce[0], lane, (uint32_t)span->nonce);
	pass->nonce[1] = set_from(pass->nonce[1], lane, (uint32_t)(span->nonce >> 32));
	pass->used = MIN(lane + blocks, LANES);
	return offset + (pass->used - lane) * CHACHA20_BLOCK_LEN;
}

INLINE void xor_spans(const struct chacha20_span *spans, size_t count)
{
	struct pass passes[PASSES] = {{.spans = spans}, {.spans = spans}}, *pass = passes;

	for (const struct chacha20_span *span = spans; span < spans + count; span++) {
		for (uint32_t offset = 0; offset < span->len;) {
			offset = deal_lanes(pass, span, offset);
			if (pass->used < LANES)
				continue;
			if (++pass == passes + PASSES) {
				run_side_by_side(passes);
				pass = passes;
			}
			pass->used = 0;
		}
	}
	if (pass > passes && pass->used > 0)
		run_side_by_side(passes);
	else if (passes[0].used > 0)
		run_alone(passes);
}
