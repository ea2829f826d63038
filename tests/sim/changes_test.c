/* Changes to a running node: reloads, requests, and converting a classical link. */
#include "tests/sim/world.h"

#include <errno.h>

static void U2_an_unchanged_file_disturbs_nothing(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	for (int i = 0; i < 100; i++) {
		sim_send(sim, ALICE, BOB);
		sim->hosts[BOB].peers[CAROL] = (struct sim_section){
			.present = i % 2, .rosenpass = true, .key_pair = CAROL};
		assert_int_equal(sim_reload(sim, BOB), 0);
		assert_int_equal(sim_reload(sim, ALICE), 0);
		sim_advance(sim, MS(60));
	}
	assert_int_equal(sim->hosts[BOB].tally[ALICE].received, 100);
	assert_int_equal(sim->hosts[ALICE].datagrams[INIT_HELLO], 1);
	assert_int_equal(sim->hosts[ALICE].datagrams[INITIATION], 1);
}

static void a_refused_request_changes_nothing(void **state)
{
	struct sim *sim = *state;
	const struct instant now = {0};
	struct peer_status status;

	world_start(sim);
	sim->hosts[BOB].peers[ALICE].psk = 9;
	sim->hosts[BOB].peers[CAROL] = sim->hosts[BOB].peers[ALICE]; /* With Alice's key. */
	assert_int_equal(sim_reload(sim, BOB), -EINVAL);
	assert_false(
		node_find_peer(sim->hosts[BOB].node, &sim->hosts[CAROL].public, &status, &now));
	assert_true(world_carries_traffic(sim));
	assert_int_equal(sim->hosts[ALICE].datagrams[INITIATION], 1);
}

static void one_request_can_remove_a_peer_and_add_it_again(void **state)
{
	struct sim *sim = *state;
	struct request_prefix prefix;
	struct request_peer blocks[] = {
		{.public_key = sim->hosts[BOB].public, .remove = true},
		{.public_key = sim->hosts[CAROL].public, .update_only = true},
		{.public_key = sim->hosts[ALICE].public},
		sim_block(sim, ALICE, BOB, &prefix),
	};
	const struct instant now = {0};
	struct node_cursor cursor = {0};
	struct peer_status status;

	sim_start(sim, BOB);
	sim_start(sim, ALICE);
	sim_set(sim, ALICE, &(struct request){.peers = blocks, .peer_count = ARRAY_LEN(blocks)});
	assert_true(node_next_peer(sim->hosts[ALICE].node, &cursor, &status, &now));
	assert_memory_equal(status.public_key, &sim->hosts[BOB].public, KEY_LEN);
	assert_false(node_next_peer(sim->hosts[ALICE].node, &cursor, &status, &now));
	assert_true(world_carries_traffic(sim));
}

static void a_listing_goes_on_when_its_last_peer_is_removed(void **state)
{
	struct sim *sim = *state;
	const struct instant now = {0};
	struct node_cursor cursor = {0};
	struct peer_status status;

	sim_pair(sim, ALICE, CAROL);
	sim_start(sim, ALICE);
	assert_true(node_next_peer(sim->hosts[ALICE].node, &cursor, &status, &now));
	sim->hosts[ALICE].peers[BOB].present = false;
	assert_int_equal(sim_reload(sim, ALICE), 0);
	assert_true(node_next_peer(sim->hosts[ALICE].node, &cursor, &status, &now));
	assert_memory_equal(status.public_key, &sim->hosts[CAROL].public, KEY_LEN);
}

static void convert(struct sim *sim, size_t host, bool optional)
{
	sim->hosts[host].peers[BOB - host].rosenpass = true;
	sim->hosts[host].peers[BOB - host].optional = optional;
	assert_int_equal(sim_reload(sim, host), 0);
}

static void start_classical(struct sim *sim)
{
	sim->hosts[ALICE].peers[BOB].rosenpass = sim->hosts[BOB].peers[ALICE].rosenpass = false;
	world_start(sim);
	assert_true(world_carries_traffic(sim));
	world_assert_rosenpass(sim, false);
}

static void a_live_link_converts_one_end_at_a_time(void **state)
{
	struct sim *sim = *state;

	start_classical(sim);
	convert(sim, BOB, true);
	for (int i = 0; i < 400; i++) {
		assert_true(world_carries_traffic(sim));
		sim_advance(sim, SECONDS(1));
	}
	world_assert_rosenpass(sim, false);
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_WIREGUARD_ONLY);

	convert(sim, ALICE, true);
	sim_advance(sim, SECONDS(1));
	world_assert_rosenpass(sim, true);
	convert(sim, ALICE, false);
	convert(sim, BOB, false);
	world_assert_rosenpass(sim, true);
	assert_true(world_carries_traffic(sim));
}

static void a_post_quantum_session_wipes_the_classical_ones(void **state)
{
	struct sim *sim = *state;

	start_classical(sim);
	sim->delay_ns = SECONDS(2);
	sim_send(sim, ALICE, BOB); /* Classical, and overtaken by the conversion. */
	sim->delay_ns = MS(50);

	uint64_t received = sim->hosts[BOB].tally[ALICE].received;

	convert(sim, BOB, true);
	convert(sim, ALICE, true);
	sim_advance(sim, SECONDS(3));
	world_assert_rosenpass(sim, true);
	assert_int_equal(sim->hosts[BOB].tally[ALICE].received, received);
}

static void requiring_rosenpass_wipes_the_classical_sessions(void **state)
{
	struct sim *sim = *state;

	start_classical(sim);
	convert(sim, BOB, true);
	convert(sim, BOB, false);
	assert_int_equal(sim_status(sim, BOB, ALICE).protection, PROTECTION_NONE);
	world_assert_blocked(sim, SECONDS(60));
}

static void an_optional_exchange_that_fails_falls_back_and_says_so(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].optional = sim->hosts[BOB].peers[ALICE].optional = true;
	world_start(sim);
	world_assert_rosenpass(sim, true);
	world_mute_rosenpass(sim, true);
	sim_advance(sim, SECONDS(181));
	assert_true(world_carries_traffic(sim));
	world_assert_rosenpass(sim, false);
	assert_int_not_equal(sim_status(sim, ALICE, BOB).reason, REASON_NONE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(U2_an_unchanged_file_disturbs_nothing),
		WORLD_TEST(a_refused_request_changes_nothing),
		WORLD_TEST(one_request_can_remove_a_peer_and_add_it_again),
		WORLD_TEST(a_listing_goes_on_when_its_last_peer_is_removed),
		WORLD_TEST(a_live_link_converts_one_end_at_a_time),
		WORLD_TEST(a_post_quantum_session_wipes_the_classical_ones),
		WORLD_TEST(requiring_rosenpass_wipes_the_classical_sessions),
		WORLD_TEST(an_optional_exchange_that_fails_falls_back_and_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
