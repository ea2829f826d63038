/* The IFMA kernel's own source, with its AVX-512 instructions spelled out in C as Intel's manual
 * defines them. Few processors have IFMA, and this checks the kernel's arithmetic on the others. */
#include "tests/laws/crypto/ifma_model.h"

#include "crypto/vector/kernel.h"

#include <string.h>

#define LOW_52 ((UINT64_C(1) << 52) - 1)

/* VPMADD52LUQ with a @shift of 0, and VPMADD52HUQ with one of 52. */
INLINE __m512i multiply_add(__m512i sum, __m512i a, __m512i b, int shift)
{
	for (int i = 0; i < 8; i++) {
		__uint128_t product =
			(__uint128_t)((uint64_t)a[i] & LOW_52) * ((uint64_t)b[i] & LOW_52);
		uint64_t total = (uint64_t)sum[i] + ((uint64_t)(product >> shift) & LOW_52);

		sum[i] = (long long)total;
	}
	return sum;
}

INLINE __m512i insert(__m512i whole, __m128i quarter, size_t index)
{
	memcpy((char *)&whole + index * sizeof(quarter), &quarter, sizeof(quarter));
	return whole;
}

/* Pairs the low or the high words of each quarter. */
INLINE __m512i unpack(__m512i a, __m512i b, int high)
{
	__m512i out = {0};

	for (int i = 0; i < 8; i += 2) {
		out[i] = a[i + high];
		out[i + 1] = b[i + high];
	}
	return out;
}

#undef _mm512_inserti32x4
#define _mm512_inserti32x4 insert
#define _mm512_castsi128_si512(quarter) insert((__m512i){0}, quarter, 0)
#define _mm512_unpacklo_epi64(a, b) unpack(a, b, 0)
#define _mm512_unpackhi_epi64(a, b) unpack(a, b, 1)
#define _mm512_madd52lo_epu64(sum, a, b) multiply_add(sum, a, b, 0)
#define _mm512_madd52hi_epu64(sum, a, b) multiply_add(sum, a, b, 52)
#define poly1305_ifma poly1305_ifma_model
#include "crypto/vector/poly1305_ifma.c" /* NOLINT(bugprone-suspicious-include) */
