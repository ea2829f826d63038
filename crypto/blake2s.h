/* BLAKE2s (RFC 7693), which libsodium lacks. Constant time. */
#pragma once

#include "crypto/secret.h"

#define BLAKE2S_BLOCK_LEN 64
#define BLAKE2S_HASH_LEN 32

struct blake2s {
	uint32_t h[8];
	uint64_t hashed_len;
	uint8_t block[BLAKE2S_BLOCK_LEN];
	size_t block_len;
	size_t out_len;
};

/* @out_len is 1 to 32, and is a parameter of the hash, not a cut. @key_len is 0 to 32. */
void blake2s_init(struct blake2s *state, size_t out_len, const void *key, size_t key_len);
void blake2s_update(struct blake2s *state, const void *in, size_t len);
/* Wipes @state. */
void blake2s_final(struct blake2s *state, uint8_t *out);

/* The three steps in one. */
void blake2s(uint8_t *out, size_t out_len, const void *key, size_t key_len, const void *in,
	     size_t len);
