/* Kyber-512, round 3 (version 3.02): the ephemeral KEM of Rosenpass. Constant time.
 *
 * This is not ML-KEM-512, which has the same sizes and gives other secrets. Every function is
 * deterministic: the caller draws the random inputs. */
#pragma once

#include "crypto/secret.h"

#define KYBER_VECTOR_LEN 768
#define KYBER_CIPHERTEXT_LEN 768

struct kyber_seed {
	uint8_t d[KEY_LEN], z[KEY_LEN];
};
DEFINE_WIPE(kyber_seed)

struct kyber_public {
	uint8_t t[KYBER_VECTOR_LEN];
	uint8_t rho[KEY_LEN];
};

struct kyber_secret {
	uint8_t s[KYBER_VECTOR_LEN];
	struct kyber_public public;
	uint8_t public_hash[KEY_LEN];
	uint8_t z[KEY_LEN];
};
DEFINE_WIPE(kyber_secret)

struct kyber_ciphertext {
	uint8_t bytes[KYBER_CIPHERTEXT_LEN];
};

/* The public key is a member of @secret. */
void kyber_generate(struct kyber_secret *secret, const struct kyber_seed *seed);
/* @m is fresh randomness. Any bytes serve as a public key. */
void kyber_encaps(struct sym_key *shared, struct kyber_ciphertext *ct,
		  const struct kyber_public *public, const struct sym_key *m);
/* A bad ciphertext is no error: it gives a pseudorandom secret. */
void kyber_decaps(struct sym_key *shared, const struct kyber_ciphertext *ct,
		  const struct kyber_secret *secret);
