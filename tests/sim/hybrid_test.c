/* The choice of handshake between whole nodes: laws Y3 to Y7. */
#include "base/number.h"
#include "crypto/blake2s.h"
#include "tests/sim/world.h"

#include <stdlib.h>
#include <string.h>

static void set_files(struct sim *sim, enum hybrid alice, enum hybrid bob, bool rosenpass)
{
	sim->hosts[ALICE].peers[BOB].hybrid = alice;
	sim->hosts[BOB].peers[ALICE].hybrid = bob;
	sim->hosts[ALICE].peers[BOB].rosenpass = sim->hosts[BOB].peers[ALICE].rosenpass = rosenpass;
}

static void assert_hybrid(struct sim *sim, bool is_hybrid)
{
	assert_true(world_carries_traffic(sim));
	assert_int_equal(sim_status(sim, ALICE, BOB).layers[LAYER_ML_KEM], is_hybrid);
	assert_int_equal(sim_status(sim, BOB, ALICE).layers[LAYER_ML_KEM], is_hybrid);
}

/* The search of law Y3. Every datagram ever sent stays in flight, and may arrive at any later step,
 * any number of times or never. A step from STEP_COUNT on delivers one of them. */
enum {
	ALICE_SENDS,
	BOB_SENDS,
	BOB_RESTARTS,
	PATIENCE_ENDS,
	RETRY_IS_DUE,
	STEP_COUNT
};
#define DEPTH_MAX 12

struct search {
	enum hybrid alice, bob;
	size_t depth_max, steps[DEPTH_MAX];
	uint64_t histories, with_session, with_parts;
};

static uint64_t count_drops(const struct sim *sim)
{
	struct node_drop drop;
	uint64_t count = 0;

	for (size_t host = ALICE; host <= BOB; host++)
		for (size_t i = 0; node_drop(sim->hosts[host].node, i, &drop); i++)
			count += drop.count;
	return count;
}

static const struct sim_datagram *in_flight(const struct sim *sim, size_t index)
{
	const struct sim_datagram *datagram = TAILQ_FIRST(&sim->flying);

	for (; datagram && index; index--)
		datagram = TAILQ_NEXT(datagram, link);
	return datagram;
}

/* Returns false for a datagram that is refused, which by law H10 changes nothing. */
static bool take_step(struct sim *sim, size_t step)
{
	const struct sim_datagram *d =
		step >= STEP_COUNT ? in_flight(sim, step - STEP_COUNT) : NULL;
	const uint64_t drops = count_drops(sim);

	if (d)
		sim_inject(sim, &d->from, d->to, d->data, d->len);
	else if (step == BOB_RESTARTS)
		sim_start(sim, BOB);
	else if (step <= BOB_SENDS)
		sim_send(sim, step == BOB_SENDS ? BOB : ALICE, step == BOB_SENDS ? ALICE : BOB);
	sim_advance(sim, step == RETRY_IS_DUE ? MS(5333) : step == PATIENCE_ENDS ? MS(100) : 0);
	TAILQ_FOREACH (d, &sim->flying, link)
		assert_false(d->data[0] == RESPONSE && d->len == 92);
	return step < STEP_COUNT || count_drops(sim) == drops;
}

static struct sim *replay(const struct search *search, size_t depth)
{
	struct sim *sim = sim_new(1, 2);

	sim_pair(sim, ALICE, BOB);
	set_files(sim, search->alice, search->bob, false);
	sim->holds_all = true;
	sim_start(sim, ALICE);
	sim_start(sim, BOB);
	take_step(sim, ALICE_SENDS);
	for (size_t i = 0; i < depth; i++)
		take_step(sim, search->steps[i]);
	return sim;
}

