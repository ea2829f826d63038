/* ChaCha20-Poly1305 for transport packets: many at once, in place, with WireGuard's nonce (four
 * zero bytes, then the counter) and no associated data. Keys and lengths may be mixed. */
#pragma once

#include "crypto/aead.h"

struct aead_job {
	const struct sym_key *key;
	uint64_t counter;
	uint8_t *data;	/* @len bytes of text, then AEAD_TAG_LEN bytes for the tag. */
	size_t len;	/* At most 65535. */
	bool authentic; /* Set by opening. If false, @data holds no plaintext. */
};

/* Neither touches a byte outside a job's text and tag. */
void aead_seal_batch(struct aead_job *jobs, size_t count);
void aead_open_batch(struct aead_job *jobs, size_t count);
