#include "crypto/blake2b.h"

#include <assert.h>
#include <sodium.h>

void blake2b_of(uint8_t out[BLAKE2B_HASH_LEN], const void *key, size_t key_len, const void *in,
		size_t len)
{
	int error = crypto_generichash_blake2b(out, BLAKE2B_HASH_LEN, in, len, key, key_len);

	assert(!error); /* Only a length out of range fails. */
}
