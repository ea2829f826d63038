/* The names are those of the round 3 specification, algorithms 7 to 9. */
#include "crypto/kem/kyber.h"

#include "crypto/keccak.h"
#include "crypto/kem/lattice.h"

#include <assert.h>
#include <string.h>

static const struct lattice kyber512 = {.rank = 2, .eta1 = 3};

static_assert(sizeof(struct kyber_public) == LATTICE_VECTOR_LEN(2) + KEY_LEN, "Kyber-512");
static_assert(sizeof(struct kyber_secret) == 1632, "Kyber-512");
static_assert(KYBER_CIPHERTEXT_LEN == LATTICE_CIPHERTEXT_LEN(2), "Kyber-512");

static void hash_h(uint8_t out[KEY_LEN], const void *in, size_t len)
{
	keccak(SHA3_256, out, KEY_LEN, in, len, NULL, 0);
}

void kyber_generate(struct kyber_secret *secret, const struct kyber_seed *seed)
{
	WIPED(lattice_halves) rho_sigma;

	keccak(SHA3_512, &rho_sigma, sizeof(rho_sigma), seed->d, KEY_LEN, NULL, 0);
	lattice_generate(&kyber512, secret->s, &secret->public, &rho_sigma);
	hash_h(secret->public_hash, &secret->public, sizeof(secret->public));
	memcpy(secret->z, seed->z, KEY_LEN);
}

static void derive(struct sym_key *shared, const uint8_t k[KEY_LEN],
		   const struct kyber_ciphertext *ct)
{
	uint8_t ct_hash[KEY_LEN];

	hash_h(ct_hash, ct, sizeof(*ct));
	keccak(SHAKE256, shared, sizeof(*shared), k, KEY_LEN, ct_hash, KEY_LEN);
}

void kyber_encaps(struct sym_key *shared, struct kyber_ciphertext *ct,
		  const struct kyber_public *public, const struct sym_key *m)
{
	WIPED(sym_key) message;
	WIPED(lattice_halves) k_coins;
	uint8_t public_hash[KEY_LEN];

	hash_h(message.bytes, m, sizeof(*m));
	hash_h(public_hash, public, sizeof(*public));
	keccak(SHA3_512, &k_coins, sizeof(k_coins), &message, KEY_LEN, public_hash, KEY_LEN);
	lattice_encrypt(&kyber512, ct->bytes, public, &message, k_coins.second);
	derive(shared, k_coins.first, ct);
}

void kyber_decaps(struct sym_key *shared, const struct kyber_ciphertext *ct,
		  const struct kyber_secret *secret)
{
	WIPED(sym_key) message;
	WIPED(lattice_halves) k_coins;

	lattice_decrypt(&kyber512, &message, ct->bytes, secret->s);
	keccak(SHA3_512, &k_coins, sizeof(k_coins), &message, KEY_LEN, secret->public_hash,
	       KEY_LEN);
	lattice_reject_forgery(&kyber512, &k_coins, secret->z, ct->bytes, &secret->public,
			       &message);
	derive(shared, k_coins.first, ct);
}
