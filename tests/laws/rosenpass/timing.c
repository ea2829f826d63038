/* The laws of order and time, between two servers on a virtual clock. R7, R10, R11 and R13 need
 * whole nodes, and are in tests/sim. */
#include "rosenpass/state.h"
#include "tests/laws/rosenpass/common.h"

LAW(R4, only_a_higher_biscuit_number_goes_live, 10)
{
	struct couple c;
	struct rp_frame confs[5];
	struct sym_key keys[ARRAY_LEN(confs)];
	size_t made = 0, floor = 0, live = SIZE_MAX; /* Indices are in the order of the numbers. */

	couple_init(&c, draw_profile(), draw_rng());
	for (int step = 0; step < 30; step++) {
		if (made == 0 || (made < ARRAY_LEN(confs) && law_below(3) == 0)) {
			confs[made] = party_confirm(&c.alice, &c.bob);
			keys[made++] = c.alice.key;
		} else if (law_below(10) == 0) {
			rp_peer_detach(c.bob.peer);
			LAW_CHECK(party_take(&c.bob, &confs[made - 1]) == RP_DROP_UNKNOWN_PEER);
			rp_peer_attach(c.bob.peer, c.bob.server, &c.bob.setup.psk);
			floor = made;
			live = SIZE_MAX;
		}

		size_t which = law_below(made);
		size_t keys_before = c.bob.events[RP_EVENT_KEY];
		bool fresh = which >= floor;

		LAW_CHECK(party_take(&c.bob, &confs[which]) ==
			  (fresh || which == live ? RP_OK : RP_DROP_OLD_BISCUIT));
		LAW_CHECK(c.bob.events[RP_EVENT_KEY] == keys_before + fresh);
		if (fresh) {
			LAW_CHECK(same_key(c.bob.key, keys[which]));
			live = which;
			floor = which + 1;
		}
	}
	couple_fini(&c);
}

LAW(R5, a_repeated_init_conf_is_only_acknowledged, 10)
{
	struct couple c;

	couple_init(&c, draw_profile(), draw_rng());

	const struct rp_frame conf = party_confirm(&c.alice, &c.bob);
	const struct rp_frame first = party_answer(&c.bob, &conf);
	const uint64_t due_ns = rp_peer_report(c.bob.peer)->rekey_due_ns;

	party_wait(&c.bob, law_bool() ? SECONDS(180) - 1 : law_below(SECONDS(180)));
	party_greet(&c.bob);

	const struct rp_frame again = party_answer(&c.bob, &conf);

	LAW_CHECK(same_frame(&first, &again) && c.bob.events[RP_EVENT_KEY] == 1);
	LAW_CHECK(rp_peer_report(c.bob.peer)->rekey_due_ns == due_ns);
	LAW_CHECK(rp_peer_report(c.bob.peer)->phase == RP_GREETING);

	/* An acknowledgement says that we hold the key, so there is none once that has expired. */
	c.bob.now.ns = SECONDS(180);
	LAW_CHECK(party_take(&c.bob, &conf) == RP_DROP_OLD_BISCUIT);
	couple_fini(&c);
}

static uint64_t draw_around(uint64_t limit_ns)
{
	return law_bool() ? limit_ns - law_below(2) : law_below(2 * limit_ns);
}

static unsigned slot_of(const struct rp_frame *conf)
{
	return conf->bytes[12] >> 7;
}

LAW(R6, a_biscuit_key_seals_for_300_s_and_opens_for_600_s, 30)
{
	struct couple c;
	const uint64_t second_ns = draw_around(SECONDS(300));
	const uint64_t opened_ns = draw_around(SECONDS(600));
	const bool rotated = second_ns >= SECONDS(300);

	couple_init(&c, RP_V02_188, draw_rng());

	const struct rp_frame first = party_confirm(&c.alice, &c.bob);

	party_wait(&c.bob, second_ns);

	const struct rp_frame second = party_confirm(&c.alice, &c.bob);
	const uint64_t erased_ns = (rotated ? second_ns : 0) + SECONDS(600);

	LAW_CHECK((slot_of(&first) != slot_of(&second)) == rotated);
	c.bob.now.ns = MAX(second_ns, opened_ns); /* With no tick: a late timer adds no life. */
	LAW_CHECK((party_take(&c.bob, &first) == RP_OK) == (c.bob.now.ns < SECONDS(600)));
	LAW_CHECK((party_take(&c.bob, &second) == RP_OK) == (c.bob.now.ns < erased_ns));

	party_wait(&c.bob, MAX(c.bob.now.ns, erased_ns));
	LAW_CHECK(
		secret_is_zero(c.bob.server->biscuits.slots, sizeof(c.bob.server->biscuits.slots)));
	couple_fini(&c);
}

