/* Eight sums at once, in limbs of 44, 44 and 42 bits, with 52-bit multiplication.
 *
 * With a block added, limbs are below 2^46, 2^46 and 2^44, and a wrapped power's below 2^49. So
 * the twelve low halves in a column come to less than 2^56, and the high halves to less than 2^43.
 */
#define LANES 8
#define LIMBS 3
#define COLUMNS 6 /* Column i + 3 has the high halves of column i, which count in 2^52. */
#include "crypto/vector/poly1305_lanes.h"

INLINE struct number split(limbs w0, limbs w1, limbs w2)
{
	return (struct number){
		{w0 & LOW(44), (w0 >> 44 | w1 << 20) & LOW(44), w1 >> 24 | w2 << 40}};
}

INLINE void join(limbs w[3], struct number n)
{
	n.l[1] += n.l[0] >> 44;
	n.l[2] += n.l[1] >> 44;
	w[0] = (n.l[0] & LOW(44)) | n.l[1] << 44;
	w[1] = (n.l[1] & LOW(44)) >> 20 | n.l[2] << 24;
	w[2] = n.l[2] >> 40;
}

INLINE __m512i load_four(const uint8_t *const text[], size_t at)
{
	__m512i blocks = _mm512_castsi128_si512(_mm_loadu_si128((const void *)&text[0][at]));

	blocks = _mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)&text[2][at]), 1);
	blocks = _mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)&text[4][at]), 2);
	return _mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)&text[6][at]), 3);
}

INLINE struct number load_blocks(const uint8_t *const text[LANES], size_t at)
{
	__m512i even = load_four(&text[0], at), odd = load_four(&text[1], at);

	return split((limbs)_mm512_unpacklo_epi64(even, odd),
		     (limbs)_mm512_unpackhi_epi64(even, odd), (limbs){0} + 1);
}

INLINE limbs wrap(limbs limb)
{
	return limb * 20; /* 2^132 = 20. */
}

INLINE void add_product(struct products *sum, struct number n, const struct power *power)
{
	UNROLLED
	for (int i = 0; i < LIMBS; i++) {
		UNROLLED
		for (int j = 0; j < LIMBS; j++) {
			limbs *low = &sum->column[(i + j) % LIMBS], *high = low + LIMBS;
			limbs by = i + j < LIMBS ? power->plain.l[j] : power->wrapped.l[j];

			*low = (limbs)_mm512_madd52lo_epu64((__m512i)*low, (__m512i)n.l[i],
							    (__m512i)by);
			*high = (limbs)_mm512_madd52hi_epu64((__m512i)*high, (__m512i)n.l[i],
							     (__m512i)by);
		}
	}
}

/* Each limb of the result passes its 44 or 42 bits by less than 2^17. */
INLINE struct number reduce(struct products sum)
{
	limbs d0 = sum.column[0] + (sum.column[5] << 10) +
		   (sum.column[5] << 12); /* 2^140 = 5 * 2^10. */
	limbs d1 = sum.column[1] + (sum.column[3] << 8);
	limbs d2 = sum.column[2] + (sum.column[4] << 8);
	limbs over = d2 >> 42;

	return (struct number){{(d0 & LOW(44)) + over + (over << 2), (d1 & LOW(44)) + (d0 >> 44),
				(d2 & LOW(42)) + (d1 >> 44)}};
}

const struct poly1305_kernel poly1305_ifma = {LANES, absorb};
