/* Law G3: no branch and no address depends on a secret. Run it through ./check. */
#include "crypto/blake2b.h"
#include "crypto/blake2s.h"
#include "crypto/encoding.h"
#include "crypto/init.h"
#include "crypto/kdf.h"
#include "crypto/keccak.h"
#include "crypto/kem/kyber.h"
#include "crypto/kem/mlkem.h"
#include "crypto/vector/batch.h"
#include "daemon/wireguard/handshake/cookie.h"
#include "rosenpass/answers.h"
#include "rosenpass/handshake/cookie.h"
#include "tests/constant_time/taint.h"
#include <valgrind/memcheck.h>

#define LEN_MAX 1420

static const struct instant now = {.ns = NS_PER_S};
static const struct endpoint source = {{AF_INET, {192, 0, 2, 1}}, 51820, 0};

static void a_branch_an_index_and_memcmp_are_all_noticed(void **state)
{
	static volatile uint8_t table[256];
	volatile size_t len = KEY_LEN;
	uint8_t secret[KEY_LEN], guess[KEY_LEN] = {0};

	(void)state;
	taint_draw(secret, sizeof(secret));
	taint_expect_secret_result(secret);
	table[0] = table[secret[0]];
	taint_expect_leak();
	table[0] = memcmp(secret, guess, len) == 0;
	taint_expect_leak();
}

static void kyber_hides_its_seeds_and_whether_it_refused(void **state)
{
	struct kyber_seed seed;
	struct kyber_secret secret;
	struct kyber_ciphertext ct;
	struct sym_key m, shared;

	(void)state;
	taint_draw(&seed, sizeof(seed));
	kyber_generate(&secret, &seed);
	taint_expect_secret_result(secret.s);
	taint_draw(&m, sizeof(m));
	kyber_encaps(&shared, &ct, &secret.public, &m);
	taint_expect_secret_result(&shared);
	for (int attempt = 0; attempt < 2; attempt++, ct.bytes[0] ^= 1) {
		kyber_decaps(&shared, &ct, &secret);
		taint_expect_secret_result(&shared);
	}
}

static void ml_kem_hides_its_seeds_and_whether_it_refused(void **state)
{
	struct mlkem_seed seed;
	struct mlkem_secret secret;
	struct mlkem_ciphertext ct;
	struct sym_key m, shared;

	(void)state;
	taint_draw(&seed, sizeof(seed));
	mlkem_generate(&secret, &seed);
	taint_expect_secret_result(secret.s);
	(void)VALGRIND_MAKE_MEM_DEFINED(&secret.public, sizeof(secret.public));
	taint_draw(&m, sizeof(m));
	assert_true(mlkem_encaps(&shared, &ct, &secret.public, &m));
	taint_expect_secret_result(&shared);
	for (int attempt = 0; attempt < 2; attempt++, ct.bytes[0] ^= 1) {
		mlkem_decaps(&shared, &ct, &secret);
		taint_expect_secret_result(&shared);
	}
}

static void hashes_hide_their_keys_and_input(void **state)
{
	uint8_t in[400];
	struct sym_key key, out[3];

	(void)state;
	taint_draw(in, sizeof(in));
	taint_draw(&key, sizeof(key));
	for (size_t len = 0; len <= sizeof(in); len += 8) {
		blake2s(out[0].bytes, KEY_LEN, &key, KEY_LEN, in, len);
		taint_expect_secret_result(&out[0]);
		kdf3(&out[0], &out[1], &out[2], &key, in, len);
		taint_expect_secret_result(&out[2]);
		blake2b_of(out[0].bytes, &key, KEY_LEN, in, len);
		taint_expect_secret_result(&out[0]);
		for (enum keccak_function f = SHA3_256; f <= SHAKE256; f++) {
			keccak(f, &out[0], KEY_LEN, &key, KEY_LEN, in, len);
			taint_expect_secret_result(&out[0]);
		}
	}
}

static void encoding_hides_the_key(void **state)
{
	uint8_t key[KEY_LEN], decoded[KEY_LEN];
	struct key_text text;
	bool valid;

	(void)state;
	taint_draw(key, sizeof(key));
	text = key_to_base64(key);
	taint_expect_secret_result(text.text);
	valid = key_from_base64(decoded, text.text);
	taint_expect_secret_result(decoded);
	assert_true(valid);

	text = key_to_hex(key);
	taint_expect_secret_result(text.text);
	valid = key_from_hex(decoded, text.text);
	taint_expect_secret_result(decoded);
	assert_true(valid);
}

static void check_batch(size_t count, size_t longest)
{
	static uint8_t texts[20][LEN_MAX + AEAD_TAG_LEN];
	struct aead_job jobs[ARRAY_LEN(texts)];
	struct sym_key keys[2];

	taint_draw(keys, sizeof(keys));
	taint_draw(texts, sizeof(texts));
	for (size_t i = 0; i < count; i++)
		jobs[i] = (struct aead_job){&keys[i / 2 % 2], i, texts[i], longest / (1 + i % 3),
					    false};
	aead_seal_batch(jobs, count);
	taint_expect_secret_result(&texts[0][longest]);
	for (size_t i = 1; i < count; i += 4)
		texts[i][0] ^= 1;
	aead_open_batch(jobs, count);
	taint_expect_secret_result(texts[0]);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(jobs[i].authentic, i % 4 != 1);
}

