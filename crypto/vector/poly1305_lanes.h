/* The part of a Poly1305 kernel that is the same for every size of limb. A kernel defines LANES,
 * LIMBS and COLUMNS, includes this file, and then defines the functions declared below. All
 * arithmetic is modulo p = 2^130 - 5. */
#pragma once

#include "crypto/vector/kernel.h"
#include "crypto/vector/poly1305.h"

/* Blocks to a reduction: h = (h + m1) r^4 + m2 r^3 + m3 r^2 + m4 r. */
#define STRIDE 4
#define LOW(bits) ((1ULL << (bits)) - 1)

/* The same limb of each lane's number. */
typedef uint64_t limbs __attribute__((vector_size(8 * LANES)));

struct number {
	limbs l[LIMBS];
};

/* A power of r, and the multiples of its limbs that stand in where a product passes 2^130. */
struct power {
	struct number plain, wrapped;
};

/* A sum of up to STRIDE products, before any carry. */
struct products {
	limbs column[COLUMNS];
};

/* From and to three 64-bit words, the last at most 4. */
INLINE struct number split(limbs w0, limbs w1, limbs w2);
INLINE void join(limbs w[3], struct number n);
/* Each lane's block, plus 2^128. */
INLINE struct number load_blocks(const uint8_t *const text[LANES], size_t at);
INLINE limbs wrap(limbs limb);
INLINE void add_product(struct products *sum, struct number n, const struct power *power);
/* Leaves room in each limb to add a block. */
INLINE struct number reduce(struct products sum);

INLINE void set_power(struct power *power, struct number n)
{
	power->plain = n;
	UNROLLED
	for (int i = 0; i < LIMBS; i++)
		power->wrapped.l[i] = wrap(n.l[i]);
}

/* Absorbs the @count blocks at @at. @powers begins with r itself. */
INLINE struct number step(struct number h, const struct power powers[STRIDE],
			  const uint8_t *const text[LANES], size_t at, size_t count)
{
	struct products sum = {0};
	struct number first;

	/* What does not depend on h comes first, to overlap the previous step's carries. */
	UNROLLED
	for (size_t i = 1; i < count; i++)
		add_product(&sum, load_blocks(text, at + i * POLY1305_BLOCK_LEN),
			    &powers[count - 1 - i]);
	first = load_blocks(text, at);
	UNROLLED
	for (int i = 0; i < LIMBS; i++)
		first.l[i] += h.l[i];
	add_product(&sum, first, &powers[count - 1]);
	return reduce(sum);
}

static void absorb(struct poly1305_sum *const sums[], size_t blocks)
{
	const uint8_t *text[LANES];
	struct power powers[STRIDE];
	limbs r[3] = {0}, w[3] = {0};
	struct number h;
	size_t done = 0;

	UNROLLED
	for (int lane = 0; lane < LANES; lane++) {
		text[lane] = sums[lane]->next;
		r[0][lane] = sums[lane]->r[0];
		r[1][lane] = sums[lane]->r[1];
		UNROLLED
		for (int i = 0; i < 3; i++)
			w[i][lane] = sums[lane]->h[i];
	}
	set_power(&powers[0], split(r[0], r[1], r[2]));
	for (int i = 1; i < STRIDE; i++) {
		struct products sum = {0};

		add_product(&sum, powers[(i - 1) / 2].plain, &powers[i / 2]);
		set_power(&powers[i], reduce(sum));
	}

	h = split(w[0], w[1], w[2]);
	for (; done + STRIDE <= blocks; done += STRIDE)
		h = step(h, powers, text, done * POLY1305_BLOCK_LEN, STRIDE);
	for (; done < blocks; done++)
		h = step(h, powers, text, done * POLY1305_BLOCK_LEN, 1);
	join(w, h);

	for (int lane = 0; lane < LANES; lane++) {
		UNROLLED
		for (int i = 0; i < 3; i++)
			sums[lane]->h[i] = w[i][lane];
	}
	registers_wipe();
}
