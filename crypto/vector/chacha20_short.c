/* Four blocks with AVX2, a row of one block in each half of a vector. */
#include "crypto/vector/chacha20.h"
#include "crypto/vector/kernel.h"

#define PAIRS (CHACHA20_SHORT_BLOCKS / 2)

/* The four rows of two blocks. */
struct pair {
	__m256i a, b, c, d;
};

INLINE __m256i rotate_left(__m256i x, int bits)
{
	return _mm256_slli_epi32(x, bits) | _mm256_srli_epi32(x, 32 - bits);
}

/* The quarter round, on every column at once. */
INLINE void mix_columns(struct pair *x)
{
	x->a = _mm256_add_epi32(x->a, x->b);
	x->d = rotate_bytes(x->d ^ x->a, 2);
	x->c = _mm256_add_epi32(x->c, x->d);
	x->b = rotate_left(x->b ^ x->c, 12);
	x->a = _mm256_add_epi32(x->a, x->b);
	x->d = rotate_bytes(x->d ^ x->a, 1);
	x->c = _mm256_add_epi32(x->c, x->d);
	x->b = rotate_left(x->b ^ x->c, 7);
}

/* Turning the rows makes columns of the diagonals. Row b, the last to be ready, stays put. */
INLINE void double_round(struct pair *x)
{
	mix_columns(x);
	x->a = _mm256_shuffle_epi32(x->a, _MM_SHUFFLE(2, 1, 0, 3));
	x->c = _mm256_shuffle_epi32(x->c, _MM_SHUFFLE(0, 3, 2, 1));
	x->d = _mm256_shuffle_epi32(x->d, _MM_SHUFFLE(1, 0, 3, 2));
	mix_columns(x);
	x->a = _mm256_shuffle_epi32(x->a, _MM_SHUFFLE(0, 3, 2, 1));
	x->c = _mm256_shuffle_epi32(x->c, _MM_SHUFFLE(2, 1, 0, 3));
	x->d = _mm256_shuffle_epi32(x->d, _MM_SHUFFLE(1, 0, 3, 2));
}

INLINE __m256i load_twice(const void *row)
{
	return _mm256_broadcastsi128_si256(_mm_loadu_si128(row));
}

INLINE struct pair initial_pair(const struct sym_key *key, uint64_t nonce, uint32_t block)
{
	return (struct pair){
		load_twice("expand 32-byte k"),
		load_twice(&key->bytes[0]),
		load_twice(&key->bytes[16]),
		_mm256_setr_epi64x(block, (long long)nonce, block + 1, (long long)nonce),
	};
}

INLINE void store_row(uint8_t *out, __m256i row, __m256i initial)
{
	_mm256_storeu2_m128i((void *)&out[CHACHA20_BLOCK_LEN], (void *)out,
			     _mm256_add_epi32(row, initial));
}

void chacha20_short(uint8_t stream[CHACHA20_SHORT_LEN], const struct sym_key *key, uint64_t nonce,
		    uint32_t first_block)
{
	struct pair x[PAIRS];

	UNROLLED
	for (uint32_t p = 0; p < PAIRS; p++)
		x[p] = initial_pair(key, nonce, first_block + 2 * p);
	for (int round = 0; round < 20; round += 2) {
		UNROLLED
		for (int p = 0; p < PAIRS; p++)
			double_round(&x[p]);
	}
	UNROLLED
	for (uint32_t p = 0; p < PAIRS; p++) {
		struct pair initial = initial_pair(key, nonce, first_block + 2 * p);
		uint8_t *out = &stream[2 * p * CHACHA20_BLOCK_LEN];

		store_row(&out[0], x[p].a, initial.a);
		store_row(&out[16], x[p].b, initial.b);
		store_row(&out[32], x[p].c, initial.c);
		store_row(&out[48], x[p].d, initial.d);
	}
	registers_wipe();
}
