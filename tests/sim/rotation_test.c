/* Timed rotation: who begins, when, and to where. */
#include "tests/sim/world.h"

#include <stdio.h>

#define JITTER_NS MS(510) /* Of the rekey time, with the jobs that follow it. */

/* Runs until @host sends its next InitHello. Returns the age of its key then. */
static uint64_t key_age_at_next_hello(struct sim *sim, size_t host)
{
	struct sim_host *h = &sim->hosts[host];
	uint64_t born_ns = h->tally[BOB - host].key_ns;

	while (h->datagram_ns[INIT_HELLO] < born_ns && sim->now_ns < born_ns + SECONDS(200))
		sim_advance(sim, SECONDS(1));
	sim_advance(sim, SECONDS(1));
	return h->datagram_ns[INIT_HELLO] - born_ns;
}

static void R7_a_peer_with_an_endpoint_is_greeted_at_start(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	assert_int_equal(sim->hosts[ALICE].datagrams[INIT_HELLO], 1);
	assert_int_equal(sim->hosts[BOB].datagrams[INIT_HELLO], 0);
	world_assert_rosenpass(sim, true);
}

static void R7_the_last_responder_rekeys_at_120_s_so_roles_alternate(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	for (size_t round = 0; round < 6; round++)
		assert_in_range(key_age_at_next_hello(sim, round % 2 ? ALICE : BOB), SECONDS(120),
				SECONDS(120) + JITTER_NS);
	assert_int_equal(sim_status(sim, ALICE, BOB).exchanges, 7);
}

static void R7_the_last_initiator_rekeys_at_130_s(void **state)
{
	struct sim *sim = *state;

	sim->hosts[BOB].mute[INIT_HELLO] = true;
	world_start(sim);
	assert_in_range(key_age_at_next_hello(sim, ALICE), SECONDS(130), SECONDS(130) + JITTER_NS);
}

static void a_server_forgets_a_client_that_has_left(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim_stop(sim, ALICE);
	sim_advance(sim, SECONDS(310));

	uint64_t bytes = sim->hosts[BOB].bytes;

	sim_advance(sim, SECONDS(86400));
	assert_int_equal(sim->hosts[BOB].bytes, bytes);
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_IDLE);
}

static void a_peer_that_is_absent_for_a_day_costs_under_5_MB_and_no_memory(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim_stop(sim, BOB);
	sim_advance(sim, SECONDS(1200));

	size_t heap_len = world_heap_len();

	sim_advance(sim, SECONDS(86400 - 1200));
	printf("absent for a day: %ju bytes\n", (uintmax_t)sim->hosts[ALICE].bytes);
	assert_in_range(sim->hosts[ALICE].bytes, 1, 5000000);
	/* The allocator counts the few blocks that it caches as in use. */
	assert_in_range(world_heap_len(), 0, heap_len + 16384);
}

static void keepalives_to_an_absent_peer_cost_under_16_MB_a_day(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].keepalive_s = 25;
	sim_start(sim, ALICE);
	sim_advance(sim, SECONDS(86400));
	printf("absent for a day, with keepalives: %ju bytes\n",
	       (uintmax_t)sim->hosts[ALICE].bytes);
	assert_in_range(sim->hosts[ALICE].bytes, 1, 16000000);
}

static void an_idle_live_peer_costs_under_4_MB_a_day(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim->hosts[ALICE].bytes = sim->hosts[BOB].bytes = 0;
	sim_advance(sim, SECONDS(86400 / 8));

	uint64_t bytes = 8 * (sim->hosts[ALICE].bytes + sim->hosts[BOB].bytes);

	printf("idle for a day, both ways: %ju bytes\n", (uintmax_t)bytes);
	assert_in_range(bytes, 1, 4000000);
	world_assert_rosenpass(sim, true);
}

static void exchanges_use_the_second_port_where_one_is_named(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].second_port = sim->hosts[BOB].second_port = true;
	sim->hosts[ALICE].peers[BOB].rosenpass_endpoint = true;
	world_start(sim);
	assert_int_equal(sim_status(sim, ALICE, BOB).rosenpass_endpoint.port, SIM_SECOND_PORT);
	assert_int_equal(sim_status(sim, BOB, ALICE).rosenpass_endpoint.port, SIM_SECOND_PORT);
	assert_in_range(key_age_at_next_hello(sim, BOB), SECONDS(120), SECONDS(121));
	assert_int_equal(sim_status(sim, BOB, ALICE).exchanges, 2);
	assert_int_equal(sim_status(sim, ALICE, BOB).wireguard.path.remote.port, SIM_PORT);
	assert_int_equal(sim_status(sim, BOB, ALICE).wireguard.path.remote.port, SIM_PORT);
}

