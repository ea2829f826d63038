#include "crypto/blake2s.h"

#include "base/bytes.h"

#include <assert.h>

static const uint32_t iv[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
			       0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

/* The order in which each round takes the message words (RFC 7693, section 2.7). */
static const uint8_t sigma[10][16] = {
	{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
	{14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
	{11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
	{7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
	{9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
	{2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
	{12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
	{13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
	{6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
	{10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
};

static uint32_t rotate_right(uint32_t word, unsigned bits)
{
	return word >> bits | word << (32 - bits);
}

/* The function G of section 3.1. */
static inline void mix(uint32_t v[16], int a, int b, int c, int d, uint32_t x, uint32_t y)
{
	v[a] += v[b] + x;
	v[d] = rotate_right(v[d] ^ v[a], 16);
	v[c] += v[d];
	v[b] = rotate_right(v[b] ^ v[c], 12);
	v[a] += v[b] + y;
	v[d] = rotate_right(v[d] ^ v[a], 8);
	v[c] += v[d];
	v[b] = rotate_right(v[b] ^ v[c], 7);
}

/* The function F of section 3.2, on the buffered block. */
static void compress(struct blake2s *state, bool last)
{
	uint32_t m[16], v[16];

	state->hashed_len += state->block_len;
	state->block_len = 0;
	for (size_t i = 0; i < 16; i++)
		m[i] = load_le32(&state->block[4 * i]);
	memcpy(&v[0], state->h, sizeof(state->h));
	memcpy(&v[8], iv, sizeof(iv));
	v[12] ^= (uint32_t)state->hashed_len;
	v[13] ^= (uint32_t)(state->hashed_len >> 32);
	if (last)
		v[14] = ~v[14];

#pragma GCC unroll 10 /* With constant indices, the words stay in registers. */
	for (size_t round = 0; round < ARRAY_LEN(sigma); round++) {
		const uint8_t *s = sigma[round];

		mix(v, 0, 4, 8, 12, m[s[0]], m[s[1]]);
		mix(v, 1, 5, 9, 13, m[s[2]], m[s[3]]);
		mix(v, 2, 6, 10, 14, m[s[4]], m[s[5]]);
		mix(v, 3, 7, 11, 15, m[s[6]], m[s[7]]);
		mix(v, 0, 5, 10, 15, m[s[8]], m[s[9]]);
		mix(v, 1, 6, 11, 12, m[s[10]], m[s[11]]);
		mix(v, 2, 7, 8, 13, m[s[12]], m[s[13]]);
		mix(v, 3, 4, 9, 14, m[s[14]], m[s[15]]);
	}
	for (size_t i = 0; i < 8; i++)
		state->h[i] ^= v[i] ^ v[i + 8];
	secret_wipe(m, sizeof(m));
	secret_wipe(v, sizeof(v));
}

void blake2s_init(struct blake2s *state, size_t out_len, const void *key, size_t key_len)
{
	assert(out_len >= 1 && out_len <= BLAKE2S_HASH_LEN && key_len <= KEY_LEN);
	*state = (struct blake2s){.out_len = out_len};
	memcpy(state->h, iv, sizeof(iv));
	state->h[0] ^= (uint32_t)(0x01010000 | key_len << 8 | out_len);
	if (key_len) {
		memcpy(state->block, key, key_len);
		state->block_len = BLAKE2S_BLOCK_LEN;
	}
}

void blake2s_update(struct blake2s *state, const void *in, size_t len)
{
	for (size_t at = 0, step; at < len; at += step) {
		/* A full block waits for more input, since the last block is marked. */
		if (state->block_len == BLAKE2S_BLOCK_LEN)
			compress(state, false);
		step = MIN(len - at, BLAKE2S_BLOCK_LEN - state->block_len);
		memcpy(&state->block[state->block_len], (const uint8_t *)in + at, step);
		state->block_len += step;
	}
}

void blake2s_final(struct blake2s *state, uint8_t *out)
{
	memset(state->block + state->block_len, 0, BLAKE2S_BLOCK_LEN - state->block_len);
	compress(state, true);
	for (size_t i = 0; i < 8; i++)
		store_le32(&state->block[4 * i], state->h[i]);
	memcpy(out, state->block, state->out_len);
	secret_wipe(state, sizeof(*state));
}

void blake2s(uint8_t *out, size_t out_len, const void *key, size_t key_len, const void *in,
	     size_t len)
{
	struct blake2s state;

	blake2s_init(&state, out_len, key, key_len);
	blake2s_update(&state, in, len);
	blake2s_final(&state, out);
}
