/* BLAKE2b (RFC 7693) with a 32-byte result, over libsodium. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define BLAKE2B_HASH_LEN 32

/* @key_len is 0 to 64. The length of the result is a parameter of the hash, not a cut. */
void blake2b_of(uint8_t out[BLAKE2B_HASH_LEN], const void *key, size_t key_len, const void *in,
		size_t len);