/* Takes over @sim, which has taken @depth steps. */
/* NOLINTNEXTLINE(misc-no-recursion): at most DEPTH_MAX deep. */
static void explore(struct search *search, struct sim *sim, size_t depth)
{
	const struct peer_status status = sim_status(sim, ALICE, BOB);
	size_t step_count = STEP_COUNT;

	search->histories++;
	search->with_session += status.layers[LAYER_ML_KEM];
	search->with_parts += sim->hosts[BOB].datagrams[PART] != 0;
	assert_int_not_equal(status.protection, PROTECTION_CLASSICAL);
	assert_int_not_equal(sim_status(sim, BOB, ALICE).protection, PROTECTION_CLASSICAL);
	while (in_flight(sim, step_count - STEP_COUNT))
		step_count++;
	for (size_t step = step_count; depth < search->depth_max && step-- > 0;) {
		sim = sim ? sim : replay(search, depth);
		search->steps[depth] = step;
		if (take_step(sim, step)) {
			explore(search, sim, depth + 1);
			sim = NULL;
		}
	}
	if (sim)
		sim_free(sim);
}

static void Y3_no_loss_repeat_or_order_gives_a_classical_session(void **state)
{
	static const enum hybrid pairs[][2] = {{HYBRID_AUTO, HYBRID_AUTO},
					       {HYBRID_AUTO, HYBRID_TRUE},
					       {HYBRID_TRUE, HYBRID_AUTO},
					       {HYBRID_TRUE, HYBRID_TRUE}};
	const char *text = getenv("WGD_TEST_DEPTH");
	uint64_t depth = 4;

	(void)state;
	assert_true(!text || number_parse(&depth, text, DEPTH_MAX));
	for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
		struct search search = {pairs[i][0], pairs[i][1],
					.depth_max = (unsigned)(i ? depth - 1 : depth)};

		explore(&search, replay(&search, 0), 0);
		print_message("%ju histories of up to %zu steps\n", (uintmax_t)search.histories,
			      search.depth_max);
		assert_true(search.with_session && search.with_parts);
	}
}

static void Y3_without_any_hybrid_initiation_there_is_no_session(void **state)
{
	struct sim *sim = *state;

	set_files(sim, HYBRID_UNSET, HYBRID_UNSET, false);
	for (size_t host = ALICE; host <= BOB; host++)
		sim->hosts[host].mute[HYBRID] = sim->hosts[host].mute[PART] = true;
	world_start(sim);
	world_assert_blocked(sim, SECONDS(200));
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_HYBRID_LOST);
}

static void Y4_a_narrow_path_connects_within_a_second_and_stays_up(void **state)
{
	struct sim *sim = *state;

	sim->len_max = 1232;
	for (unsigned variant = 0; variant < 8; variant++) {
		set_files(sim, variant & 1 ? HYBRID_TRUE : HYBRID_UNSET, HYBRID_UNSET, variant & 2);
		sim->hosts[BOB].peers[ALICE].endpoint = variant & 4;
		sim_start(sim, BOB);
		sim_start(sim, ALICE);
		sim_send(sim, BOB, ALICE);
		assert_in_range(sim_time_to_reach(sim, ALICE, BOB, SECONDS(1)), 0, SECONDS(1));
		assert_true(sim_status(sim, ALICE, BOB).wireguard.loses_large || variant & 4);
		for (size_t i = 0; i < 100; i++) {
			assert_hybrid(sim, true);
			sim_advance(sim, SECONDS(4));
		}
	}
	sim->len_max = 0;
	for (size_t i = 0; i < 50; i++) {
		assert_hybrid(sim, true);
		sim_advance(sim, SECONDS(4));
	}
	assert_false(sim_status(sim, ALICE, BOB).wireguard.loses_large);
}

/* Makes Bob busy enough to ask for cookies. */
static void load_bob(struct sim *sim)
{
	uint8_t junk[92] = {RESPONSE}, label[40] = "mac1----", key[KEY_LEN];
	const struct endpoint from = sim_outsider(1);

	memcpy(label + 8, &sim->hosts[BOB].public, KEY_LEN);
	blake2s(key, KEY_LEN, NULL, 0, label, sizeof(label));
	blake2s(junk + 60, 16, key, KEY_LEN, junk, 60);
	for (size_t i = 0; i < 130; i++)
		sim_inject(sim, &from, sim_endpoint(BOB, SIM_PORT), junk, sizeof(junk));
}

