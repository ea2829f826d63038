/* Four sums at once, in five limbs of 26 bits, with 32-bit multiplication.
 *
 * With a block added, limbs are below 2^28, and a wrapped power's below 2^29. So the twenty
 * products in a column come to less than 2^62. */
#define LANES 4
#define LIMBS 5
#define COLUMNS 5
#include "crypto/vector/poly1305_lanes.h"

/* Moves what limb @i has beyond 26 bits to the next, and from the top round to the first. */
INLINE void carry(limbs l[LIMBS], int i)
{
	limbs over = l[i] >> 26;

	l[i] &= LOW(26);
	l[(i + 1) % LIMBS] += i + 1 < LIMBS ? over : wrap(over);
}

INLINE struct number split(limbs w0, limbs w1, limbs w2)
{
	return (struct number){{w0 & LOW(26), w0 >> 26 & LOW(26), (w0 >> 52 | w1 << 12) & LOW(26),
				w1 >> 14 & LOW(26), w1 >> 40 | w2 << 24}};
}

INLINE void join(limbs w[3], struct number n)
{
	UNROLLED
	for (int i = 0; i < 4; i++)
		carry(n.l, i);
	w[0] = n.l[0] | n.l[1] << 26 | n.l[2] << 52;
	w[1] = n.l[2] >> 12 | n.l[3] << 14 | n.l[4] << 40;
	w[2] = n.l[4] >> 24;
}

INLINE struct number load_blocks(const uint8_t *const text[LANES], size_t at)
{
	__m256i even = _mm256_loadu2_m128i((const void *)&text[2][at], (const void *)&text[0][at]);
	__m256i odd = _mm256_loadu2_m128i((const void *)&text[3][at], (const void *)&text[1][at]);

	return split((limbs)_mm256_unpacklo_epi64(even, odd),
		     (limbs)_mm256_unpackhi_epi64(even, odd), (limbs){0} + 1);
}

INLINE limbs wrap(limbs limb)
{
	return limb + (limb << 2); /* 2^130 = 5. */
}

/* *@sum += @a * @b, for factors below 2^32. Given the intrinsics, clang makes three multiplications
 * of each and gcc holds back the additions until it has run out of registers. */
INLINE void multiply_add(limbs *sum, limbs a, const limbs *b)
{
	limbs product;

	__asm__("vpmuludq %[b], %[a], %[product]\n"
		"vpaddq %[product], %[sum], %[sum]"
		: [sum] "+x"(*sum), [product] "=&x"(product)
		: [a] "x"(a), [b] "m"(*b));
}

INLINE void add_product(struct products *sum, struct number n, const struct power *power)
{
	UNROLLED
	for (int i = 0; i < LIMBS; i++) {
		UNROLLED
		for (int j = 0; j < LIMBS; j++)
			multiply_add(&sum->column[(i + j) % LIMBS], n.l[i],
				     i + j < LIMBS ? &power->plain.l[j] : &power->wrapped.l[j]);
	}
}

/* Each limb of the result passes its 26 bits by less than 2^13. */
INLINE struct number reduce(struct products sum)
{
	limbs *l = sum.column;

	/* Two chains side by side: from 0 up to 4, and from 3 round to 1. */
	carry(l, 0);
	carry(l, 3);
	carry(l, 1);
	carry(l, 4);
	carry(l, 2);
	carry(l, 0);
	carry(l, 3);
	return (struct number){{l[0], l[1], l[2], l[3], l[4]}};
}

const struct poly1305_kernel poly1305_avx2 = {LANES, absorb};