static void R10_without_a_tunnel_keys_are_given_out_and_go_stale(void **state)
{
	struct sim *sim = *state;
	const struct sim_tally *alice = &sim->hosts[ALICE].tally[BOB];

	for (size_t host = ALICE; host <= BOB; host++)
		sim->hosts[host].keys_only = sim->hosts[host].second_port = true;
	sim->hosts[ALICE].peers[BOB].endpoint = false;
	sim->hosts[ALICE].peers[BOB].rosenpass_endpoint = true;
	world_start(sim);
	sim_advance(sim, SECONDS(250));
	assert_int_equal(alice->events[NODE_EVENT_KEY], 3);
	assert_int_equal(alice->events[NODE_EVENT_ROTATED], 3);
	world_assert_one_key(sim);
	world_assert_rosenpass(sim, true);
	assert_int_equal(sim->hosts[ALICE].datagrams[INITIATION], 0);

	sim_stop(sim, BOB);
	sim_advance(sim, alice->key_ns + RP_REJECT_AFTER_NS - 1 - sim->now_ns);
	assert_int_equal(alice->events[NODE_EVENT_KEY_STALE], 0);
	sim_advance(sim, 1);
	assert_int_equal(alice->events[NODE_EVENT_KEY_STALE], 1);
}

static void R1_one_interface_serves_every_profile_and_plain_peers(void **state)
{
	enum {
		HUB = 0,
		PLAIN = RP_PROFILE_COUNT + 1
	};

	sim_free(*state);
	struct sim *sim = *state = sim_new(seeded_run_seed(), PLAIN + 1);

	for (size_t i = 1; i <= PLAIN; i++) {
		struct sim_section *ours = &sim->hosts[HUB].peers[i];
		struct sim_section *theirs = &sim->hosts[i].peers[HUB];

		sim_pair(sim, HUB, i);
		ours->rosenpass = theirs->rosenpass = i != PLAIN;
		ours->profile = theirs->profile = (enum rp_profile)(i % RP_PROFILE_COUNT);
		sim_start(sim, i);
	}
	sim_start(sim, HUB);
	sim_advance(sim, SECONDS(300));
	for (size_t i = 1; i <= PLAIN; i++) {
		assert_int_not_equal(sim_time_to_reach(sim, i, HUB, SECONDS(1)), TIME_NEVER);
		assert_int_equal(sim_status(sim, HUB, i).layers[LAYER_ROSENPASS], i != PLAIN);
	}
}

static void a_hub_spreads_its_exchanges(void **state)
{
	enum {
		HUB = 0,
		SPOKES = SIM_HOSTS_MAX - 1
	};

	sim_free(*state);
	struct sim *sim = *state = sim_new(seeded_run_seed(), SIM_HOSTS_MAX);
	struct sim_host *hub = &sim->hosts[HUB];

	for (size_t i = 1; i <= SPOKES; i++) {
		sim_pair(sim, HUB, i);
		sim->hosts[i].peers[HUB].endpoint = false;
		sim_start(sim, i);
	}
	sim_start(sim, HUB);
	sim_advance(sim, SECONDS(2));

	/* On resuming, every exchange is due at the same instant. */
	hub->suspended = true;
	sim_advance(sim, SECONDS(600));
	hub->suspended = false;
	hub->datagrams[INIT_HELLO] = 0;
	sim_advance(sim, MS(49));
	assert_int_equal(hub->datagrams[INIT_HELLO], 10);
	sim_advance(sim, SECONDS(1));
	for (size_t i = 1; i <= SPOKES; i++)
		assert_true(sim_status(sim, HUB, i).layers[LAYER_ROSENPASS]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(R7_a_peer_with_an_endpoint_is_greeted_at_start),
		WORLD_TEST(R7_the_last_responder_rekeys_at_120_s_so_roles_alternate),
		WORLD_TEST(R7_the_last_initiator_rekeys_at_130_s),
		WORLD_TEST(a_server_forgets_a_client_that_has_left),
		WORLD_TEST(a_peer_that_is_absent_for_a_day_costs_under_5_MB_and_no_memory),
		WORLD_TEST(keepalives_to_an_absent_peer_cost_under_16_MB_a_day),
		WORLD_TEST(an_idle_live_peer_costs_under_4_MB_a_day),
		WORLD_TEST(exchanges_use_the_second_port_where_one_is_named),
		WORLD_TEST(R10_without_a_tunnel_keys_are_given_out_and_go_stale),
		WORLD_TEST(R1_one_interface_serves_every_profile_and_plain_peers),
		WORLD_TEST(a_hub_spreads_its_exchanges),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