static uint64_t time_to_connect(struct sim *sim, enum hybrid alice, enum hybrid bob, bool loaded)
{
	const uint64_t first = sim->hosts[ALICE].tally[BOB].sent + 1;
	uint64_t spent_ns = 0;

	set_files(sim, alice, bob, false);
	sim_stop(sim, ALICE);
	sim_advance(sim, SECONDS(1));
	world_start(sim);
	for (; sim->hosts[BOB].tally[ALICE].newest_received < first; spent_ns += MS(10)) {
		assert_true(spent_ns < SECONDS(20));
		if (loaded && spent_ns % MS(500) == 0)
			load_bob(sim);
		sim_send(sim, ALICE, BOB);
		sim_advance(sim, MS(10));
	}
	return spent_ns;
}

/* Hybrid = false makes a stock peer. */
static void Y5_a_stock_peer_connects_as_fast_with_auto_as_with_false(void **state)
{
	struct sim *sim = *state;

	for (int loaded = 0; loaded <= 1; loaded++) {
		const uint64_t stock_ns = time_to_connect(sim, HYBRID_FALSE, HYBRID_FALSE, loaded);

		assert_int_equal(stock_ns > SECONDS(5), loaded);
		assert_int_equal(time_to_connect(sim, HYBRID_AUTO, HYBRID_FALSE, loaded), stock_ns);
		assert_hybrid(sim, false);
		assert_int_equal(time_to_connect(sim, HYBRID_FALSE, HYBRID_AUTO, loaded), stock_ns);
		assert_int_equal(time_to_connect(sim, HYBRID_AUTO, HYBRID_AUTO, loaded), stock_ns);
		assert_hybrid(sim, true);
	}
}

static void Y7_with_rosenpass_a_session_still_needs_ml_kem(void **state)
{
	struct sim *sim = *state;

	sim_start(sim, BOB);
	sim_start(sim, ALICE);
	sim->hosts[BOB].witness.spoils_kem = true;
	world_assert_blocked(sim, SECONDS(30));
	world_assert_one_key(sim);
	sim->hosts[BOB].witness.spoils_kem = false;
	sim_advance(sim, SECONDS(6));
	assert_hybrid(sim, true);
	assert_true(sim_status(sim, ALICE, BOB).layers[LAYER_ROSENPASS]);
}

static void both_ends_name_a_mismatch(void **state)
{
	struct sim *sim = *state;

	set_files(sim, HYBRID_TRUE, HYBRID_FALSE, false);
	world_start(sim);
	world_assert_blocked(sim, SECONDS(12));
	assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_CLASSICAL_ONLY);
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_HYBRID_ONLY);
}

static void a_peer_that_turns_classical_works_and_is_announced_once(void **state)
{
	struct sim *sim = *state;
	const uint64_t *events = sim->hosts[BOB].tally[ALICE].events;

	set_files(sim, HYBRID_AUTO, HYBRID_AUTO, false);
	world_start(sim);
	assert_hybrid(sim, true);
	assert_int_equal(events[NODE_EVENT_DOWNGRADED], 0);
	set_files(sim, HYBRID_FALSE, HYBRID_AUTO, false);
	for (int i = 0; i < 2; i++) {
		sim_start(sim, ALICE);
		assert_hybrid(sim, false);
		assert_int_equal(events[NODE_EVENT_DOWNGRADED], 1);
	}
}

static void requiring_it_replaces_a_classical_session_at_once(void **state)
{
	struct sim *sim = *state;

	set_files(sim, HYBRID_AUTO, HYBRID_FALSE, false);
	world_start(sim);
	assert_hybrid(sim, false);
	set_files(sim, HYBRID_AUTO, HYBRID_TRUE, false);
	assert_int_equal(sim_reload(sim, BOB), 0);
	assert_int_equal(sim_status(sim, BOB, ALICE).protection, PROTECTION_NONE);
	assert_hybrid(sim, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(Y3_no_loss_repeat_or_order_gives_a_classical_session),
		WORLD_TEST(Y3_without_any_hybrid_initiation_there_is_no_session),
		WORLD_TEST(Y4_a_narrow_path_connects_within_a_second_and_stays_up),
		WORLD_TEST(Y5_a_stock_peer_connects_as_fast_with_auto_as_with_false),
		WORLD_TEST(Y7_with_rosenpass_a_session_still_needs_ml_kem),
		WORLD_TEST(both_ends_name_a_mismatch),
		WORLD_TEST(a_peer_that_turns_classical_works_and_is_announced_once),
		WORLD_TEST(requiring_it_replaces_a_classical_session_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
