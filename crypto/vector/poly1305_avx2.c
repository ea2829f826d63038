/* Four sums at once, in five limbs of 26 bits, with 32-bit multiplication. */
#include "crypto/vector/poly1305.h"
#include "crypto/vector/registers.h"

#define LANES 4
#define LOW_26 0x3ffffff

/* The same limb of each lane's number. */
typedef uint64_t limbs __attribute__((vector_size(8 * LANES)));

struct number {
	limbs l[5];
};

/* From three 64-bit words. */
static inline struct number split(limbs w0, limbs w1, limbs w2)
{
	return (struct number){{w0 & LOW_26, w0 >> 26 & LOW_26, (w0 >> 52 | w1 << 12) & LOW_26,
				w1 >> 14 & LOW_26, w1 >> 40 | w2 << 24}};
}

/* Each lane's block, plus 2^128. */
static inline struct number load_blocks(const uint8_t *const text[LANES], size_t at)
{
	__m256i even = _mm256_loadu2_m128i((const void *)&text[2][at], (const void *)&text[0][at]);
	__m256i odd = _mm256_loadu2_m128i((const void *)&text[3][at], (const void *)&text[1][at]);

	return split((limbs)_mm256_unpacklo_epi64(even, odd),
		     (limbs)_mm256_unpackhi_epi64(even, odd), (limbs){0} + 1);
}

static inline limbs product(limbs a, limbs b)
{
	return (limbs)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}

/* Moves what limb @i has beyond 26 bits to the next. From the top it wraps, as 2^130 = 5. */
static inline void carry(struct number *n, int i)
{
	limbs over = n->l[i] >> 26;

	n->l[i] &= LOW_26;
	n->l[(i + 1) % 5] += i == 4 ? over + (over << 2) : over;
}

/* (@h + @m) * @r modulo p. @wrapped is 5 * @r.
 *
 * Given limbs of @h below 2^27, every factor is below 2^29 and every column below 2^60. The
 * result's limbs are below 2^26 + 2^11. */
static inline struct number step(struct number h, struct number m, const struct number *r,
				 const struct number *wrapped)
{
	struct number d = {0};

#pragma GCC unroll 5
	for (int i = 0; i < 5; i++) {
		limbs factor = h.l[i] + m.l[i];

#pragma GCC unroll 5
		for (int j = 0; j < 5; j++)
			d.l[(i + j) % 5] += product(factor, i + j < 5 ? r->l[j] : wrapped->l[j]);
	}
	/* Two chains side by side: 0 to 3 and on to 4, and 3 round to 1. */
	carry(&d, 0);
	carry(&d, 3);
	carry(&d, 1);
	carry(&d, 4);
	carry(&d, 2);
	carry(&d, 0);
	carry(&d, 3);
	return d;
}

static void absorb(struct poly1305_sum *const sums[], size_t blocks)
{
	const uint8_t *text[LANES];
	limbs r0 = {0}, r1 = {0}, h0 = {0}, h1 = {0}, h2 = {0};

#pragma GCC unroll 4
	for (int i = 0; i < LANES; i++) {
		text[i] = sums[i]->next;
		r0[i] = sums[i]->r[0];
		r1[i] = sums[i]->r[1];
		h0[i] = sums[i]->h[0];
		h1[i] = sums[i]->h[1];
		h2[i] = sums[i]->h[2];
	}

	struct number h = split(h0, h1, h2), r = split(r0, r1, (limbs){0}), wrapped;

#pragma GCC unroll 5
	for (int i = 0; i < 5; i++)
		wrapped.l[i] = r.l[i] * 5;
	for (size_t at = 0; at < blocks * POLY1305_BLOCK_LEN; at += POLY1305_BLOCK_LEN)
		h = step(h, load_blocks(text, at), &r, &wrapped);

#pragma GCC unroll 4
	for (int i = 0; i < 4; i++)
		carry(&h, i);
	h0 = h.l[0] | h.l[1] << 26 | h.l[2] << 52;
	h1 = h.l[2] >> 12 | h.l[3] << 14 | h.l[4] << 40;
	h2 = h.l[4] >> 24;
	for (int i = 0; i < LANES; i++) {
		sums[i]->h[0] = h0[i];
		sums[i]->h[1] = h1[i];
		sums[i]->h[2] = h2[i];
	}
	registers_wipe();
}

const struct poly1305_kernel poly1305_avx2 = {LANES, absorb};
