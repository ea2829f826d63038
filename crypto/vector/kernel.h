/* What every vector kernel uses. */
#pragma once

#include <immintrin.h>

/* Arrays of vectors stay in registers only if every index is a constant. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Rotates each 32-bit word left by 1 or 2 bytes, which AVX2 can do in one shuffle. */
INLINE __m256i rotate_bytes(__m256i x, int bytes)
{
	int order = bytes == 1 ? 0x02010003 : 0x01000302, next = 0x04040404;
	__m128i half = _mm_setr_epi32(order, order + next, order + 2 * next, order + 3 * next);

	return _mm256_shuffle_epi8(x, _mm256_set_m128i(half, half));
}

/* A kernel ends with this, or the next signal would copy its keys to the stack. */
INLINE void registers_wipe(void)
{
	_mm256_zeroall();
#ifdef __AVX512F__
	__asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
			 "vpxord %%zmm\\n, %%zmm\\n, %%zmm\\n\n"
			 ".endr"
			 :
			 :
			 : "memory", "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22",
			   "xmm23", "xmm24", "xmm25", "xmm26", "xmm27", "xmm28", "xmm29", "xmm30",
			   "xmm31");
#endif
}
