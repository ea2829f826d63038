/* Two whole servers replay the recorded exchanges, with the recorded randomness. The linker lets us
 * see each hash that they compute, so the values between the messages are checked too. */
#include "base/bytes.h"
#include "crypto/init.h"
#include "rosenpass/handshake/biscuit.h"
#include "rosenpass/handshake/cookie.h"
#include "rosenpass/handshake/handshake.h"
#include "tests/laws/rosenpass/party.h"
#include "tests/support/test.h"
#include "tests/support/vectors.h"

#define DIRECTORY "vectors/rosenpass/"
#define CUSTOM_LABEL "example.org,first,second"

static struct key_pair initiator_pair, responder_pair;

/* The record that is being replayed, and what the servers have done since it began. */
static struct {
	const struct vector_record *record;
	const char *ct_name, *shared_name;
	uint8_t draws[256];
	size_t draws_len, drawn_len;
	struct sym_key hashes[256];
	size_t hash_count;
} scene;

typeof(rp_keyed_hash) __real_rp_keyed_hash, __wrap_rp_keyed_hash;
typeof(mceliece_encaps) __wrap_mceliece_encaps;
typeof(kyber_encaps) __real_kyber_encaps, __wrap_kyber_encaps;

void __wrap_rp_keyed_hash(enum rp_hash hash, struct sym_key *out, const struct sym_key *key,
			  const void *in, size_t len)
{
	__real_rp_keyed_hash(hash, out, key, in, len);
	assert_true(scene.hash_count < ARRAY_LEN(scene.hashes));
	scene.hashes[scene.hash_count++] = *out;
}

/* Encapsulation is random, so its results are inputs. The other side really opens them. */
void __wrap_mceliece_encaps(struct sym_key *shared, uint8_t *ct, enum mceliece_form form,
			    const struct mceliece_public *public, struct rng *rng)
{
	(void)public;
	(void)rng;
	vector_copy(ct, form, scene.record, scene.ct_name);
	vector_copy(shared, sizeof(*shared), scene.record, scene.shared_name);
}

void __wrap_kyber_encaps(struct sym_key *shared, struct kyber_ciphertext *ct,
			 const struct kyber_public *public, const struct sym_key *m)
{
	__real_kyber_encaps(shared, ct, public, m);
	vector_expect(scene.record, "ecti", ct, sizeof(*ct));
	vector_expect(scene.record, "ecti_ss", shared, sizeof(*shared));
}

/* What is drawn beyond the script is jitter and the keys of hash tables. */
static void fill(struct rng *rng, void *out, size_t len)
{
	(void)rng;
	memset(out, 0, len);
	if (scene.drawn_len + len <= scene.draws_len)
		memcpy(out, scene.draws + scene.drawn_len, len);
	scene.drawn_len += len;
}

static struct rng scripted = {fill};

static void begin_scene(const struct vector_record *record, const char *const draws[])
{
	memset(&scene, 0, sizeof(scene));
	scene.record = record;
	scene.ct_name = vector_has(record, "sctr") ? "sctr" : "scti";
	scene.shared_name = vector_has(record, "sctr") ? "sctr_ss" : "scti_ss";
	for (; draws && *draws; draws++) {
		struct bytes draw = vector_get(record, *draws);

		memcpy(scene.draws + scene.draws_len, draw.data, draw.len);
		scene.draws_len += draw.len;
	}
}

static size_t find_hash(const struct vector_field *field, size_t from)
{
	for (size_t at = from; at < scene.hash_count; at++)
		if (memcmp(&scene.hashes[at], field->value.data, KEY_LEN) == 0)
			return at;
	fail_msg("%s was not computed in its turn", field->name);
	return 0;
}

/* The record's chaining keys came about in its order, and its message was the last one sent. */
static void expect_scene(const struct party *party, const char *message_name)
{
	const struct vector_record *r = scene.record;
	size_t at = 0;

	for (const struct vector_field *field = r->fields; field < r->fields + r->count; field++) {
		/* The first chaining key is a cached digest, and is checked with the others. */
		if (strncmp(field->name, "ck_", 3) == 0 && strcmp(field->name, "ck_IHI1") != 0 &&
		    strcmp(field->name, "ck_IHR1") != 0)
			at = find_hash(field, at);
		if (strcmp(field->name, "key_IHI6") == 0 || strcmp(field->name, "biscuit_ad") == 0)
			find_hash(field, 0);
	}
	vector_expect(r, message_name, party->last.bytes, party->last.len);
}

