/* ChaCha20-Poly1305 (RFC 8439) and XChaCha20-Poly1305, for single handshake fields.
 *
 * Sealing writes @len bytes and then the tag. Opening takes the same @len, reads that many bytes
 * and the tag after them, and leaves no plaintext in @out if the tag is wrong. */
#pragma once

#include "crypto/secret.h"

#define AEAD_TAG_LEN 16
#define AEAD_NONCE_LEN 12
#define XAEAD_NONCE_LEN 24

void aead_seal(uint8_t *out, const struct sym_key *key, const uint8_t nonce[AEAD_NONCE_LEN],
	       const void *in, size_t len, const void *ad, size_t ad_len);
MUST_USE bool aead_open(void *out, const struct sym_key *key, const uint8_t nonce[AEAD_NONCE_LEN],
			const uint8_t *in, size_t len, const void *ad, size_t ad_len);

void xaead_seal(uint8_t *out, const struct sym_key *key, const uint8_t nonce[XAEAD_NONCE_LEN],
		const void *in, size_t len, const void *ad, size_t ad_len);
MUST_USE bool xaead_open(void *out, const struct sym_key *key, const uint8_t nonce[XAEAD_NONCE_LEN],
			 const uint8_t *in, size_t len, const void *ad, size_t ad_len);
