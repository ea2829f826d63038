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

/* One packet of a batch: see crypto/vector/batch.h. */
struct aead_job {
	const struct sym_key *key;
	uint64_t counter;
	uint8_t *data;	/* @len bytes of text, then AEAD_TAG_LEN bytes for the tag. */
	size_t len;	/* At most 65535. */
	bool authentic; /* Set by opening. If false, @data holds no plaintext. */
};

/* The implementations of a batch, slowest first. All give the same bytes. */
enum aead_path {
	AEAD_PATH_LIBSODIUM,
	AEAD_PATH_NEON,
	AEAD_PATH_AVX2,
	AEAD_PATH_AVX512,
};
#define AEAD_PATH_COUNT 4