static void expect_digests(const struct vector_record *r, enum rp_hash hash)
{
	const struct rp_key *spki = initiator_pair.key, *spkr = responder_pair.key;

	vector_expect(r, "initiator_pid", rp_key_digest(spki, hash, RP_DIGEST_ID), KEY_LEN);
	vector_expect(r, "responder_pid", rp_key_digest(spkr, hash, RP_DIGEST_ID), KEY_LEN);
	vector_expect(r, "initiator_mac_key", rp_key_digest(spki, hash, RP_DIGEST_MAC), KEY_LEN);
	vector_expect(r, "responder_mac_key", rp_key_digest(spkr, hash, RP_DIGEST_MAC), KEY_LEN);
	vector_expect(r, "responder_biscuit_ad_key",
		      rp_key_digest(spkr, hash, RP_DIGEST_BISCUIT_AD), KEY_LEN);
	vector_expect(&r[1], "ck_IHI1", rp_key_digest(spkr, hash, RP_DIGEST_CK_INIT), KEY_LEN);
	vector_expect(&r[2], "ck_IHR1", rp_key_digest(spkr, hash, RP_DIGEST_CK_INIT), KEY_LEN);
}

static struct rp_message gate(const struct rp_frame *frame)
{
	struct rp_message message;

	assert_int_equal(rp_message_gate(&message, frame->bytes, frame->len), RP_OK);
	return message;
}

static void expect_hello_fields(const struct vector_record *r, const struct rp_frame *frame)
{
	const struct rp_message message = gate(frame);
	struct rp_init_hello hello;
	struct kyber_seed seed;
	struct kyber_secret eski;

	rp_message_read(&hello, sizeof(hello), &message);
	vector_expect(r, "epki", &hello.epki, sizeof(hello.epki));
	vector_expect(r, "pidi_ct", hello.pidi_ct, sizeof(hello.pidi_ct));
	vector_expect(r, "auth_IHI8", hello.auth, sizeof(hello.auth));
	vector_copy(seed.d, KEY_LEN, r, "kyber_d");
	vector_copy(seed.z, KEY_LEN, r, "kyber_z");
	kyber_generate(&eski, &seed);
	vector_expect(r, "eski", &eski, sizeof(eski));
}

static void expect_resp_fields(const struct vector_record *r, const struct rp_frame *frame)
{
	const struct rp_message message = gate(frame);
	struct rp_resp_hello resp;
	struct sym_key key;
	uint8_t plain[RP_BISCUIT_LEN - XAEAD_NONCE_LEN - AEAD_TAG_LEN];

	rp_message_read(&resp, sizeof(resp), &message);
	vector_expect(r, "auth_RHR7", resp.auth, sizeof(resp.auth));
	vector_expect(r, "biscuit", resp.biscuit, sizeof(resp.biscuit));
	vector_copy(&key, sizeof(key), r, "biscuit_key");
	assert_true(xaead_open(plain, &key, resp.biscuit, resp.biscuit + XAEAD_NONCE_LEN,
			       sizeof(plain), vector_get(r, "biscuit_ad").data, KEY_LEN));
	vector_expect(r, "biscuit_pt", plain, sizeof(plain));
}

/* For the labels that a suite does not keep. */
static struct sym_key label_below(const struct vector_record *labels, enum rp_hash hash,
				  const char *parent, const char *name)
{
	struct sym_key label;

	vector_copy(&label, sizeof(label), labels, parent);
	rp_keyed_hash(hash, &label, &label, name, strlen(name));
	return label;
}

