/* What strangers can and cannot make a responder do. */
#include "rosenpass/state.h"
#include "tests/unit/rosenpass/fixture.h"

#include <string.h>

#define STRANGER(n) party_path(1000 + (uint32_t)(n))

/* A good mac on nonsense. */
static struct rp_frame forge(const struct party *receiver, enum rp_profile profile)
{
	struct rp_frame frame = {{RP_INIT_HELLO}, profile == RP_V02_188 ? 1092 : 1060};

	party_sign(&frame, receiver, profile);
	return frame;
}

static void fill_the_queue(struct party *party)
{
	const struct rp_frame junk = forge(party, RP_V02_188);

	for (size_t i = 0; i < RP_INBOX_QUEUE_MAX; i++)
		assert_int_equal(party_post(party, &junk, STRANGER(i)), RP_OK);
	assert_int_equal(party_post(party, &junk, STRANGER(999)), RP_DROP_QUEUE_FULL);
}

static void run_jobs(struct party *party, size_t count)
{
	while (count--) {
		struct rp_job *job = rp_job_take(party->server, &party->now);

		assert_non_null(job);
		rp_job_run(job, party->setup.rng);
		rp_job_finish(party->server, job, &party->now);
	}
}

static void assert_last_sent(const struct party *party, enum rp_type type, struct path to)
{
	assert_int_equal(party->last.bytes[0], type);
	assert_true(endpoint_equal(&party->last_to, &to.remote));
}

static void the_order_is_ours_then_known_endpoints_then_cookies_then_strangers(void **state)
{
	struct couple *c = *state;
	struct rng *rng = c->bob.setup.rng;

	couple_fini(c);
	couple_init(c, RP_V02_156, rng);
	fill_the_queue(&c->bob);

	const struct rp_frame known = party_greet(&c->alice);
	const struct rp_frame unproven = party_greet(&c->alice);

	assert_int_equal(party_post(&c->bob, &unproven, STRANGER(500)), RP_DROP_NEEDS_COOKIE);

	const struct rp_frame proven = party_answer(&c->alice, &c->bob.last);

	assert_int_equal(party_post(&c->bob, &proven, STRANGER(500)), RP_OK);
	assert_int_equal(party_post(&c->bob, &known, c->bob.setup.path), RP_OK);
	rp_peer_begin(c->bob.peer, RP_PERSIST, &c->bob.now);

	run_jobs(&c->bob, 1);
	assert_last_sent(&c->bob, RP_INIT_HELLO, c->bob.setup.path);
	run_jobs(&c->bob, 2);
	assert_last_sent(&c->bob, RP_RESP_HELLO, c->bob.setup.path);
	run_jobs(&c->bob, 2);
	assert_last_sent(&c->bob, RP_RESP_HELLO, STRANGER(500));
}

static void a_known_endpoint_has_one_place_and_a_rate(void **state)
{
	struct party *bob = &((struct couple *)*state)->bob;
	const struct rp_frame junk = forge(bob, RP_V02_188);

	fill_the_queue(bob);
	for (size_t i = 0; i < RP_SOURCE_BURST; i++) {
		assert_int_equal(party_post(bob, &junk, bob->setup.path), RP_OK);
		assert_int_equal(party_post(bob, &junk, bob->setup.path), RP_DROP_QUEUE_FULL);
		run_jobs(bob, 1);
	}
	bob->now.ns += RP_SOURCE_GAP_NS - 1;
	assert_int_equal(party_post(bob, &junk, bob->setup.path), RP_DROP_QUEUE_FULL);
	bob->now.ns++;
	assert_int_equal(party_post(bob, &junk, bob->setup.path), RP_OK);
}

static void the_source_of_the_last_exchange_is_known(void **state)
{
	struct couple *c = *state;
	const struct rp_frame conf = party_confirm(&c->alice, &c->bob);
	const struct rp_frame hello = party_greet(&c->alice);

	fill_the_queue(&c->bob);
	assert_int_equal(party_post(&c->bob, &hello, STRANGER(500)), RP_DROP_QUEUE_FULL);
	assert_int_equal(party_post(&c->bob, &conf, STRANGER(500)), RP_OK);
	assert_last_sent(&c->bob, RP_EMPTY_DATA, STRANGER(500));
	assert_int_equal(party_post(&c->bob, &hello, STRANGER(500)), RP_OK);
}

