/* What every vector kernel uses. */
#pragma once

/* Arrays of vectors stay in registers only if every index is a constant. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* A kernel ends with registers_wipe(), or the next signal would copy its keys to the stack. */

#ifdef __aarch64__
#include <arm_neon.h>

INLINE void registers_wipe(void)
{
	__asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,"
			 "25,26,27,28,29,30,31\n"
			 "movi v\\n\\().16b, #0\n"
			 ".endr"
			 :
			 :
			 : "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9",
			   "v10", "v11", "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19",
			   "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29",
			   "v30", "v31");
}
#else
#include <immintrin.h>

/* Rotates each 32-bit word left by 1 or 2 bytes, which AVX2 can do in one shuffle. */
INLINE __m256i rotate_bytes(__m256i x, int bytes)
{
	int order = bytes == 1 ? 0x02010003 : 0x01000302, next = 0x04040404;
	__m128i half = _mm_setr_epi32(order, order + next, order + 2 * next, order + 3 * next);

	return _mm256_shuffle_epi8(x, _mm256_set_m128i(half, half));
}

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
#endif
