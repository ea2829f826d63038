/* Two shipped devices play the known exchange, and each must come upon every one of its values. */
#include "crypto/blake2s.h"
#include "crypto/init.h"
#include "crypto/kdf.h"
#include "daemon/wireguard/action/initiator.h"
#include "daemon/wireguard/action/send.h"
#include "daemon/wireguard/state/lifetime.h"
#include "tests/laws/wireguard/rig.h"
#include "tests/support/seeded.h"
#include "tests/support/test.h"
#include "tests/support/vectors.h"

#include <stdlib.h>

enum {
	KEYS,
	FIRST_INITIATION,
	COOKIE_REPLY,
	SECOND_INITIATION,
	RESPONSE,
	FIRST_TRANSPORT,
	RECORD_COUNT = 11
};

struct end {
	struct rig *rig;
	struct remote *other;
	/* What its hashes, DHs and KDFs have yielded. No interface shows the steps between. */
	uint8_t values[256][KEY_LEN];
	size_t value_count;
};

static struct end initiator, responder, *running;

static void note(const void *value)
{
	if (!running)
		return;
	assert_true(running->value_count < ARRAY_LEN(running->values));
	memcpy(running->values[running->value_count++], value, KEY_LEN);
}

__typeof__(blake2s_final) __real_blake2s_final, __wrap_blake2s_final;
__typeof__(dh_agree) __real_dh_agree, __wrap_dh_agree;
__typeof__(kdf1) __real_kdf1, __wrap_kdf1;
__typeof__(kdf2) __real_kdf2, __wrap_kdf2;
__typeof__(kdf3) __real_kdf3, __wrap_kdf3;

void __wrap_blake2s_final(struct blake2s *state, uint8_t *out)
{
	bool whole = state->out_len == KEY_LEN;

	__real_blake2s_final(state, out);
	if (whole)
		note(out);
}

bool __wrap_dh_agree(struct dh_shared *out, const struct dh_secret *ours,
		     const struct dh_public *theirs)
{
	bool agreed = __real_dh_agree(out, ours, theirs);

	note(out);
	return agreed;
}

void __wrap_kdf1(struct sym_key *first, const struct sym_key *key, const void *in, size_t len)
{
	note(key);
	__real_kdf1(first, key, in, len);
	note(first);
}

void __wrap_kdf2(struct sym_key *first, struct sym_key *second, const struct sym_key *key,
		 const void *in, size_t len)
{
	__real_kdf2(first, second, key, in, len);
	note(first);
	note(second);
}

void __wrap_kdf3(struct sym_key *first, struct sym_key *second, struct sym_key *third,
		 const struct sym_key *key, const void *in, size_t len)
{
	__real_kdf3(first, second, third, key, in, len);
	note(first);
	note(second);
	note(third);
}

static void expect_steps(const struct end *end, const struct vector_record *record)
{
	size_t found = 0;

	for (const struct vector_field *f = record->fields; f < record->fields + record->count;
	     f++) {
		if (strncmp(f->name, "step", 4) != 0 || strstr(f->name, "_sealed"))
			continue;
		if (!memmem(end->values, end->value_count * KEY_LEN, f->value.data, f->value.len))
			fail_msg("%s never came up", f->name);
		found++;
	}
	assert_true(found >= 14);
}

static void script(const struct end *end, const struct vector_record *record, const char *name)
{
	const struct bytes value = vector_get(record, name);

	rig_script(end->rig, value.data, value.len);
}

static enum wg_verdict pass(const struct end *from, struct end *to)
{
	const struct record *sent = rig_last_sent(from->rig);

	running = to;
	return rig_receive(to->rig, &to->other->path, sent->data, sent->len);
}

static const void *expect_message(const struct end *end, const struct vector_record *record)
{
	const struct record *sent = rig_last_sent(end->rig);

	vector_expect(record, "message", sent->data, sent->len);
	return sent->data;
}

#define EXPECT(record, name, object) vector_expect(record, name, &(object), sizeof(object))

static void set_up(struct end *end, struct rng *rng, const struct vector_record *keys,
		   const char *ours, const char *theirs)
{
	end->rig = rig_new(rng);
	end->other = &end->rig->remotes[0];
	rig_set_identity(end->rig, vector_get(keys, ours).data);
	remote_replace(end->other, model_party(vector_get(keys, theirs).data));
	vector_copy(&end->other->psk, KEY_LEN, keys, "psk");
	rig_route(end->other, "0.0.0.0/0");
	rig_route(end->other, "::/0");
}