LAW(R8, one_exchange_at_most_and_responding_cancels_it, 12)
{
	struct couple c;

	couple_init(&c, draw_profile(), draw_rng());

	const struct rp_frame replaced = party_greet(&c.alice);
	const struct rp_frame hello = party_greet(&c.alice);
	struct rp_frame pending = party_answer(&c.bob, &replaced);
	const bool confirming = law_bool();

	LAW_CHECK(party_take(&c.alice, &pending) == RP_DROP_UNKNOWN_SESSION);
	pending = party_answer(&c.bob, &hello);
	if (confirming) {
		pending = party_answer(&c.alice, &pending);
		pending = party_answer(&c.bob, &pending);
	}
	party_exchange(&c.bob, &c.alice);

	const size_t sent = c.alice.sent;

	LAW_CHECK(rp_peer_report(c.alice.peer)->phase == RP_IDLE);
	/* An exchange that was cancelled this late may have crossed, and is soon followed up. */
	LAW_CHECK((rp_peer_report(c.alice.peer)->rekey_due_ns < SECONDS(2)) == confirming);
	LAW_CHECK(party_take(&c.alice, &pending) == RP_DROP_UNKNOWN_SESSION);
	party_wait(&c.alice, SECONDS(200));
	LAW_CHECK(c.alice.sent == sent && c.alice.events[RP_EVENT_ABANDONED] == 0);
	LAW_CHECK(same_key(c.alice.key, c.bob.key));
	couple_fini(&c);
}

LAW(R11, after_crossing_the_two_ends_wait_a_second_apart, 10)
{
	struct couple c;

	couple_init(&c, draw_profile(), draw_rng());

	const struct rp_frame from_alice = party_confirm(&c.alice, &c.bob);
	const struct rp_frame from_bob = party_confirm(&c.bob, &c.alice);

	party_answer(&c.bob, &from_alice);
	party_answer(&c.alice, &from_bob);

	const uint64_t alice_ns = rp_peer_report(c.alice.peer)->rekey_due_ns;
	const uint64_t bob_ns = rp_peer_report(c.bob.peer)->rekey_due_ns;

	LAW_CHECK(!same_key(c.alice.key, c.bob.key));
	LAW_CHECK(MIN(alice_ns, bob_ns) + SECONDS(1) <= MAX(alice_ns, bob_ns));
	LAW_CHECK(MAX(alice_ns, bob_ns) < SECONDS(2));
	couple_fini(&c);
}

/* Follows the resends of @party's last message until it gives up. Returns how many there were. */
static size_t follow_resends(struct party *party)
{
	const struct rp_frame first = party->last;
	uint64_t full_ns = 500 * NS_PER_MS;

	for (size_t count = 0;; count++, full_ns = MIN(2 * full_ns, SECONDS(10))) {
		const uint64_t last_ns = party->now.ns;
		const size_t sent = party->sent;

		party_wait(party, rp_server_deadline_ns(party->server));
		LAW_CHECK(party->now.ns - last_ns < full_ns);
		if (party->sent == sent)
			return count;
		LAW_CHECK(party->now.ns - last_ns >= full_ns / 2);
		LAW_CHECK(party->sent == sent + 1 && same_frame(&party->last, &first));
	}
}