static void a_source_is_an_ipv4_address_or_an_ipv6_network(void **state)
{
	struct party *bob = &((struct couple *)*state)->bob;
	const struct rp_frame junk = forge(bob, RP_V02_188);
	struct path v4 = STRANGER(0),
		    v6 = {.remote = {.addr = {AF_INET6, {0x20, 0x01, 0x0d, 0xb8}}, .port = 1}};

	for (size_t i = 0; i <= RP_SOURCE_BURST; i++) {
		enum rp_verdict expected = i < RP_SOURCE_BURST ? RP_OK : RP_DROP_RATE_LIMITED;

		v4.remote.port++;
		v6.remote.addr.bytes[8]++;
		assert_int_equal(party_post(bob, &junk, v4), expected);
		assert_int_equal(party_post(bob, &junk, v6), expected);
	}
	v6.remote.addr.bytes[7]++;
	assert_int_equal(party_post(bob, &junk, v6), RP_OK);
}

static void strangers_get_a_tenth_of_the_workers_time(void **state)
{
	struct party *bob = &((struct couple *)*state)->bob;
	const struct rp_frame junk = forge(bob, RP_V02_188);

	bob->job_ns = MS(4);
	for (size_t i = 0; bob->now.ns < SECONDS(10); i++) {
		party_post(bob, &junk, STRANGER(i));
		party_wait(bob, bob->now.ns + MS(1));
	}
	/* Ten seconds, and the one that they may run ahead. */
	assert_in_range(bob->jobs * bob->job_ns, MS(1050), MS(1110));
}

static void exchanges_that_complete_are_not_limited(void **state)
{
	struct couple *c = *state;

	c->bob.job_ns = MS(4);
	for (size_t i = 0; i < 6 * RP_SOURCE_BURST; i++) {
		/* First from ever new ports, and then from one that has become known. */
		if (i < 3 * RP_SOURCE_BURST)
			c->bob.setup.path.remote.port++;
		party_exchange(&c->alice, &c->bob);
	}
	assert_int_equal(c->bob.events[RP_EVENT_KEY], 6 * RP_SOURCE_BURST);
}

static void a_repeat_is_answered_from_the_cache_for_five_seconds(void **state)
{
	struct couple *c = *state;
	const struct rp_frame hello = party_greet(&c->alice);

	assert_int_equal(party_post(&c->bob, &hello, STRANGER(0)), RP_OK); /* Waits as a twin. */
	assert_int_equal(party_take(&c->bob, &hello), RP_OK);
	assert_int_equal(c->bob.sent, 2);

	const struct rp_frame first = c->bob.last;

	c->bob.now.ns = RP_ANSWER_LIFETIME_NS - 1;
	for (size_t i = 0; i < RP_SOURCE_BURST; i++)
		assert_int_equal(party_post(&c->bob, &hello, STRANGER(i)), RP_OK);
	assert_int_equal(party_post(&c->bob, &hello, STRANGER(99)), RP_DROP_RATE_LIMITED);
	party_answer(&c->bob, &hello); /* The known endpoint is not crowded out. */
	assert_memory_equal(c->bob.last.bytes, first.bytes, first.len);
	assert_int_equal(c->bob.jobs, 2);

	c->bob.now.ns++;
	party_answer(&c->bob, &hello);
	assert_memory_not_equal(c->bob.last.bytes, first.bytes, first.len);
}

static void answers_from_the_cache_count_against_their_source(void **state)
{
	struct couple *c = *state;
	struct rp_frame hellos[3];
	size_t answered = 0;

	for (size_t i = 0; i < ARRAY_LEN(hellos); i++) {
		hellos[i] = party_greet(&c->alice);
		party_answer(&c->bob, &hellos[i]);
	}
	for (size_t i = 0; i < ARRAY_LEN(hellos) * RP_SOURCE_BURST; i++)
		answered +=
			party_post(&c->bob, &hellos[i % ARRAY_LEN(hellos)], STRANGER(0)) == RP_OK;
	assert_int_equal(answered, RP_SOURCE_BURST);
}

static void G3_a_cached_answer_is_wiped_when_it_expires(void **state)
{
	struct couple *c = *state;
	const struct rp_frame hello = party_greet(&c->alice), resp = party_answer(&c->bob, &hello);
	const struct rp_answers *cache = &c->bob.server->answers;

	party_wait(&c->bob, RP_ANSWER_LIFETIME_NS - 1);
	assert_non_null(memmem(cache, sizeof(*cache), resp.bytes, resp.len));
	party_wait(&c->bob, RP_ANSWER_LIFETIME_NS);
	assert_null(memmem(cache, sizeof(*cache), resp.bytes, resp.len));
}

