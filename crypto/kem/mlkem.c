/* The names are those of FIPS 203, algorithms 16 to 18. */
#include "crypto/kem/mlkem.h"

#include "crypto/keccak.h"
#include "crypto/kem/lattice.h"

#include <assert.h>
#include <string.h>

#define RANK 3

static const struct lattice mlkem768 = {.rank = RANK, .eta1 = 2};

static_assert(sizeof(struct mlkem_public) == LATTICE_VECTOR_LEN(RANK) + KEY_LEN, "table 3");
static_assert(sizeof(struct mlkem_secret) == 2400, "table 3");
static_assert(sizeof(struct mlkem_ciphertext) == LATTICE_CIPHERTEXT_LEN(RANK), "table 3");

void mlkem_generate(struct mlkem_secret *secret, const struct mlkem_seed *seed)
{
	static const uint8_t rank = RANK;
	WIPED(lattice_halves) rho_sigma;

	keccak(SHA3_512, &rho_sigma, sizeof(rho_sigma), seed->d, KEY_LEN, &rank, 1);
	lattice_generate(&mlkem768, secret->s, &secret->public, &rho_sigma);
	keccak(SHA3_256, secret->public_hash, KEY_LEN, &secret->public, sizeof(secret->public),
	       NULL, 0);
	memcpy(secret->z, seed->z, KEY_LEN);
}

bool mlkem_encaps(struct sym_key *shared, struct mlkem_ciphertext *ct,
		  const struct mlkem_public *public, const struct sym_key *m)
{
	WIPED(lattice_halves) k_coins;
	uint8_t public_hash[KEY_LEN];

	if (!lattice_is_reduced(&mlkem768, public))
		return false;
	keccak(SHA3_256, public_hash, KEY_LEN, public, sizeof(*public), NULL, 0);
	keccak(SHA3_512, &k_coins, sizeof(k_coins), m, KEY_LEN, public_hash, KEY_LEN);
	lattice_encrypt(&mlkem768, ct->bytes, public, m, k_coins.second);
	memcpy(shared->bytes, k_coins.first, KEY_LEN);
	return true;
}

void mlkem_decaps(struct sym_key *shared, const struct mlkem_ciphertext *ct,
		  const struct mlkem_secret *secret)
{
	WIPED(sym_key) m;
	WIPED(sym_key) rejection;
	WIPED(lattice_halves) k_coins;

	lattice_decrypt(&mlkem768, &m, ct->bytes, secret->s);
	keccak(SHA3_512, &k_coins, sizeof(k_coins), &m, KEY_LEN, secret->public_hash, KEY_LEN);
	keccak(SHAKE256, &rejection, KEY_LEN, secret->z, KEY_LEN, ct, sizeof(*ct));
	lattice_reject_forgery(&mlkem768, &k_coins, rejection.bytes, ct->bytes, &secret->public,
			       &m);
	memcpy(shared->bytes, k_coins.first, KEY_LEN);
}
