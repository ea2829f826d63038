/* SipHash-2-4, for hash tables whose keys a stranger can choose. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Draw one at random for each table. */
struct short_hash_key {
	uint8_t bytes[16];
};

uint64_t short_hash(const struct short_hash_key *key, const void *in, size_t len);
