#include "crypto/keccak.h"
#include "crypto/kem/kyber.h"
#include "tests/support/test.h"
#include "tests/support/vectors.h"

static void check_hashes(enum keccak_function function, const char *name)
{
	struct vector_file file = vector_file_read(name);

	for (const struct vector_record *r = file.records; r < file.records + file.count; r++) {
		struct bytes in = vector_get(r, "in");
		size_t out_len = vector_get(r, "out").len;
		uint8_t out[1024];

		assert_in_range(out_len, 1, sizeof(out));
		keccak(function, out, out_len, in.data, in.len, NULL, 0);
		vector_expect(r, "out", out, out_len);
	}
	vector_file_free(&file);
}

static void sha3_and_shake_give_the_known_answers(void **state)
{
	(void)state;
	check_hashes(SHA3_256, "vectors/primitives/sha3_256.txt");
	check_hashes(SHA3_512, "vectors/primitives/sha3_512.txt");
	check_hashes(SHAKE128, "vectors/primitives/shake128.txt");
	check_hashes(SHAKE256, "vectors/primitives/shake256.txt");
}

static void expect_opens(const struct vector_record *r, const struct kyber_secret *secret,
			 const char *ct_name, const char *shared_name)
{
	struct kyber_ciphertext ct;
	struct sym_key shared;

	vector_copy(&ct, sizeof(ct), r, ct_name);
	kyber_decaps(&shared, &ct, secret);
	vector_expect(r, shared_name, &shared, sizeof(shared));
}

static void kyber_gives_the_known_answers(void **state)
{
	struct vector_file file = vector_file_read("vectors/rosenpass/kyber512.txt");

	(void)state;

	for (const struct vector_record *r = file.records; r < file.records + file.count; r++) {
		struct kyber_seed seed;
		struct kyber_secret secret;
		struct kyber_public public;
		struct kyber_ciphertext ct;
		struct sym_key m, shared;

		vector_copy(&public, sizeof(public), r, "pk");
		vector_copy(&m, sizeof(m), r, "m");
		kyber_encaps(&shared, &ct, &public, &m);
		vector_expect(r, "ct", &ct, sizeof(ct));
		vector_expect(r, "ss", &shared, sizeof(shared));
		if (!vector_has(r, "d"))
			continue; /* A public key that no seed gives. */

		vector_copy(seed.d, KEY_LEN, r, "d");
		vector_copy(seed.z, KEY_LEN, r, "z");
		kyber_generate(&secret, &seed);
		vector_expect(r, "pk", &secret.public, sizeof(secret.public));
		vector_expect(r, "sk", &secret, sizeof(secret));
		expect_opens(r, &secret, "ct", "ss");
		if (vector_has(r, "bad_ct"))
			expect_opens(r, &secret, "bad_ct", "bad_ss");
	}
	vector_file_free(&file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sha3_and_shake_give_the_known_answers),
		cmocka_unit_test(kyber_gives_the_known_answers),
	};

	test_data_require();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
