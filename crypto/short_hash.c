#include "crypto/short_hash.h"

#include "base/bytes.h"

#include <sodium.h>

uint64_t short_hash(const struct short_hash_key *key, const void *in, size_t len)
{
	uint8_t out[crypto_shorthash_BYTES];

	crypto_shorthash(out, in, len, key->bytes);
	return load_le64(out);
}
