/* The ring of Kyber and ML-KEM, Z_q[X] / (X^256 + 1). Every coefficient is kept below q.
 * Nothing divides, and nothing but kyber_poly_uniform() branches on a value. */
#pragma once

#include "crypto/secret.h"

#define KYBER_N 256
#define KYBER_Q 3329

/* With this many bits a coefficient is encoded as it is. With fewer it is compressed. */
#define KYBER_EXACT_BITS 12
#define KYBER_POLY_LEN(bits) ((size_t)(bits) * (KYBER_N / 8))

struct kyber_poly {
	uint16_t at[KYBER_N];
};
DEFINE_WIPE(kyber_poly)

/* Hides the range of @value from the compiler, which may turn arithmetic on a bit into a branch. */
static inline uint32_t kyber_opaque(uint32_t value)
{
	__asm__("" : "+r"(value));
	return value;
}

void kyber_poly_add(struct kyber_poly *f, const struct kyber_poly *g);
void kyber_poly_subtract(struct kyber_poly *f, const struct kyber_poly *g);
void kyber_poly_ntt(struct kyber_poly *f);
void kyber_poly_inverse_ntt(struct kyber_poly *f);
/* All three are in the NTT domain. */
void kyber_poly_add_product(struct kyber_poly *sum, const struct kyber_poly *f,
			    const struct kyber_poly *g);

/* Both cover KYBER_POLY_LEN(@bits) bytes. An exact value of q or more is read modulo q. */
void kyber_poly_encode(uint8_t *out, const struct kyber_poly *f, unsigned bits);
void kyber_poly_decode(struct kyber_poly *f, const uint8_t *in, unsigned bits);

/* An entry of the matrix A. Its time depends on @rho, which is part of the public key. */
void kyber_poly_uniform(struct kyber_poly *f, const uint8_t rho[KEY_LEN], uint8_t first,
			uint8_t second);
/* The centred binomial distribution, for an @eta of 2 or 3. */
void kyber_poly_noise(struct kyber_poly *f, unsigned eta, const uint8_t seed[KEY_LEN],
		      uint8_t nonce);
