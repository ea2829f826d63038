/* Keccak and the KEMs. Their known answers are in tests/unit/crypto. */
#include "crypto/keccak.h"
#include "crypto/kem/kyber.h"
#include "crypto/kem/kyber_poly.h"
#include "crypto/kem/mceliece.h"
#include "crypto/kem/mlkem.h"
#include "tests/laws/law.h"
#include "tests/laws/rosenpass/party.h"

#include <string.h>

LAW(C1, keccak_does_not_mind_how_its_streams_are_split, 2000)
{
	const enum keccak_function function = (enum keccak_function)law_below(4);
	uint8_t in[600], whole[600], parts[600];
	const size_t len = law_below(sizeof(in) + 1);
	struct keccak state;

	law_draw(in, len);
	keccak(function, whole, sizeof(whole), in, len, NULL, 0);
	keccak_init(&state, function);
	for (size_t at = 0, part; at < len; at += part) {
		part = 1 + law_below(len - at);
		keccak_absorb(&state, in + at, part);
	}
	for (size_t at = 0, part; at < sizeof(parts); at += part) {
		part = 1 + law_below(sizeof(parts) - at);
		keccak_squeeze(&state, parts + at, part);
	}
	LAW_CHECK(memcmp(whole, parts, sizeof(whole)) == 0);
}

static void draw_poly(struct kyber_poly *f)
{
	const bool extreme = law_bool();

	for (size_t i = 0; i < KYBER_N; i++)
		f->at[i] = (uint16_t)(extreme ? 3328 * law_below(2) : law_below(3329));
}

LAW(R1, kyber_multiplies_as_the_schoolbook_does, 40)
{
	struct kyber_poly f, g, product = {0};
	int64_t expected[KYBER_N] = {0};

	draw_poly(&f);
	draw_poly(&g);
	for (size_t i = 0; i < KYBER_N; i++)
		for (size_t j = 0; j < KYBER_N; j++)
			expected[(i + j) % KYBER_N] +=
				(i + j < KYBER_N ? 1 : -1) * f.at[i] * g.at[j];
	kyber_poly_ntt(&f);
	kyber_poly_ntt(&g);
	kyber_poly_add_product(&product, &f, &g);
	kyber_poly_inverse_ntt(&product);
	for (size_t i = 0; i < KYBER_N; i++)
		LAW_CHECK(product.at[i] == (expected[i] % 3329 + 3329) % 3329);
}

/* Every coefficient, so there is nothing to draw. */
LAW(R1, kyber_compresses_as_a_division_would, 1)
{
	static const unsigned widths[] = {1, 4, 10};
	uint8_t bytes[KYBER_POLY_LEN(KYBER_EXACT_BITS)];

	for (const unsigned *bits = widths; bits < widths + ARRAY_LEN(widths); bits++) {
		for (unsigned x = 0; x < 3329; x++) {
			const unsigned y = ((x << *bits) + 1664) / 3329 % (1U << *bits);
			struct kyber_poly f = {0};

			f.at[x % KYBER_N] = (uint16_t)x;
			kyber_poly_encode(bytes, &f, *bits);
			kyber_poly_decode(&f, bytes, *bits);
			LAW_CHECK(f.at[x % KYBER_N] ==
				  (2 * y * 3329 + (1U << *bits)) / (2U << *bits));
		}
	}
}

LAW(R1, kyber_opens_only_what_was_sent, 200)
{
	struct kyber_seed seed;
	struct kyber_secret secret;
	struct kyber_ciphertext ct;
	struct sym_key m, sent, opened, ct_hash, rejection;

	law_draw(&seed, sizeof(seed));
	law_draw(&m, sizeof(m));
	kyber_generate(&secret, &seed);
	kyber_encaps(&sent, &ct, &secret.public, &m);
	kyber_decaps(&opened, &ct, &secret);
	LAW_CHECK(memcmp(&sent, &opened, KEY_LEN) == 0);

	const size_t bit = law_below(8 * sizeof(ct));

	ct.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
	kyber_decaps(&opened, &ct, &secret);
	keccak(SHA3_256, &ct_hash, KEY_LEN, &ct, sizeof(ct), NULL, 0);
	keccak(SHAKE256, &rejection, KEY_LEN, seed.z, KEY_LEN, &ct_hash, KEY_LEN);
	LAW_CHECK(memcmp(&opened, &rejection, KEY_LEN) == 0);
}

LAW(Y1, ml_kem_opens_only_what_was_sent, 200)
{
	struct mlkem_seed seed;
	struct mlkem_secret secret;
	struct mlkem_ciphertext ct;
	struct sym_key m, sent, opened, rejection;

	law_draw(&seed, sizeof(seed));
	law_draw(&m, sizeof(m));
	mlkem_generate(&secret, &seed);
	LAW_CHECK(mlkem_encaps(&sent, &ct, &secret.public, &m));
	mlkem_decaps(&opened, &ct, &secret);
	LAW_CHECK(memcmp(&sent, &opened, KEY_LEN) == 0);

	const size_t bit = law_below(8 * sizeof(ct));

	ct.bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
	mlkem_decaps(&opened, &ct, &secret);
	keccak(SHAKE256, &rejection, KEY_LEN, seed.z, KEY_LEN, &ct, sizeof(ct));
	LAW_CHECK(memcmp(&opened, &rejection, KEY_LEN) == 0);
}

LAW(R1, a_mceliece_key_works_in_either_layout, 20)
{
	static uint8_t stored[MCELIECE_SECRET_LEN];
	static struct mceliece_secret secret;
	const struct key_pair *pair = key_pair(0);
	size_t len = MCELIECE_SECRET_LEN;

	memcpy(stored, &pair->secret, len);
	if (law_bool()) {
		mceliece_secret_export_short(stored, &pair->secret);
		len = MCELIECE_SHORT_SECRET_LEN;
	}
	LAW_CHECK(!mceliece_secret_import(&secret, stored, len - 1));
	LAW_CHECK(mceliece_secret_import(&secret, stored, len));
	LAW_CHECK(mceliece_is_pair(&pair->public, &secret, law_rng()));
	LAW_CHECK(!mceliece_is_pair(&key_pair(1)->public, &secret, law_rng()));
}