static void expect_keys(const struct vector_record *keys)
{
	EXPECT(keys, "initiator_public", *wg_device_public(initiator.rig->device));
	EXPECT(keys, "responder_public", *wg_device_public(responder.rig->device));
	EXPECT(keys, "initiator_mac1_key", initiator.rig->device->cookies.mac1_key);
	EXPECT(keys, "responder_mac1_key", responder.rig->device->cookies.mac1_key);
	EXPECT(keys, "responder_cookie_key", responder.rig->device->cookies.reply_key);
}

static void initiate(const struct vector_record *record)
{
	struct rig *rig = initiator.rig;

	rig_jump(rig, SECONDS(5));
	rig->now.wall.tv_sec = (time_t)vector_number(record, "unix_seconds");
	rig->now.wall.tv_nsec = (long)vector_number(record, "nanoseconds");
	script(&initiator, record, "sender");
	script(&initiator, record, "ephemeral_private");
	running = &initiator;
	wg_peer_initiate_now(initiator.other->peer, &rig->now);

	const struct wg_initiation *message = expect_message(&initiator, record);
	const struct noise_timestamp timestamp = noise_timestamp(&rig->now.wall);

	EXPECT(record, "timestamp", timestamp);
	EXPECT(record, "ephemeral_public", message->ephemeral);
	EXPECT(record, "step4_sealed", message->sealed_static);
	EXPECT(record, "step6_sealed", message->sealed_timestamp);
	EXPECT(record, "mac1", message->macs.mac1);
	EXPECT(record, "mac2", message->macs.mac2);
	expect_steps(&initiator, record);
}

static void challenge(const struct vector_record *record)
{
	struct endpoint *source = &responder.other->path.remote;

	vector_copy(source->addr.bytes, 4, record, "source_address");
	source->port = (uint16_t)vector_number(record, "source_port");
	responder.rig->device->loaded_ns = responder.rig->now.ns;
	script(&responder, record, "secret");
	script(&responder, record, "nonce");
	assert_int_equal(pass(&initiator, &responder), WG_DROP_COOKIE_NEEDED);
	expect_message(&responder, record);
	assert_int_equal(pass(&responder, &initiator), WG_OK);
	EXPECT(record, "cookie", initiator.other->peer->cookies.cookie);
}

/* The responder is still under load, so it checks mac2. */
static void respond(const struct vector_record *record, const struct vector_record *initiation)
{
	script(&responder, record, "sender");
	script(&responder, record, "ephemeral_private");
	assert_int_equal(pass(&initiator, &responder), WG_OK);

	const struct wg_response *message = expect_message(&responder, record);
	const struct noise_keys *keys = &responder.other->peer->slots.at[WG_SLOT_NEXT]->keys;

	EXPECT(initiation, "timestamp", responder.other->peer->greatest_timestamp);
	EXPECT(record, "receiver", message->receiver);
	EXPECT(record, "ephemeral_public", message->ephemeral);
	EXPECT(record, "step11_sealed", message->sealed_empty);
	EXPECT(record, "mac1", message->macs.mac1);
	EXPECT(record, "mac2", message->macs.mac2);
	EXPECT(record, "key_initiator_to_responder", keys->receive);
	EXPECT(record, "key_responder_to_initiator", keys->send);
	expect_steps(&responder, initiation);
	expect_steps(&responder, record);

	assert_int_equal(pass(&responder, &initiator), WG_OK);
	expect_steps(&initiator, record);
}

static void transport(const struct vector_record *record)
{
	bool from_responder = vector_number(record, "from_responder");
	struct end *from = from_responder ? &responder : &initiator;
	struct end *to = from_responder ? &initiator : &responder;
	const struct records *delivered = &to->rig->delivered;
	const struct bytes packet = vector_get(record, "packet");

	rig_clear(to->rig);
	from->other->peer->slots.at[WG_SLOT_CURRENT]->send_counter =
		vector_number(record, "counter");
	if (packet.len)
		assert_int_equal(rig_send(from->rig, packet.data, packet.len), WG_OK);
	else
		wg_send_keepalive(from->other->peer, &from->rig->now);
	expect_message(from, record);
	assert_int_equal(pass(from, to), WG_OK);
	assert_int_equal(delivered->count, packet.len != 0);
	if (packet.len)
		vector_expect(record, "packet", delivered->at[0].data, delivered->at[0].len);
}

