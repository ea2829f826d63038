/* Eight sums at once, in limbs of 44, 44 and 42 bits, with 52-bit multiplication. */
#include "crypto/vector/poly1305.h"
#include "crypto/vector/registers.h"

#define LANES 8
#define LOW(bits) ((1ULL << (bits)) - 1)

/* The same limb of each lane's number. */
typedef uint64_t limbs __attribute__((vector_size(8 * LANES)));

struct number {
	limbs l0, l1, l2;
};

/* A sum of products, which is low + high * 2^52. */
struct column {
	limbs low, high;
};

/* From three 64-bit words. */
static inline struct number split(limbs w0, limbs w1, limbs w2)
{
	return (struct number){w0 & LOW(44), (w0 >> 44 | w1 << 20) & LOW(44), w1 >> 24 | w2 << 40};
}

static inline __m512i load_four(const uint8_t *const text[], size_t at)
{
	__m512i blocks = _mm512_castsi128_si512(_mm_loadu_si128((const void *)&text[0][at]));

	blocks = _mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)&text[2][at]), 1);
	blocks = _mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)&text[4][at]), 2);
	return _mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)&text[6][at]), 3);
}

/* Each lane's block, plus 2^128. */
static inline struct number load_blocks(const uint8_t *const text[LANES], size_t at)
{
	__m512i even = load_four(&text[0], at), odd = load_four(&text[1], at);

	return split((limbs)_mm512_unpacklo_epi64(even, odd),
		     (limbs)_mm512_unpackhi_epi64(even, odd), (limbs){0} + 1);
}

static inline struct column add_product(struct column sum, limbs a, limbs b)
{
	return (struct column){
		(limbs)_mm512_madd52lo_epu64((__m512i)sum.low, (__m512i)a, (__m512i)b),
		(limbs)_mm512_madd52hi_epu64((__m512i)sum.high, (__m512i)a, (__m512i)b),
	};
}

static inline struct column dot(struct number h, limbs by0, limbs by1, limbs by2)
{
	const struct column zero = {0};

	return add_product(add_product(add_product(zero, h.l2, by2), h.l1, by1), h.l0, by0);
}

/* @h * @r modulo p. @wrapped is 20 * @r, since 2^132 = 20.
 *
 * Given limbs of @h below 2^46, 2^46 and 2^44, every factor is below 2^49, every low below 2^54
 * and every high below 2^42. The result's limbs are below 2^44 + 2^15, 2^44 + 2^12 and 2^42 + 2^11,
 * which leaves room to add a block. */
static inline struct number multiply(struct number h, struct number r, struct number wrapped)
{
	struct column c0 = dot(h, r.l0, wrapped.l2, wrapped.l1);
	struct column c1 = dot(h, r.l1, r.l0, wrapped.l2);
	struct column c2 = dot(h, r.l2, r.l1, r.l0);
	/* c2.high counts in 2^140 = 5 * 2^10. */
	limbs d0 = c0.low + (c2.high << 10) + (c2.high << 12);
	limbs d1 = c1.low + (c0.high << 8);
	limbs d2 = c2.low + (c1.high << 8);
	limbs over = d2 >> 42;

	return (struct number){(d0 & LOW(44)) + over + (over << 2), (d1 & LOW(44)) + (d0 >> 44),
			       (d2 & LOW(42)) + (d1 >> 44)};
}

static void absorb(struct poly1305_sum *const sums[], size_t blocks)
{
	const uint8_t *text[LANES];
	limbs r0 = {0}, r1 = {0}, h0 = {0}, h1 = {0}, h2 = {0};

#pragma GCC unroll 8
	for (int i = 0; i < LANES; i++) {
		text[i] = sums[i]->next;
		r0[i] = sums[i]->r[0];
		r1[i] = sums[i]->r[1];
		h0[i] = sums[i]->h[0];
		h1[i] = sums[i]->h[1];
		h2[i] = sums[i]->h[2];
	}

	struct number h = split(h0, h1, h2), r = split(r0, r1, (limbs){0});
	struct number wrapped = {.l1 = r.l1 * 20, .l2 = r.l2 * 20};

	for (size_t at = 0; at < blocks * POLY1305_BLOCK_LEN; at += POLY1305_BLOCK_LEN) {
		struct number m = load_blocks(text, at);

		h = multiply((struct number){h.l0 + m.l0, h.l1 + m.l1, h.l2 + m.l2}, r, wrapped);
	}

	h.l1 += h.l0 >> 44;
	h.l2 += h.l1 >> 44;
	h0 = (h.l0 & LOW(44)) | h.l1 << 44;
	h1 = (h.l1 & LOW(44)) >> 20 | h.l2 << 24;
	h2 = h.l2 >> 40;
	for (int i = 0; i < LANES; i++) {
		sums[i]->h[0] = h0[i];
		sums[i]->h[1] = h1[i];
		sums[i]->h[2] = h2[i];
	}
	registers_wipe();
}

const struct poly1305_kernel poly1305_ifma = {LANES, absorb};
