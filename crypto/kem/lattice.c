/* The names are those of FIPS 203, algorithms 13 to 15. */
#include "crypto/kem/lattice.h"

#include <string.h>

enum {
	ETA2 = 2,
	MESSAGE_BITS = 1
};

struct vector {
	struct kyber_poly at[LATTICE_RANK_MAX];
};
DEFINE_WIPE(vector)

static void draw_vector(const struct lattice *lattice, struct vector *out,
			const uint8_t seed[KEY_LEN], size_t nonce)
{
	for (size_t i = 0; i < lattice->rank; i++) {
		kyber_poly_noise(&out->at[i], lattice->eta1, seed, (uint8_t)(nonce + i));
		kyber_poly_ntt(&out->at[i]);
	}
}

/* Adds the inner product of @v and an encoded vector to @sum. */
static void add_inner_product(size_t rank, struct kyber_poly *sum, const uint8_t *encoded,
			      const struct vector *v)
{
	WIPED(kyber_poly) entry;

	for (size_t i = 0; i < rank; i++) {
		kyber_poly_decode(&entry, encoded + LATTICE_VECTOR_LEN(i), KYBER_EXACT_BITS);
		kyber_poly_add_product(sum, &entry, &v->at[i]);
	}
}

/* Adds A times @v to @sum, or the transpose of A times @v. */
static void add_matrix_product(size_t rank, struct vector *sum, const uint8_t rho[KEY_LEN],
			       bool transposed, const struct vector *v)
{
	struct kyber_poly entry;

	for (size_t i = 0; i < rank; i++) {
		for (size_t j = 0; j < rank; j++) {
			kyber_poly_uniform(&entry, rho, (uint8_t)(transposed ? i : j),
					   (uint8_t)(transposed ? j : i));
			kyber_poly_add_product(&sum->at[i], &entry, &v->at[j]);
		}
	}
}

static void encode_vector(size_t rank, uint8_t *out, const struct vector *v, unsigned bits)
{
	for (size_t i = 0; i < rank; i++)
		kyber_poly_encode(out + i * KYBER_POLY_LEN(bits), &v->at[i], bits);
}

void lattice_generate(const struct lattice *lattice, uint8_t *s, void *public,
		      const struct lattice_halves *rho_sigma)
{
	const size_t rank = lattice->rank;
	uint8_t *rho = (uint8_t *)public + LATTICE_VECTOR_LEN(rank);
	WIPED(vector) secret;
	WIPED(vector) t;

	memcpy(rho, rho_sigma->first, KEY_LEN);
	draw_vector(lattice, &secret, rho_sigma->second, 0);
	draw_vector(lattice, &t, rho_sigma->second, rank); /* The error e. */
	add_matrix_product(rank, &t, rho, false, &secret);
	encode_vector(rank, s, &secret, KYBER_EXACT_BITS);
	encode_vector(rank, public, &t, KYBER_EXACT_BITS);
}

static void leave_ntt_and_add_noise(struct kyber_poly *f, const uint8_t coins[KEY_LEN],
				    size_t nonce)
{
	WIPED(kyber_poly) noise;

	kyber_poly_inverse_ntt(f);
	kyber_poly_noise(&noise, ETA2, coins, (uint8_t)nonce);
	kyber_poly_add(f, &noise);
}

void lattice_encrypt(const struct lattice *lattice, uint8_t *ct, const void *public,
		     const struct sym_key *message, const uint8_t coins[KEY_LEN])
{
	const size_t rank = lattice->rank;
	WIPED(vector) y;
	WIPED(vector) u = {0};
	WIPED(kyber_poly) v = {0};
	WIPED(kyber_poly) mu;

	draw_vector(lattice, &y, coins, 0);
	add_matrix_product(rank, &u, (const uint8_t *)public + LATTICE_VECTOR_LEN(rank), true, &y);
	for (size_t i = 0; i < rank; i++)
		leave_ntt_and_add_noise(&u.at[i], coins, rank + i);

	add_inner_product(rank, &v, public, &y);
	leave_ntt_and_add_noise(&v, coins, 2 * rank);
	kyber_poly_decode(&mu, message->bytes, MESSAGE_BITS);
	kyber_poly_add(&v, &mu);

	encode_vector(rank, ct, &u, LATTICE_U_BITS);
	kyber_poly_encode(ct + rank * KYBER_POLY_LEN(LATTICE_U_BITS), &v, LATTICE_V_BITS);
}

void lattice_decrypt(const struct lattice *lattice, struct sym_key *message, const uint8_t *ct,
		     const uint8_t *s)
{
	struct vector u;
	WIPED(kyber_poly) v;
	WIPED(kyber_poly) mask = {0};

	for (size_t i = 0; i < lattice->rank; i++, ct += KYBER_POLY_LEN(LATTICE_U_BITS)) {
		kyber_poly_decode(&u.at[i], ct, LATTICE_U_BITS);
		kyber_poly_ntt(&u.at[i]);
	}
	add_inner_product(lattice->rank, &mask, s, &u);
	kyber_poly_inverse_ntt(&mask);
	kyber_poly_decode(&v, ct, LATTICE_V_BITS);
	kyber_poly_subtract(&v, &mask);
	kyber_poly_encode(message->bytes, &v, MESSAGE_BITS);
}

bool lattice_is_reduced(const struct lattice *lattice, const void *public)
{
	const uint8_t *b = public;
	bool is_reduced = true;

	for (size_t i = 0; i < LATTICE_VECTOR_LEN(lattice->rank); i += 3)
		is_reduced &= (b[i] | (b[i + 1] & 15) << 8) < KYBER_Q &&
			      (b[i + 1] >> 4 | b[i + 2] << 4) < KYBER_Q;
	return is_reduced;
}

/* Whoever learns whether a ciphertext was refused can learn the key, so the choice is a mask. */
void lattice_reject_forgery(const struct lattice *lattice, struct lattice_halves *k_coins,
			    const uint8_t rejection[KEY_LEN], const uint8_t *ct, const void *public,
			    const struct sym_key *message)
{
	uint8_t again[LATTICE_CIPHERTEXT_LEN(LATTICE_RANK_MAX)];

	lattice_encrypt(lattice, again, public, message, k_coins->second);

	const bool is_same = secret_equal(again, ct, LATTICE_CIPHERTEXT_LEN(lattice->rank));
	const uint8_t refused = (uint8_t)(kyber_opaque(is_same) - 1);

	for (size_t i = 0; i < KEY_LEN; i++)
		k_coins->first[i] ^= refused & (k_coins->first[i] ^ rejection[i]);
	secret_wipe(again, sizeof(again));
}