static void both_ends_reproduce_the_transcript(void **state)
{
	struct vector_file file = vector_file_read("vectors/wireguard/transcript.txt");
	const struct vector_record *records = file.records;
	struct seeded seeded;

	(void)state;
	assert_int_equal(file.count, RECORD_COUNT);
	seeded_init(&seeded, 1);
	set_up(&initiator, &seeded.rng, &records[KEYS], "initiator_private", "responder_private");
	set_up(&responder, &seeded.rng, &records[KEYS], "responder_private", "initiator_private");
	expect_keys(&records[KEYS]);
	initiate(&records[FIRST_INITIATION]);
	challenge(&records[COOKIE_REPLY]);
	initiate(&records[SECOND_INITIATION]);
	respond(&records[RESPONSE], &records[SECOND_INITIATION]);
	for (size_t i = FIRST_TRANSPORT; i < RECORD_COUNT; i++)
		transport(&records[i]);
	rig_free(initiator.rig);
	rig_free(responder.rig);
	vector_file_free(&file);
}

static void expect_sent(size_t index, const struct vector_record *record, const char *name)
{
	const struct record *sent = &initiator.rig->sent.at[index];

	vector_expect(record, name, sent->data, sent->len);
}

static void script_hybrid(const struct vector_record *record, uint8_t seed[64])
{
	vector_copy(seed, 32, record, "kem_d");
	vector_copy(seed + 32, 32, record, "kem_z");
	rig_script(initiator.rig, seed, 64);
	script(&initiator, record, "sender");
	script(&initiator, record, "ephemeral_private");
}

static void Y2_both_ends_reproduce_the_hybrid_transcript(void **state)
{
	struct vector_file file = vector_file_read("vectors/hybrid/transcript.txt");
	const struct vector_record *keys = file.records, *hybrid = keys + 1, *twin = keys + 2,
				   *parts = keys + 3, *response = keys + 4;
	const struct timespec wall = {1700000000, 0x07000000};
	struct seeded seeded;
	uint8_t seed[64];

	(void)state;
	running = NULL;
	initiator.value_count = 0;
	rig_kind = WG_HYBRID;
	seeded_init(&seeded, 1);
	set_up(&initiator, &seeded.rng, keys, "initiator_private", "responder_private");
	set_up(&responder, &seeded.rng, keys, "responder_private", "initiator_private");

	struct rig *rig = initiator.rig;

	rig->shows_twins = true;
	rig->now.wall = wall;
	script_hybrid(hybrid, seed);
	script(&initiator, twin, "sender");
	script(&initiator, twin, "ephemeral_private");
	wg_peer_initiate_now(initiator.other->peer, &rig->now);
	expect_sent(0, hybrid, "message");
	expect_sent(1, twin, "message");

	wg_lifetime_end_all_pending(initiator.other->peer);
	rig->now.ns += SECONDS(1);
	*wg_device_stamps(rig->device) = (struct stamps){0}; /* The timestamp is to be the same. */
	script_hybrid(hybrid, seed);
	wg_initiator_send_parts(initiator.other->peer, &rig->now);
	expect_sent(2, parts, "part0");
	expect_sent(3, parts, "part1");

	script(&responder, response, "sender");
	script(&responder, response, "ephemeral_private");
	script(&responder, response, "kem_m");
	for (size_t i = 2; i < 4; i++)
		assert_int_equal(rig_receive(responder.rig, &responder.other->path,
					     rig->sent.at[i].data, rig->sent.at[i].len),
				 WG_OK);
	expect_message(&responder, response);
	assert_int_equal(pass(&responder, &initiator), WG_OK);
	EXPECT(response, "k1", initiator.other->peer->slots.at[WG_SLOT_CURRENT]->keys.send);
	EXPECT(response, "k2", responder.other->peer->slots.at[WG_SLOT_NEXT]->keys.send);
	rig_free(initiator.rig);
	rig_free(responder.rig);
	vector_file_free(&file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_ends_reproduce_the_transcript),
		cmocka_unit_test(Y2_both_ends_reproduce_the_hybrid_transcript),
	};

	test_data_require();
	if (!crypto_init())
		return EXIT_FAILURE;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
