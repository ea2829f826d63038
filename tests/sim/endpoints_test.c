/* Endpoints that are learned, forgotten, and called again after a restart. */
#include "tests/sim/world.h"

#define QUIET_REASONS (1U << REASON_IDLE | 1U << REASON_EXCHANGING | 1U << REASON_HANDSHAKING)

static void set_block(struct sim *sim, size_t host, struct request_peer block)
{
	block.public_key = sim->hosts[BOB - host].public;
	sim_set(sim, host, &(struct request){.peers = &block, .peer_count = 1});
}

static bool has_endpoint(struct sim *sim, size_t host)
{
	const struct peer_status status = sim_status(sim, host, BOB - host);

	return endpoint_is_set(&status.wireguard.path.remote);
}

static uint64_t calls_of(const struct sim_host *host)
{
	return host->datagrams[INITIATION] + host->datagrams[INIT_HELLO];
}

static int classical_setup(void **state)
{
	world_setup(state);

	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].rosenpass = sim->hosts[BOB].peers[ALICE].rosenpass = false;
	return 0;
}

/* clang-format off */
#define WITH_AND_WITHOUT_ROSENPASS(name) \
	WORLD_TEST(name), {#name "_without_rosenpass", name, classical_setup, world_teardown, NULL}
/* clang-format on */

static void every_learned_endpoint_is_told_and_no_configured_one(void **state)
{
	struct sim *sim = *state;
	const uint64_t *told = &sim->hosts[BOB].tally[ALICE].events[NODE_EVENT_ROAMED];

	world_start(sim);
	assert_true(world_carries_traffic(sim));
	assert_int_equal(*told, 1);
	sim->hosts[ALICE].port++;
	assert_true(world_carries_traffic(sim));
	assert_int_equal(*told, 2);
	assert_int_equal(sim->hosts[ALICE].tally[BOB].events[NODE_EVENT_ROAMED], 0);
}

static void a_forgotten_endpoint_is_learned_again_in_the_same_session(void **state)
{
	struct sim *sim = *state;
	const struct sim_host *alice = &sim->hosts[ALICE];

	sim->hosts[ALICE].peers[BOB].keepalive_s = 1;
	world_start(sim);
	assert_true(world_carries_traffic(sim));
	set_block(sim, ALICE, (struct request_peer){.forget_endpoint = true});

	const uint64_t bytes = alice->bytes;

	sim_advance(sim, SECONDS(5));
	assert_int_equal(alice->bytes, bytes);
	assert_false(has_endpoint(sim, ALICE));

	assert_in_range(sim_time_to_reach(sim, BOB, ALICE, SECONDS(1)), 0, MS(100));
	assert_true(world_carries_traffic(sim));
	assert_int_equal(alice->datagrams[INITIATION], 1);
	assert_int_equal(alice->tally[BOB].events[NODE_EVENT_ROAMED], 1);
}

static void forgetting_an_endpoint_ends_the_attempts_to_reach_it(void **state)
{
	struct sim *sim = *state;

	sim_start(sim, ALICE);
	sim_send(sim, ALICE, BOB);
	sim_advance(sim, SECONDS(12));
	set_block(sim, ALICE, (struct request_peer){.forget_endpoint = true});

	const uint64_t bytes = sim->hosts[ALICE].bytes;

	for (int second = 0; second < 300; second++) {
		sim_advance(sim, SECONDS(1));
		assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_NO_ENDPOINT);
	}
	assert_int_equal(sim->hosts[ALICE].bytes, bytes);
	assert_int_equal(sim_status(sim, ALICE, BOB).wireguard.staged, 0);
}

/* As the monitor does it: the request comes while the link is still down. */
static void restart_bob_and_call(struct sim *sim)
{
	sim_start(sim, BOB);
	sim_set_link(sim, BOB, false);
	set_block(sim, BOB,
		  (struct request_peer){.endpoint = sim_endpoint(ALICE, SIM_PORT), .call = true});

	const uint64_t bytes = sim->hosts[BOB].bytes;

	sim_advance(sim, SECONDS(1));
	assert_int_equal(sim->hosts[BOB].bytes, bytes);
	sim_set_link(sim, BOB, true);
}

