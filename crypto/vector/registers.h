/* Wipes the vector registers. A kernel ends with this, or the next signal would copy its keys to
 * the stack. */
#pragma once

#include <immintrin.h>

static inline void registers_wipe(void)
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
