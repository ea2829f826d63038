/* The encryption scheme that Kyber and ML-KEM share: K-PKE of FIPS 203, section 5. Constant time.
 * It is secure only inside one of those two, which add the hashing and the implicit rejection. */
#pragma once

#include "crypto/kem/kyber_poly.h"

#define LATTICE_RANK_MAX 3
#define LATTICE_VECTOR_LEN(rank) ((rank)*KYBER_POLY_LEN(KYBER_EXACT_BITS))
#define LATTICE_U_BITS 10
#define LATTICE_V_BITS 4
#define LATTICE_CIPHERTEXT_LEN(rank) \
	((rank)*KYBER_POLY_LEN(LATTICE_U_BITS) + KYBER_POLY_LEN(LATTICE_V_BITS))

struct lattice {
	size_t rank;
	unsigned eta1;
};

/* What the hash G gives: rho and sigma for a key, or K and the coins for a ciphertext. */
struct lattice_halves {
	uint8_t first[KEY_LEN], second[KEY_LEN];
};
DEFINE_WIPE(lattice_halves)

/* @s is a vector. @public is a vector followed by rho. */
void lattice_generate(const struct lattice *lattice, uint8_t *s, void *public,
		      const struct lattice_halves *rho_sigma);
void lattice_encrypt(const struct lattice *lattice, uint8_t *ct, const void *public,
		     const struct sym_key *message, const uint8_t coins[KEY_LEN]);
void lattice_decrypt(const struct lattice *lattice, struct sym_key *message, const uint8_t *ct,
		     const uint8_t *s);

/* Whether every coefficient of @public is below q. */
MUST_USE bool lattice_is_reduced(const struct lattice *lattice, const void *public);

/* Puts @rejection in the place of K, unless @message and the coins give @ct. */
void lattice_reject_forgery(const struct lattice *lattice, struct lattice_halves *k_coins,
			    const uint8_t rejection[KEY_LEN], const uint8_t *ct, const void *public,
			    const struct sym_key *message);
