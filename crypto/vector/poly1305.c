#include "crypto/vector/poly1305.h"

#include "base/bytes.h"
#include "base/compiler.h"

#include <immintrin.h>

/* With fewer blocks or fewer texts than these, scalar code is faster than a kernel. */
#define KERNEL_BLOCKS_MIN 8
#define KERNEL_TEXTS_MIN 3

typedef unsigned __int128 uint128;

/* Returns @a + @b + *@carry, and sets *@carry. A comparison might be compiled to a branch. */
static inline uint64_t add_carry(uint64_t a, uint64_t b, uint8_t *carry)
{
	unsigned long long sum;

	*carry = _addcarry_u64(*carry, a, b, &sum);
	return sum;
}

/* h = (h + block + 2^128) * r modulo p = 2^130 - 5, for each block. */
static void absorb(struct poly1305_sum *sum, const uint8_t *text, size_t blocks)
{
	/* Clamping makes r1 a multiple of 4, so r1 * 2^128 = r1 / 4 * 2^130 = r1 / 4 * 5. It also
	 * keeps r0 and r1 below 2^60, so that with h2 at most 6 nothing below overflows. */
	const uint64_t r0 = sum->r[0], r1 = sum->r[1], r1_wrapped = (r1 >> 2) * 5;
	uint64_t h0 = sum->h[0], h1 = sum->h[1], h2 = sum->h[2];

	for (; blocks > 0; blocks--, text += POLY1305_BLOCK_LEN) {
		uint8_t carry = 0;

		h0 = add_carry(h0, load_le64(text), &carry);
		h1 = add_carry(h1, load_le64(text + 8), &carry);
		h2 = add_carry(h2, 1, &carry);

		uint128 d0 = (uint128)h0 * r0 + (uint128)h1 * r1_wrapped;
		uint128 d1 = (uint128)h0 * r1 + (uint128)h1 * r0 + (h2 * r1_wrapped + (d0 >> 64));
		uint64_t d2 = h2 * r0 + (uint64_t)(d1 >> 64);

		carry = 0;
		h0 = add_carry((uint64_t)d0, (d2 >> 2) * 5, &carry);
		h1 = add_carry((uint64_t)d1, 0, &carry);
		h2 = add_carry(d2 & 3, 0, &carry);
	}
	sum->h[0] = h0;
	sum->h[1] = h1;
	sum->h[2] = h2;
}

static void start(struct poly1305_job *job)
{
	job->sum = (struct poly1305_sum){
		.r = {load_le64(job->key) & 0x0ffffffc0fffffff,
		      load_le64(job->key + 8) & 0x0ffffffc0ffffffc},
		.next = job->text,
		.blocks = job->len / POLY1305_BLOCK_LEN,
	};
}

/* tag = (h modulo p) + s, modulo 2^128. */
static void write_tag(uint8_t *tag, const uint64_t h[3], const uint8_t *s)
{
	uint8_t carry = 0;

	/* h < 2p, and h >= p just when h + 5 reaches 2^130. Modulo 2^128, h - p is h + 5. */
	add_carry(h[0], 5, &carry);
	add_carry(h[1], 0, &carry);

	uint64_t minus_p = (add_carry(h[2], 0, &carry) >> 2) * 5;
	uint64_t low = add_carry(h[0], minus_p, &carry);
	uint64_t high = add_carry(h[1], 0, &carry);

	carry = 0;
	store_le64(tag, add_carry(low, load_le64(s), &carry));
	store_le64(tag + 8, add_carry(high, load_le64(s + 8), &carry));
}

static void finish(struct poly1305_job *job)
{
	uint8_t last[2 * POLY1305_BLOCK_LEN] = {0};
	size_t rest = job->len % POLY1305_BLOCK_LEN;

	absorb(&job->sum, job->sum.next, job->sum.blocks);
	store_le64(&last[POLY1305_BLOCK_LEN + 8], job->len);
	if (rest > 0) {
		memcpy(last, job->text + job->len - rest, rest);
		absorb(&job->sum, last, 2);
	} else {
		absorb(&job->sum, &last[POLY1305_BLOCK_LEN], 1);
	}
	write_tag(job->tag, job->sum.h, job->key + 16);
}

/* Runs the kernel to the end of the shortest text, and frees the lanes of those that are nearly
 * done. Returns how many are still in use. */
static size_t run_lanes(const struct poly1305_kernel *kernel, struct poly1305_sum *lanes[],
			size_t used)
{
	size_t blocks = SIZE_MAX, kept = 0;

	for (size_t i = 0; i < kernel->lanes; i++) {
		if (i >= used)
			lanes[i] = lanes[0];
		blocks = MIN(blocks, lanes[i]->blocks);
	}
	kernel->absorb(lanes, blocks);
	for (size_t i = 0; i < used; i++) {
		lanes[i]->next += blocks * POLY1305_BLOCK_LEN;
		lanes[i]->blocks -= blocks;
		if (lanes[i]->blocks >= KERNEL_BLOCKS_MIN)
			lanes[kept++] = lanes[i];
	}
	return kept;
}

void poly1305_batch(const struct poly1305_kernel *kernel, struct poly1305_job *jobs, size_t count)
{
	struct poly1305_sum *lanes[POLY1305_LANES_MAX];
	size_t used = 0;

	for (struct poly1305_job *job = jobs; job < jobs + count; job++) {
		start(job);
		if (job->sum.blocks < KERNEL_BLOCKS_MIN)
			continue;
		lanes[used++] = &job->sum;
		if (used == kernel->lanes)
			used = run_lanes(kernel, lanes, used);
	}
	while (used >= KERNEL_TEXTS_MIN)
		used = run_lanes(kernel, lanes, used);
	for (struct poly1305_job *job = jobs; job < jobs + count; job++)
		finish(job);
}
