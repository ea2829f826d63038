/* The names are those of the round 3 specification, algorithms 4 to 9. */
#include "crypto/kem/kyber.h"

#include "crypto/keccak.h"
#include "crypto/kem/kyber_poly.h"

#include <assert.h>
#include <string.h>

enum {
	RANK = 2,
	ETA1 = 3,
	ETA2 = 2,
	U_BITS = 10,
	V_BITS = 4,
	MESSAGE_BITS = 1,
	V_AT = RANK * KYBER_POLY_LEN(U_BITS),
};

static_assert(sizeof(struct kyber_public) == 800, "Kyber-512");
static_assert(sizeof(struct kyber_secret) == 1632, "Kyber-512");
static_assert(V_AT + KYBER_POLY_LEN(V_BITS) == KYBER_CIPHERTEXT_LEN, "Kyber-512");

struct vector {
	struct kyber_poly at[RANK];
};
DEFINE_WIPE(vector)

/* What G gives: rho and sigma for a key, or K and the coins for a ciphertext. */
struct halves {
	uint8_t first[KEY_LEN], second[KEY_LEN];
};
DEFINE_WIPE(halves)

static void hash_h(uint8_t out[KEY_LEN], const void *in, size_t len)
{
	keccak(SHA3_256, out, KEY_LEN, in, len, NULL, 0);
}

static void draw_vector(struct vector *out, const uint8_t seed[KEY_LEN], uint8_t nonce)
{
	for (size_t i = 0; i < RANK; i++) {
		kyber_poly_noise(&out->at[i], ETA1, seed, nonce++);
		kyber_poly_ntt(&out->at[i]);
	}
}

/* Adds the inner product of @v and an encoded vector to @sum. */
static void add_inner_product(struct kyber_poly *sum, const uint8_t *encoded,
			      const struct vector *v)
{
	WIPED(kyber_poly) entry;

	for (size_t i = 0; i < RANK; i++) {
		kyber_poly_decode(&entry, encoded + i * KYBER_POLY_LEN(KYBER_EXACT_BITS),
				  KYBER_EXACT_BITS);
		kyber_poly_add_product(sum, &entry, &v->at[i]);
	}
}

/* Adds A times @v to @sum, or the transpose of A times @v. */
static void add_matrix_product(struct vector *sum, const uint8_t rho[KEY_LEN], bool transposed,
			       const struct vector *v)
{
	struct kyber_poly entry;

	for (unsigned i = 0; i < RANK; i++) {
		for (unsigned j = 0; j < RANK; j++) {
			kyber_poly_uniform(&entry, rho, (uint8_t)(transposed ? i : j),
					   (uint8_t)(transposed ? j : i));
			kyber_poly_add_product(&sum->at[i], &entry, &v->at[j]);
		}
	}
}

static void encode_vector(uint8_t *out, const struct vector *v, unsigned bits)
{
	for (size_t i = 0; i < RANK; i++)
		kyber_poly_encode(out + i * KYBER_POLY_LEN(bits), &v->at[i], bits);
}

void kyber_generate(struct kyber_secret *secret, const struct kyber_seed *seed)
{
	WIPED(halves) rho_sigma;
	WIPED(vector) s;
	WIPED(vector) t;

	keccak(SHA3_512, &rho_sigma, sizeof(rho_sigma), seed->d, KEY_LEN, NULL, 0);
	memcpy(secret->public.rho, rho_sigma.first, KEY_LEN);
	draw_vector(&s, rho_sigma.second, 0);
	draw_vector(&t, rho_sigma.second, RANK); /* The error e. */
	add_matrix_product(&t, secret->public.rho, false, &s);

	encode_vector(secret->s, &s, KYBER_EXACT_BITS);
	encode_vector(secret->public.t, &t, KYBER_EXACT_BITS);
	hash_h(secret->public_hash, &secret->public, sizeof(secret->public));
	memcpy(secret->z, seed->z, KEY_LEN);
}

static void leave_ntt_and_add_noise(struct kyber_poly *f, const uint8_t coins[KEY_LEN],
				    size_t nonce)
{
	WIPED(kyber_poly) noise;

	kyber_poly_inverse_ntt(f);
	kyber_poly_noise(&noise, ETA2, coins, (uint8_t)nonce);
	kyber_poly_add(f, &noise);
}

static void pke_encrypt(struct kyber_ciphertext *ct, const struct kyber_public *public,
			const struct sym_key *message, const uint8_t coins[KEY_LEN])
{
	WIPED(vector) r;
	WIPED(vector) u = {0};
	WIPED(kyber_poly) v = {0};
	WIPED(kyber_poly) m;

	draw_vector(&r, coins, 0);
	add_matrix_product(&u, public->rho, true, &r);
	for (size_t i = 0; i < RANK; i++)
		leave_ntt_and_add_noise(&u.at[i], coins, RANK + i);

	add_inner_product(&v, public->t, &r);
	leave_ntt_and_add_noise(&v, coins, 2 * RANK);
	kyber_poly_decode(&m, message->bytes, MESSAGE_BITS);
	kyber_poly_add(&v, &m);

	encode_vector(ct->bytes, &u, U_BITS);
	kyber_poly_encode(ct->bytes + V_AT, &v, V_BITS);
}

static void pke_decrypt(struct sym_key *message, const struct kyber_ciphertext *ct,
			const uint8_t s[KYBER_VECTOR_LEN])
{
	struct vector u;
	WIPED(kyber_poly) v;
	WIPED(kyber_poly) mask = {0};

	for (size_t i = 0; i < RANK; i++) {
		kyber_poly_decode(&u.at[i], ct->bytes + i * KYBER_POLY_LEN(U_BITS), U_BITS);
		kyber_poly_ntt(&u.at[i]);
	}
	add_inner_product(&mask, s, &u);
	kyber_poly_inverse_ntt(&mask);
	kyber_poly_decode(&v, ct->bytes + V_AT, V_BITS);
	kyber_poly_subtract(&v, &mask);
	kyber_poly_encode(message->bytes, &v, MESSAGE_BITS);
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
	WIPED(halves) k_coins;
	uint8_t public_hash[KEY_LEN];

	hash_h(message.bytes, m, sizeof(*m));
	hash_h(public_hash, public, sizeof(*public));
	keccak(SHA3_512, &k_coins, sizeof(k_coins), &message, KEY_LEN, public_hash, KEY_LEN);
	pke_encrypt(ct, public, &message, k_coins.second);
	derive(shared, k_coins.first, ct);
}

void kyber_decaps(struct sym_key *shared, const struct kyber_ciphertext *ct,
		  const struct kyber_secret *secret)
{
	WIPED(sym_key) message;
	WIPED(halves) k_coins;
	struct kyber_ciphertext again;

	pke_decrypt(&message, ct, secret->s);
	keccak(SHA3_512, &k_coins, sizeof(k_coins), &message, KEY_LEN, secret->public_hash,
	       KEY_LEN);
	pke_encrypt(&again, &secret->public, &message, k_coins.second);

	/* Whoever learns whether a ciphertext was refused can learn the key, so z replaces K under
	 * a mask. */
	uint8_t refused = (uint8_t)(kyber_opaque(secret_equal(&again, ct, sizeof(*ct))) - 1);

	for (size_t i = 0; i < KEY_LEN; i++)
		k_coins.first[i] ^= refused & (k_coins.first[i] ^ secret->z[i]);
	secret_wipe(&again, sizeof(again));
	derive(shared, k_coins.first, ct);
}
