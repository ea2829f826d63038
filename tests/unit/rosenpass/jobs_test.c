/* What becomes of a job when the server changes while the worker has it. */
#include "tests/unit/rosenpass/fixture.h"

#include <string.h>

static struct rp_job *take(struct party *party)
{
	struct rp_job *job = rp_job_take(party->server, &party->now);

	assert_non_null(job);
	assert_null(rp_job_take(party->server, &party->now));
	return job;
}

static void finish(struct party *party, struct rp_job *job)
{
	rp_job_run(job, party->setup.rng);
	rp_job_finish(party->server, job, &party->now);
}

static void reattach(struct party *party)
{
	rp_peer_detach(party->peer);
	rp_peer_attach(party->peer, party->server, &party->setup.psk);
	rp_peer_set_path(party->peer, &party->setup.path);
}

static void a_job_may_outlive_its_peer_and_our_identity(void **state)
{
	struct party *alice = &((struct couple *)*state)->alice;

	rp_peer_begin(alice->peer, RP_PERSIST, &alice->now);

	struct rp_job *job = take(alice);

	rp_peer_free(alice->peer);
	alice->peer = NULL;
	rp_server_set_identity(alice->server, NULL);
	finish(alice, job);
	assert_null(rp_job_take(alice->server, &alice->now));
	assert_int_equal(alice->sent, 0);
}

static void a_cancelled_exchange_gives_no_key_from_its_job(void **state)
{
	struct couple *c = *state;
	const struct rp_frame hello = party_greet(&c->alice);
	const struct rp_frame resp = party_answer(&c->bob, &hello);

	assert_int_equal(party_post(&c->alice, &resp, c->alice.setup.path), RP_OK);

	struct rp_job *job = take(&c->alice);

	rp_peer_cancel(c->alice.peer);
	finish(&c->alice, job);
	assert_int_equal(c->alice.events[RP_EVENT_KEY], 0);
	assert_int_equal(c->alice.sent, 1);
}

static void a_resp_hello_that_comes_twice_gives_one_key(void **state)
{
	struct couple *c = *state;
	const struct rp_frame hello = party_greet(&c->alice);
	const struct rp_frame resp = party_answer(&c->bob, &hello);

	assert_int_equal(party_post(&c->alice, &resp, c->alice.setup.path), RP_OK);

	struct rp_job *job = take(&c->alice);

	assert_int_equal(party_post(&c->alice, &resp, c->alice.setup.path), RP_OK);
	finish(&c->alice, job);
	assert_null(rp_job_take(c->alice.server, &c->alice.now));
	assert_int_equal(party_take(&c->alice, &resp), RP_DROP_UNKNOWN_SESSION);
	assert_int_equal(c->alice.events[RP_EVENT_KEY], 1);
}

/* Otherwise it would issue a biscuit that is good now, for a psk that is not. */
static void revoking_a_peer_voids_an_answer_at_every_stage(void **state)
{
	struct couple *c = *state;
	struct party *bob = &c->bob;
	const struct rp_frame hello = party_greet(&c->alice);

	for (int stage = 0; stage < 3; stage++) {
		assert_int_equal(party_post(bob, &hello, bob->setup.path), RP_OK);
		if (stage > 0)
			finish(bob, take(bob));

		struct rp_job *job = stage == 2 ? take(bob) : NULL;

		reattach(bob);
		if (job)
			finish(bob, job);
		party_work(bob);
		assert_int_equal(bob->sent, 0);
	}

	const struct rp_frame cached = party_answer(bob, &hello);

	reattach(bob);
	party_answer(bob, &hello);
	assert_memory_not_equal(bob->last.bytes, cached.bytes, cached.len);
}

static void our_own_exchange_does_not_void_an_answer(void **state)
{
	struct couple *c = *state;
	const struct rp_frame hello = party_greet(&c->alice);

	party_greet(&c->bob);
	assert_int_equal(party_post(&c->bob, &hello, c->bob.setup.path), RP_OK);
	finish(&c->bob, take(&c->bob));
	rp_peer_cancel(c->bob.peer);
	party_work(&c->bob);
	assert_int_equal(c->bob.last.bytes[0], RP_RESP_HELLO);
}

static void keep_bytes(const struct mceliece_public *bytes)
{
	(void)bytes;
}

