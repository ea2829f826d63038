/* HMAC (RFC 2104) over BLAKE2s, and WireGuard's KDF on it (paper, section 5.4).
 * An output may be the same object as @key. */
#pragma once

#include "crypto/secret.h"

void hmac_blake2s(struct sym_key *out, const struct sym_key *key, const void *in, size_t len);

void kdf1(struct sym_key *first, const struct sym_key *key, const void *in, size_t len);
void kdf2(struct sym_key *first, struct sym_key *second, const struct sym_key *key, const void *in,
	  size_t len);
void kdf3(struct sym_key *first, struct sym_key *second, struct sym_key *third,
	  const struct sym_key *key, const void *in, size_t len);