static void the_avx2_cipher_hides_keys_text_and_tags(void **state)
{
	static const size_t counts[] = {1, 2, 3, 20}, lens[] = {0, 1, 77, 256, 1000, LEN_MAX};

	(void)state;
	if (!aead_use_path(AEAD_PATH_AVX2))
		skip();
	taint_verdicts_are_public = true;
	for (size_t c = 0; c < ARRAY_LEN(counts); c++) {
		for (size_t l = 0; l < ARRAY_LEN(lens); l++)
			check_batch(counts[c], lens[l]);
	}
}

static void the_handshake_aeads_hide_all_but_the_verdict(void **state)
{
	uint8_t nonce[XAEAD_NONCE_LEN] = {0}, plain[KEY_LEN], sealed[KEY_LEN + AEAD_TAG_LEN];
	struct sym_key key;

	(void)state;
	taint_draw(&key, sizeof(key));
	taint_draw(plain, sizeof(plain));
	aead_seal(sealed, &key, nonce, plain, sizeof(plain), NULL, 0);
	assert_true(taint_publish(aead_open(plain, &key, nonce, sealed, sizeof(plain), NULL, 0)));
	taint_expect_secret_result(plain);
	xaead_seal(sealed, &key, nonce, plain, sizeof(plain), NULL, 0);
	assert_true(taint_publish(xaead_open(plain, &key, nonce, sealed, sizeof(plain), NULL, 0)));
	taint_expect_secret_result(plain);
}

/* Each of these compares a marked mac with the right one, and returns whether they are equal. */

static bool wireguard_mac(bool second)
{
	const struct dh_public ours = {{9}};
	struct wg_cookie_issuer issuer;
	struct wg_initiation message = {0};
	const uint8_t *bytes = (const uint8_t *)&message;

	wg_cookie_issuer_init(&issuer, &ours);
	taint_draw(&message.macs, sizeof(message.macs));
	if (second)
		return wg_cookie_check_mac2(&issuer, bytes, sizeof(message), &source, crypto_rng(),
					    &now);
	return wg_cookie_check_mac1(&issuer, bytes, sizeof(message));
}

static bool wireguard_mac1(void)
{
	return wireguard_mac(false);
}

static bool wireguard_mac2(void)
{
	return wireguard_mac(true);
}

static bool rosenpass_mac(void)
{
	const uint8_t bytes[176] = {RP_INIT_CONF};
	const struct rp_message message = {bytes, sizeof(bytes), RP_INIT_CONF, MCELIECE_CT_156};
	struct sym_key key;

	taint_draw(&key, sizeof(key));
	return rp_message_has_mac(&message, RP_BLAKE2B, &key);
}

static bool rosenpass_cookie(void)
{
	const uint8_t bytes[1060] = {RP_INIT_HELLO, [1059] = 1};
	const struct rp_message hello = {bytes, sizeof(bytes), RP_INIT_HELLO, MCELIECE_CT_156};
	struct rp_cookie_secrets secrets = {.newest.expires_ns = TIME_NEVER};
	struct rp_suite suite;

	rp_suite_init(&suite, RP_SHAKE256);
	taint_draw(secrets.newest.bytes, sizeof(secrets.newest.bytes));
	return rp_cookie_verify(&secrets, &suite, &source, &hello, &now);
}

static bool rosenpass_repeated_hello(void)
{
	static struct rp_answers answers;
	uint8_t mac[RP_MAC_LEN] = {0};

	rp_answers_add(&answers, NULL, mac, &now);
	taint_draw(mac, sizeof(mac));
	return rp_answers_find(&answers, mac, &now);
}

static void mac_checks_hide_all_but_the_verdict(void **state)
{
	static bool (*const checks[])(void) = {wireguard_mac1, wireguard_mac2, rosenpass_mac,
					       rosenpass_cookie, rosenpass_repeated_hello};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(checks); i++) {
		taint_verdicts_are_public = true;
		assert_false(checks[i]());
		taint_expect_no_leak();
		taint_verdicts_are_public = false;
		assert_false(checks[i]());
		taint_expect_leak();
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_branch_an_index_and_memcmp_are_all_noticed, taint_reset),
		cmocka_unit_test_setup(kyber_hides_its_seeds_and_whether_it_refused, taint_reset),
		cmocka_unit_test_setup(ml_kem_hides_its_seeds_and_whether_it_refused, taint_reset),
		cmocka_unit_test_setup(hashes_hide_their_keys_and_input, taint_reset),
		cmocka_unit_test_setup(encoding_hides_the_key, taint_reset),
		cmocka_unit_test_setup(the_avx2_cipher_hides_keys_text_and_tags, taint_reset),
		cmocka_unit_test_setup(the_handshake_aeads_hide_all_but_the_verdict, taint_reset),
		cmocka_unit_test_setup(mac_checks_hide_all_but_the_verdict, taint_reset),
	};

	if (!crypto_init())
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
