/* Law G3 for the AVX-512 kernels, which Valgrind cannot run. MemorySanitizer ends this program at
 * the first branch or address that depends on a secret. Run it through ./check.
 *
 * With the argument "chacha20" or "poly1305" it branches on that kernel's result, as a control. */
#include "crypto/vector/aead.h"

#include <sanitizer/msan_interface.h>

#define LEN_MAX 1420

static uint8_t texts[POLY1305_LANES_MAX][LEN_MAX];

static uint8_t run_chacha20(size_t count, uint32_t longest)
{
	struct chacha20_span spans[ARRAY_LEN(texts)];
	struct sym_key keys[2];

	__msan_poison(keys, sizeof(keys));
	for (uint32_t i = 0; i < count; i++)
		spans[i] =
			(struct chacha20_span){&keys[i / 2 % 2], i, texts[i], longest >> i % 3, 1};
	__msan_poison(texts, sizeof(texts));
	__msan_unpoison(texts[0], 1); /* So that the result is marked by way of the key. */
	chacha20_avx512(spans, count);
	return texts[0][0];
}

static uint8_t run_poly1305(size_t blocks)
{
	struct poly1305_sum sums[POLY1305_LANES_MAX], *lanes[POLY1305_LANES_MAX];

	__msan_poison(texts, sizeof(texts));
	for (size_t i = 0; i < ARRAY_LEN(sums); i++) {
		sums[i] = (struct poly1305_sum){.next = texts[i], .blocks = blocks};
		__msan_poison(sums[i].r, sizeof(sums[i].r));
		__msan_poison(&sums[i].h[1], 2 * sizeof(sums[i].h[1]));
		lanes[i] = &sums[i];
	}
	poly1305_ifma.absorb(lanes, blocks);
	return (uint8_t)sums[0].h[0];
}

static void branch_if_asked(uint8_t result, const char *kernel, const char *asked)
{
	if (strcmp(kernel, asked) == 0 && result == 0)
		__asm__ volatile("nop");
}

int main(int argc, char **argv)
{
	const char *asked = argc > 1 ? argv[1] : "";

	for (size_t count = 1; count <= ARRAY_LEN(texts); count++) {
		for (uint32_t len = 1; len <= LEN_MAX; len += 43)
			branch_if_asked(run_chacha20(count, len), "chacha20", asked);
	}
	if (__builtin_cpu_supports("avx512ifma")) {
		for (size_t blocks = 1; blocks <= LEN_MAX / POLY1305_BLOCK_LEN; blocks++)
			branch_if_asked(run_poly1305(blocks), "poly1305", asked);
	}
	return 0;
}