static void an_exchange_waits_for_keys_that_are_not_hashed(void **state)
{
	struct couple *c = *state;
	struct party *alice = &c->alice;
	const struct key_pair *pair = alice->setup.ours;
	struct rp_key *ours = rp_key_new(&pair->public, keep_bytes);
	struct rp_key *theirs = rp_key_new(&alice->setup.theirs->public, keep_bytes);
	struct rp_identity *identity = rp_identity_new(ours, &pair->secret);
	const struct rp_frame hello = party_greet(&c->bob);

	assert_true(rp_identity_equal(identity, rp_server_identity(alice->server)));
	rp_peer_free(alice->peer);
	rp_server_set_identity(alice->server, NULL);
	assert_int_equal(party_take(alice, &hello), RP_DROP_NO_IDENTITY);
	rp_server_set_identity(alice->server, identity);
	assert_int_equal(party_post(alice, &hello, alice->setup.path), RP_DROP_NO_IDENTITY);

	alice->peer = rp_peer_new(&(struct rp_peer_setup){theirs, RP_V02_188, ""}, alice);
	reattach(alice);
	rp_peer_begin(alice->peer, RP_PERSIST, &alice->now);
	assert_true(secret_is_zero(rp_peer_report(alice->peer)->id, KEY_LEN));
	party_exchange(alice, &c->bob);
	assert_memory_equal(&alice->key, &c->bob.key, KEY_LEN);
	rp_key_unref(ours);
	rp_key_unref(theirs);
}

static void draw_one_sid(struct rng *rng, void *out, size_t len)
{
	static struct seeded seeded;

	(void)rng;
	if (!seeded.rng.fill)
		seeded_init(&seeded, 0);
	rng_fill(&seeded.rng, out, len);
	if (len == RP_SID_LEN)
		memset(out, 0xff, len);
}

static void two_exchanges_never_share_a_session_id(void **state)
{
	struct couple *c = *state;
	static struct rng rng = {draw_one_sid};

	couple_fini(c);
	couple_init(c, RP_V02_188, &rng);

	struct party *alice = &c->alice;
	struct rp_peer *carol =
		rp_peer_new(&(struct rp_peer_setup){key_pair(2)->key, RP_V02_188, ""}, alice);

	rp_peer_attach(carol, alice->server, &alice->setup.psk);
	rp_peer_begin(carol, RP_PERSIST, &alice->now);
	party_work(alice);
	assert_int_equal(alice->sent, 0); /* Carol has no path. */
	assert_memory_equal(party_greet(alice).bytes + RP_HEADER_LEN, "\0\0\0\0", RP_SID_LEN);
	rp_peer_free(carol);
}

static void a_single_init_hello_waits_ten_seconds(void **state)
{
	struct party *alice = &((struct couple *)*state)->alice;

	rp_peer_begin(alice->peer, RP_ONCE, &alice->now);
	party_work(alice);
	party_wait(alice, SECONDS(10) - 1);
	assert_int_equal(rp_peer_report(alice->peer)->phase, RP_GREETING);
	party_wait(alice, SECONDS(10));
	assert_int_equal(alice->events[RP_EVENT_ABANDONED], 1);
	assert_int_equal(alice->sent, 1);
}

static void a_profile_is_read_by_its_name_in_any_case(void **state)
{
	enum rp_profile profile;

	(void)state;
	assert_true(rp_profile_parse(&profile, "V03-156"));
	assert_string_equal(rp_profile_name(profile), "v03-156");
	assert_false(rp_profile_parse(&profile, "v04-188"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COUPLE_TEST(a_job_may_outlive_its_peer_and_our_identity),
		COUPLE_TEST(a_cancelled_exchange_gives_no_key_from_its_job),
		COUPLE_TEST(a_resp_hello_that_comes_twice_gives_one_key),
		COUPLE_TEST(revoking_a_peer_voids_an_answer_at_every_stage),
		COUPLE_TEST(our_own_exchange_does_not_void_an_answer),
		COUPLE_TEST(an_exchange_waits_for_keys_that_are_not_hashed),
		COUPLE_TEST(two_exchanges_never_share_a_session_id),
		COUPLE_TEST(a_single_init_hello_waits_ten_seconds),
		cmocka_unit_test(a_profile_is_read_by_its_name_in_any_case),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
