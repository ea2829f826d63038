#include "crypto/blake2s.h"
#include "crypto/kdf.h"
#include "tests/support/test.h"
#include "tests/support/vectors.h"

static void check_hashes(const char *name)
{
	struct vector_file file = vector_file_read(name);

	for (const struct vector_record *r = file.records; r < file.records + file.count; r++) {
		struct bytes key = vector_get(r, "key"), in = vector_get(r, "in");
		size_t out_len = vector_get(r, "out").len;
		uint8_t out[BLAKE2S_HASH_LEN];

		blake2s(out, out_len, key.data, key.len, in.data, in.len);
		vector_expect(r, "out", out, out_len);
	}
	vector_file_free(&file);
}

static void blake2s_gives_the_known_answers(void **state)
{
	(void)state;
	check_hashes("vectors/primitives/blake2s.txt");
	check_hashes("vectors/primitives/blake2s_lengths.txt");
}

static void hmac_and_kdf_give_the_known_answers(void **state)
{
	struct vector_file file = vector_file_read("vectors/primitives/hmac_kdf_blake2s.txt");

	(void)state;
	for (const struct vector_record *r = file.records; r < file.records + file.count; r++) {
		struct bytes in = vector_get(r, "in");
		struct sym_key key, out[3];

		vector_copy(&key, sizeof(key), r, "key");
		hmac_blake2s(&out[0], &key, in.data, in.len);
		vector_expect(r, "hmac", &out[0], KEY_LEN);
		kdf3(&out[0], &out[1], &out[2], &key, in.data, in.len);
		vector_expect(r, "out1", &out[0], KEY_LEN);
		vector_expect(r, "out2", &out[1], KEY_LEN);
		vector_expect(r, "out3", &out[2], KEY_LEN);
		kdf2(&out[2], &out[0], &key, in.data, in.len);
		vector_expect(r, "out1", &out[2], KEY_LEN);
		vector_expect(r, "out2", &out[0], KEY_LEN);
		kdf1(&key, &key, in.data, in.len);
		vector_expect(r, "out1", &key, KEY_LEN);
	}
	vector_file_free(&file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blake2s_gives_the_known_answers),
		cmocka_unit_test(hmac_and_kdf_give_the_known_answers),
	};

	test_data_require();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
