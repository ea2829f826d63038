/* ML-KEM-768 (FIPS 203): the KEM of the hybrid handshake. Constant time.
 * Every function is deterministic: the caller draws the random inputs. */
#pragma once

#include "crypto/secret.h"

#define MLKEM_VECTOR_LEN 1152

/* All that need be kept of a key pair. */
struct mlkem_seed {
	uint8_t d[KEY_LEN], z[KEY_LEN];
};

/* The standard's ek. */
struct mlkem_public {
	uint8_t t[MLKEM_VECTOR_LEN];
	uint8_t rho[KEY_LEN];
};

/* The standard's dk. */
struct mlkem_secret {
	uint8_t s[MLKEM_VECTOR_LEN];
	struct mlkem_public public;
	uint8_t public_hash[KEY_LEN];
	uint8_t z[KEY_LEN];
};
DEFINE_WIPE(mlkem_secret)

struct mlkem_ciphertext {
	uint8_t bytes[1088];
};

/* The public key is a member of @secret. */
void mlkem_generate(struct mlkem_secret *secret, const struct mlkem_seed *seed);
/* @m is fresh randomness. Returns false for a key that fails the check of section 7.2. */
MUST_USE bool mlkem_encaps(struct sym_key *shared, struct mlkem_ciphertext *ct,
			   const struct mlkem_public *public, const struct sym_key *m);
/* A bad ciphertext is no error: it gives a pseudorandom secret. */
void mlkem_decaps(struct sym_key *shared, const struct mlkem_ciphertext *ct,
		  const struct mlkem_secret *secret);