LAW(R9, only_the_initiator_resends_and_it_backs_off, 20)
{
	struct couple c;

	couple_init(&c, draw_profile(), draw_rng());

	const struct rp_frame hello = party_greet(&c.alice);
	const struct rp_frame resp = party_answer(&c.bob, &hello);

	if (law_bool()) {
		party_answer(&c.alice, &resp);
		LAW_CHECK(follow_resends(&c.alice) == 3); /* Hand-over rule 5. */
	} else if (law_bool()) {
		follow_resends(&c.alice);
		LAW_CHECK(c.alice.now.ns == SECONDS(180));
	} else {
		c.alice.now.ns = SECONDS(180); /* With no tick: a late timer adds no life. */
		LAW_CHECK(party_take(&c.alice, &resp) == RP_DROP_UNKNOWN_SESSION);
		rp_server_tick(c.alice.server, &c.alice.now);
	}
	LAW_CHECK(c.alice.events[RP_EVENT_ABANDONED] == 1);
	LAW_CHECK(rp_server_deadline_ns(c.alice.server) == TIME_NEVER);
	party_wait(&c.bob, SECONDS(1000));
	LAW_CHECK(c.bob.sent == 1);
	couple_fini(&c);
}

LAW(R14, a_cookie_reply_is_obeyed_at_once, 12)
{
	struct couple c;

	couple_init(&c, draw_profile(), draw_rng());

	const struct model responder = model_facing(&c.alice);
	const struct rp_frame hello = party_greet(&c.alice);
	struct rp_frame stamped;
	struct rp_frame reply = model_cookie_reply(&responder, &hello, &stamped);
	struct rp_frame forged = reply;

	flip_bit(forged.bytes + 4, law_below(8 * 60));
	LAW_CHECK(party_take(&c.alice, &forged) != RP_OK && c.alice.sent == 1);
	party_answer(&c.alice, &reply);
	LAW_CHECK(same_frame(&c.alice.last, &stamped));

	/* A second value waits for the timed resend. */
	reply = model_cookie_reply(&responder, &hello, &stamped);
	LAW_CHECK(party_take(&c.alice, &reply) == RP_OK && c.alice.sent == 2);
	party_wait(&c.alice, rp_server_deadline_ns(c.alice.server));
	LAW_CHECK(same_frame(&c.alice.last, &stamped));
	couple_fini(&c);
}

/* Fills the strangers' queue far enough to count as load. */
static void load(struct party *party)
{
	struct rp_frame junk = {{RP_INIT_HELLO}, 1092};

	party_sign(&junk, party, RP_V02_188);
	for (uint32_t i = 0; i < RP_INBOX_LOADED; i++)
		LAW_CHECK(party_post(party, &junk, party_path(1000 + i)) == RP_OK);
}

static struct rp_frame get_cookie(struct couple *c, const struct rp_frame *hello, struct path from)
{
	const struct model initiator = model_facing(&c->bob);

	LAW_CHECK(party_post(&c->bob, hello, from) == RP_DROP_NEEDS_COOKIE);
	LAW_CHECK(endpoint_equal(&c->bob.last_to, &from.remote) && c->bob.last.len == hello->len);
	return model_obey_cookie(&initiator, hello, &c->bob.last);
}

LAW(R14, a_cookie_is_for_one_address_and_its_secret_changes_every_120_s, 20)
{
	struct couple c;
	const struct path from = party_path(7);
	struct path elsewhere = party_path(7 + law_bool());
	const uint64_t asked_ns = draw_around(SECONDS(120));
	const uint64_t used_ns = draw_around(SECONDS(240));

	elsewhere.remote.port += endpoint_equal(&from.remote, &elsewhere.remote);
	couple_init(&c, (enum rp_profile)(RP_V03_188 + law_below(3)), draw_rng());
	load(&c.bob);

	const struct rp_frame hello = party_greet(&c.alice);
	const struct rp_frame first = get_cookie(&c, &hello, from);

	LAW_CHECK(party_post(&c.bob, &first, elsewhere) == RP_DROP_NEEDS_COOKIE);
	c.bob.now.ns = asked_ns;

	const struct rp_frame second = get_cookie(&c, &hello, from);

	LAW_CHECK(same_frame(&first, &second) == (asked_ns < SECONDS(120)));
	LAW_CHECK(party_post(&c.bob, &second, from) == RP_OK);
	c.bob.now.ns = MAX(asked_ns, used_ns);
	LAW_CHECK((party_post(&c.bob, &first, from) == RP_OK) == (c.bob.now.ns < SECONDS(240)));
	couple_fini(&c);
}