static void expect_session_keys(const struct vector_record *r, enum rp_profile profile)
{
	struct vector_file labels = vector_file_read(DIRECTORY "labels.txt");
	struct rp_suite suite;
	struct rp_chain chain = {.suite = &suite};
	struct rp_empty_data ack = {.counter = {1}};
	struct rp_frame frame;
	struct sym_key key;

	rp_suite_init(&suite, rp_profile_hash(profile));
	vector_copy(&chain.ck, KEY_LEN, &r[4], "ck_ICR4");
	vector_copy(&key, KEY_LEN, &labels.records[suite.hash], "L_ini_enc");
	rp_chain_extract(&chain, &key, &key);
	vector_expect(&r[5], "txki", &key, KEY_LEN);
	rp_chain_extract(&chain, &key, &suite.responder_encryption);
	vector_expect(&r[5], "txkr", &key, KEY_LEN);

	vector_copy(ack.sid, RP_SID_LEN, &r[1], "sidi");
	rp_empty_data_seal(&ack, &key);
	rp_frame_write(&frame, RP_EMPTY_DATA, &ack, profile,
		       rp_key_digest(initiator_pair.key, suite.hash, RP_DIGEST_MAC));
	vector_expect(&r[4], "empty_data_ctr1", frame.bytes, frame.len);
	vector_file_free(&labels);
}

static void replay_cookie(const struct vector_record *r, struct party *initiator)
{
	const struct rp_frame hello = initiator->last;
	struct rp_cookie_value value;
	struct rp_cookie_reply reply;
	struct rp_frame frame;

	begin_scene(r, (const char *const[]){"cookie_nonce", NULL});
	vector_expect(r, "cookie_key",
		      rp_key_digest(responder_pair.key, RP_SHAKE256, RP_DIGEST_COOKIE), KEY_LEN);
	vector_copy(&value, sizeof(value), r, "cookie_value");
	memcpy(reply.sid, hello.bytes + RP_HEADER_LEN, RP_SID_LEN);
	rp_cookie_reply_seal(&reply, &value, responder_pair.key, rp_frame_mac(&hello), &scripted);
	rp_frame_write_cookie_reply(&frame, &reply, MCELIECE_CT_156);
	vector_expect(r, "cookie_reply_head", frame.bytes, 64);

	frame = party_answer(initiator, &frame);
	assert_memory_equal(frame.bytes, hello.bytes, hello.len - RP_COOKIE_LEN);
	vector_expect(r, "cookie_field", rp_frame_cookie(&frame), RP_COOKIE_LEN);
}

static void replay(enum rp_profile profile, const char *name)
{
	struct vector_file file = vector_file_read(name);
	const struct vector_record *r = file.records;
	struct party_setup setup = {&initiator_pair, &responder_pair, profile,
				    .path = party_path(1), .rng = &scripted};
	struct party initiator, responder;

	assert_int_equal(file.count, rp_profile_has_cookies(profile) ? 7 : 6);
	begin_scene(r, NULL);
	vector_copy(&setup.psk, KEY_LEN, r, "psk");
	party_init(&initiator, &setup);
	setup.ours = &responder_pair;
	setup.theirs = &initiator_pair;
	setup.label = CUSTOM_LABEL;
	party_init(&responder, &setup);
	expect_digests(r, rp_profile_hash(profile));

	begin_scene(&r[1], (const char *const[]){"sidi", "kyber_d", "kyber_z", NULL});
	party_greet(&initiator);
	expect_scene(&initiator, "init_hello");
	expect_hello_fields(&r[1], &initiator.last);
	if (rp_profile_has_cookies(profile))
		replay_cookie(&r[6], &initiator);

	begin_scene(&r[2],
		    (const char *const[]){"sidr", "kyber_m", "biscuit_key", "biscuit_nonce", NULL});
	party_answer(&responder, &initiator.last);
	expect_scene(&responder, "resp_hello");
	expect_resp_fields(&r[2], &responder.last);

	begin_scene(&r[3], NULL);
	party_answer(&initiator, &responder.last);
	expect_scene(&initiator, "init_conf");
	vector_expect(&r[3], "auth_ICI4", rp_frame_mac(&initiator.last) - AEAD_TAG_LEN,
		      AEAD_TAG_LEN);
	vector_expect(&r[5], "osk", &initiator.key, KEY_LEN);

	begin_scene(&r[4], NULL);
	party_answer(&responder, &initiator.last);
	expect_scene(&responder, "empty_data");
	vector_expect(&r[5], "osk_custom", &responder.key, KEY_LEN);

	/* As Rosenpass 0.2 answers a repeat. */
	vector_copy(responder.last.bytes, responder.last.len, &r[4], "empty_data_ctr1");
	assert_int_equal(party_take(&initiator, &responder.last), RP_OK);
	assert_int_equal(initiator.events[RP_EVENT_CONFIRMED], 1);
	expect_session_keys(r, profile);

	party_fini(&initiator);
	party_fini(&responder);
	vector_file_free(&file);
}