static void a_restarted_server_is_back_within_a_second_without_traffic(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	assert_true(world_carries_traffic(sim));
	sim_advance(sim, SECONDS(30));
	restart_bob_and_call(sim);

	const uint64_t calls = calls_of(&sim->hosts[BOB]);

	sim_advance(sim, SECONDS(1));
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_NONE);
	assert_in_range(sim_time_to_reach(sim, ALICE, BOB, SECONDS(1)), 0, MS(100));
	sim_advance(sim, SECONDS(60));
	assert_int_equal(calls_of(&sim->hosts[BOB]) - calls,
			 1 + sim->hosts[BOB].peers[ALICE].rosenpass);
}

static void a_client_that_has_left_is_called_three_times_and_is_no_failure(void **state)
{
	struct sim *sim = *state;
	const struct sim_tally *bob = &sim->hosts[BOB].tally[ALICE];

	restart_bob_and_call(sim);
	sim_advance(sim, SECONDS(11));
	assert_int_equal(calls_of(&sim->hosts[BOB]), 3);
	sim_advance(sim, SECONDS(3600));
	assert_int_equal(calls_of(&sim->hosts[BOB]), 3);
	assert_int_equal(bob->told_reasons & ~QUIET_REASONS, 0);
	assert_string_equal(bob->told_text.text,
			    reason_explain(&(struct peer_status){.reason = REASON_IDLE}).text);
}

static void a_packet_turns_a_call_into_a_whole_attempt(void **state)
{
	struct sim *sim = *state;

	restart_bob_and_call(sim);
	sim_advance(sim, SECONDS(1));
	sim_send(sim, BOB, ALICE);
	sim_advance(sim, SECONDS(40));
	sim->hosts[ALICE].peers[BOB].endpoint = false;
	sim_start(sim, ALICE);
	sim_advance(sim, SECONDS(12));
	assert_int_equal(sim->hosts[ALICE].tally[BOB].received, 1);
}

static void a_client_without_rosenpass_answers_the_call_of_an_optional_one(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].rosenpass = false;
	sim->hosts[BOB].peers[ALICE].optional = true;
	sim_start(sim, ALICE);
	restart_bob_and_call(sim);
	sim_advance(sim, SECONDS(1));
	world_assert_rosenpass(sim, false);
}

static void the_calls_of_a_thousand_clients_take_turns(void **state)
{
	struct sim *sim = *state;
	struct sim_host *hub = &sim->hosts[BOB];

	hub->ghosts = 1000;
	hub->ghosts_called = true;
	world_start(sim);
	sim_advance(sim, SECONDS(1)); /* Until its key is hashed, a call waits past its turn. */
	for (int tenth = 0; tenth < 300; tenth++) {
		const uint64_t before = hub->datagrams[INIT_HELLO];

		if (tenth == 30) /* One that is there does not wait behind them. */
			sim_start(sim, ALICE);
		if (tenth == 40)
			assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_NONE);
		sim_advance(sim, MS(100));
		assert_in_range(hub->datagrams[INIT_HELLO] - before, 0, 21);
	}
	sim_advance(sim, SECONDS(60));
	assert_int_equal(hub->datagrams[INIT_HELLO], 3 * hub->ghosts);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_AND_WITHOUT_ROSENPASS(every_learned_endpoint_is_told_and_no_configured_one),
		WITH_AND_WITHOUT_ROSENPASS(
			a_forgotten_endpoint_is_learned_again_in_the_same_session),
		WITH_AND_WITHOUT_ROSENPASS(forgetting_an_endpoint_ends_the_attempts_to_reach_it),
		WITH_AND_WITHOUT_ROSENPASS(
			a_restarted_server_is_back_within_a_second_without_traffic),
		WITH_AND_WITHOUT_ROSENPASS(
			a_client_that_has_left_is_called_three_times_and_is_no_failure),
		WITH_AND_WITHOUT_ROSENPASS(a_packet_turns_a_call_into_a_whole_attempt),
		WORLD_TEST(a_client_without_rosenpass_answers_the_call_of_an_optional_one),
		WORLD_TEST(the_calls_of_a_thousand_clients_take_turns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
