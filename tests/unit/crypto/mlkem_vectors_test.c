#include "crypto/kem/mlkem.h"
#include "tests/support/test.h"
#include "tests/support/vectors.h"

static void check_record(const struct vector_record *r, size_t counts[3])
{
	struct mlkem_seed seed;
	struct mlkem_secret secret;
	struct mlkem_ciphertext ct;
	struct sym_key m, shared;

	if (vector_has(r, "d")) {
		vector_copy(seed.d, KEY_LEN, r, "d");
		vector_copy(seed.z, KEY_LEN, r, "z");
		mlkem_generate(&secret, &seed);
		vector_expect(r, "ek", &secret.public, sizeof(secret.public));
		vector_expect(r, "dk", &secret, sizeof(secret));
		counts[0]++;
	} else if (vector_has(r, "m")) {
		vector_copy(&secret.public, sizeof(secret.public), r, "ek");
		vector_copy(&m, sizeof(m), r, "m");
		assert_true(mlkem_encaps(&shared, &ct, &secret.public, &m));
		vector_expect(r, "ct", &ct, sizeof(ct));
		vector_expect(r, "ss", &shared, sizeof(shared));
		counts[1]++;
	} else {
		vector_copy(&secret, sizeof(secret), r, "dk");
		vector_copy(&ct, sizeof(ct), r, "ct");
		mlkem_decaps(&shared, &ct, &secret);
		vector_expect(r, "ss", &shared, sizeof(shared));
		counts[2]++;
	}
}

static void Y1_ml_kem_gives_the_known_answers(void **state)
{
	struct vector_file file = vector_file_read("vectors/hybrid/mlkem768.txt");
	size_t counts[3] = {0};

	(void)state;
	for (size_t i = 0; i < file.count; i++)
		check_record(&file.records[i], counts);
	assert_true(counts[0] && counts[1] && counts[2]);
	vector_file_free(&file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(Y1_ml_kem_gives_the_known_answers)};

	test_data_require();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