static void R1_every_profile_gives_its_transcript(void **state)
{
	(void)state;
	replay(RP_V02_188, DIRECTORY "transcript-v02-188.txt");
	replay(RP_V02_156, DIRECTORY "transcript-v02-156.txt");
	replay(RP_V03_156, DIRECTORY "transcript-v03-156.txt");
}

static void expect_labels(const struct vector_record *r, const struct rp_suite *suite)
{
	const struct {
		const char *name;
		struct sym_key value;
	} labels[] = {
		{"L_mac", suite->mac},
		{"L_mac", label_below(r, suite->hash, "P", "mac")},
		{"L_cookie", suite->cookie},
		{"L_cookie_value", suite->cookie_value},
		{"L_cookie_key", suite->cookie_key},
		{"L_peer_id", suite->peer_id},
		{"L_biscuit_ad", suite->biscuit_ad},
		{"L_ck_init", suite->ck_init},
		{"L_extract", label_below(r, suite->hash, "P", "chaining key extract")},
		{"L_mix", suite->mix},
		{"L_hs_enc", suite->handshake_encryption},
		{"L_ini_enc",
		 label_below(r, suite->hash, "L_extract", "initiator handshake encryption")},
		{"L_res_enc", suite->responder_encryption},
		{"L_user", suite->user},
		{"L_osk", rp_output_label(suite, "")},
		{"L_osk_custom", rp_output_label(suite, CUSTOM_LABEL)},
	};

	for (size_t i = 0; i < ARRAY_LEN(labels); i++)
		vector_expect(r, labels[i].name, &labels[i].value, KEY_LEN);
}

static void both_hashes_give_their_label_trees(void **state)
{
	struct vector_file file = vector_file_read(DIRECTORY "labels.txt");

	(void)state;
	assert_int_equal(file.count, RP_HASH_COUNT);
	for (enum rp_hash hash = 0; hash < RP_HASH_COUNT; hash++) {
		const struct vector_record *r = &file.records[hash];
		struct bytes data = vector_get(r, "kh_data");
		struct sym_key key, out;
		struct rp_suite suite;

		begin_scene(r, NULL);
		vector_copy(&key, KEY_LEN, r, "kh_key");
		rp_keyed_hash(hash, &out, &key, data.data, data.len);
		vector_expect(r, "kh", &out, KEY_LEN);
		rp_keyed_hash(hash, &out, &key, NULL, 0);
		vector_expect(r, "kh_empty", &out, KEY_LEN);
		rp_suite_init(&suite, hash);
		expect_labels(r, &suite);
	}
	vector_file_free(&file);
}

static void a_secret_key_converts_between_its_layouts(void **state)
{
	static uint8_t stored[MCELIECE_SHORT_SECRET_LEN], exported[MCELIECE_SHORT_SECRET_LEN];
	static struct mceliece_secret imported;

	(void)state;
	test_data_read(stored, sizeof(stored), DIRECTORY "initiator-short.sk");
	assert_true(mceliece_secret_import(&imported, stored, sizeof(stored)));
	assert_memory_equal(&imported, &initiator_pair.secret, sizeof(imported));
	mceliece_secret_export_short(exported, &initiator_pair.secret);
	assert_memory_equal(exported, stored, sizeof(stored));
}

static int read_keys(void **state)
{
	(void)state;
	test_data_read(&initiator_pair.public, MCELIECE_PUBLIC_LEN, DIRECTORY "initiator.pk");
	test_data_read(&initiator_pair.secret, MCELIECE_SECRET_LEN, DIRECTORY "initiator.sk");
	test_data_read(&responder_pair.public, MCELIECE_PUBLIC_LEN, DIRECTORY "responder.pk");
	test_data_read(&responder_pair.secret, MCELIECE_SECRET_LEN, DIRECTORY "responder.sk");
	key_pair_adopt(&initiator_pair);
	key_pair_adopt(&responder_pair);
	return !crypto_init();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_hashes_give_their_label_trees),
		cmocka_unit_test(a_secret_key_converts_between_its_layouts),
		cmocka_unit_test(R1_every_profile_gives_its_transcript),
	};

	test_data_require();
	return cmocka_run_group_tests(tests, read_keys, NULL);
}