static void cookies_are_asked_for_only_under_load_and_at_a_bounded_rate(void **state)
{
	struct party *bob = &((struct couple *)*state)->bob;
	const struct rp_frame junk = forge(bob, RP_V03_156), old = forge(bob, RP_V02_188);

	for (size_t i = 0; i < RP_INBOX_LOADED; i++)
		assert_int_equal(party_post(bob, &junk, STRANGER(i)), RP_OK);
	assert_int_equal(party_post(bob, &old, STRANGER(0)), RP_OK);
	assert_int_equal(party_post(bob, &junk, bob->setup.path), RP_OK);
	assert_int_equal(bob->sent, 0);
	for (size_t i = 0; i < 1000; i++)
		assert_int_equal(party_post(bob, &junk, STRANGER(i)),
				 i < 256 ? RP_DROP_NEEDS_COOKIE : RP_DROP_RATE_LIMITED);
	assert_int_equal(bob->sent, 256);

	party_work(bob);
	bob->now.ns = SECONDS(1) - 1;
	assert_int_equal(party_post(bob, &junk, STRANGER(0)), RP_DROP_NEEDS_COOKIE);
	bob->now.ns++;
	assert_int_equal(party_post(bob, &junk, STRANGER(0)), RP_OK);
}

static void R14_a_caller_in_the_default_profile_passes_a_full_queue_by_cookie(void **state)
{
	struct couple c;

	couple_init(&c, RP_V02_188, ((struct couple *)*state)->bob.setup.rng);
	fill_the_queue(&c.bob);

	const struct rp_frame hello = party_greet(&c.alice);

	assert_int_equal(party_post(&c.bob, &hello, STRANGER(500)), RP_DROP_QUEUE_FULL);
	assert_int_equal(party_take(&c.alice, &c.bob.last), RP_OK);
	assert_int_equal(party_post(&c.bob, &c.alice.last, STRANGER(500)), RP_OK);
	party_work(&c.bob);
	assert_int_equal(c.bob.last.bytes[0], RP_RESP_HELLO);
	couple_fini(&c);
}

static void forged_resp_hellos_from_elsewhere_do_not_stop_an_exchange(void **state)
{
	struct couple *c = *state;
	const struct rp_frame hello = party_greet(&c->alice);
	const struct rp_frame resp = party_answer(&c->bob, &hello);
	struct rp_frame forged = resp;

	forged.bytes[100] ^= 1;
	party_sign(&forged, &c->alice, RP_V02_188);
	assert_int_equal(party_post(&c->alice, &forged, STRANGER(0)), RP_OK);
	assert_int_equal(party_post(&c->alice, &forged, STRANGER(0)), RP_DROP_QUEUE_FULL);
	for (size_t i = 0; i < 100; i++) {
		party_post(&c->alice, &forged, STRANGER(i));
		party_work(&c->alice);
	}
	assert_int_equal(c->alice.jobs, 1 + 4);
	party_answer(&c->alice, &resp);
	assert_int_equal(c->alice.events[RP_EVENT_KEY], 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COUPLE_TEST(the_order_is_ours_then_known_endpoints_then_cookies_then_strangers),
		COUPLE_TEST(a_known_endpoint_has_one_place_and_a_rate),
		COUPLE_TEST(the_source_of_the_last_exchange_is_known),
		COUPLE_TEST(a_source_is_an_ipv4_address_or_an_ipv6_network),
		COUPLE_TEST(strangers_get_a_tenth_of_the_workers_time),
		COUPLE_TEST(exchanges_that_complete_are_not_limited),
		COUPLE_TEST(a_repeat_is_answered_from_the_cache_for_five_seconds),
		COUPLE_TEST(answers_from_the_cache_count_against_their_source),
		COUPLE_TEST(G3_a_cached_answer_is_wiped_when_it_expires),
		COUPLE_TEST(cookies_are_asked_for_only_under_load_and_at_a_bounded_rate),
		COUPLE_TEST(R14_a_caller_in_the_default_profile_passes_a_full_queue_by_cookie),
		COUPLE_TEST(forged_resp_hellos_from_elsewhere_do_not_stop_an_exchange),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
