/* Peers that pass nothing for want of a key, because its file is unusable or because it ran out,
 * and what the node says of them. */
#include "tests/sim/world.h"

#include <errno.h>
#include <string.h>

#define EXPIRED "the Rosenpass key expired; "

static char fault[] = "wg0.conf:9: alice.pub: No such file or directory";

static void set_fault(struct sim *sim, char *text)
{
	sim->hosts[BOB].peers[ALICE].fault = text;
	assert_int_equal(sim_reload(sim, BOB), 0);
}

static void assert_bob_is_silent(struct sim *sim)
{
	const uint64_t bytes = sim->hosts[BOB].bytes;

	world_assert_blocked(sim, SECONDS(200));
	assert_int_equal(sim->hosts[BOB].bytes, bytes);

	const struct peer_status status = sim_status(sim, BOB, ALICE);

	assert_int_equal(status.protection, PROTECTION_NONE);
	assert_string_equal(reason_name(status.reason), "key_unusable");
	assert_string_equal(sim->hosts[BOB].tally[ALICE].told_text.text, fault);
	assert_int_equal(status.wireguard.staged, 0);
}

static void a_fault_blocks_one_peer_until_it_is_mended(void **state)
{
	struct sim *sim = *state;
	const struct instant now = {0};

	sim_pair(sim, BOB, CAROL);
	sim_start(sim, CAROL);
	world_start(sim);
	assert_true(world_carries_traffic(sim));
	set_fault(sim, fault);
	assert_int_equal(sim->hosts[BOB].tally[ALICE].events[NODE_EVENT_KEY_STALE], 1);
	assert_int_equal(node_rekey(sim->hosts[BOB].node, &sim->hosts[ALICE].public, &now),
			 -ENOKEY);
	world_assert_blocked(sim, SECONDS(30));
	assert_in_range(sim_time_to_reach(sim, CAROL, BOB, SECONDS(1)), 0, MS(100));

	set_fault(sim, NULL);
	assert_int_not_equal(sim_time_to_reach(sim, BOB, ALICE, SECONDS(1)), TIME_NEVER);
	world_assert_rosenpass(sim, true);
}

static void a_peer_can_start_with_a_fault(void **state)
{
	struct sim *sim = *state;

	sim->hosts[BOB].peers[ALICE].endpoint = true;
	sim->hosts[BOB].peers[ALICE].keepalive_s = 5;
	sim->hosts[BOB].peers[ALICE].fault = fault;
	world_start(sim);
	assert_bob_is_silent(sim);
	assert_int_equal(sim->hosts[BOB].bytes, 0);
}

static void an_optional_exchange_with_a_fault_does_not_fall_back(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].rosenpass = false;
	sim->hosts[BOB].peers[ALICE].optional = true;
	world_start(sim);
	assert_true(world_carries_traffic(sim));
	set_fault(sim, fault);
	assert_bob_is_silent(sim);

	sim->hosts[BOB].peers[ALICE].rosenpass = false; /* The key is taken out of the file. */
	set_fault(sim, NULL);
	sim_advance(sim, SECONDS(6));
	assert_true(world_carries_traffic(sim));
}

static void wg_cannot_lift_a_fault(void **state)
{
	struct sim *sim = *state;
	struct request_prefix prefix;

	sim->hosts[ALICE].peers[BOB].rosenpass = false;
	sim->hosts[BOB].peers[ALICE].endpoint = true;
	sim->hosts[BOB].peers[ALICE].fault = fault;
	world_start(sim);

	struct request_peer block = sim_block(sim, BOB, ALICE, &prefix);

	block.call = true;
	sim_set(sim, BOB,
		&(struct request){.replace_peers = true, .peers = &block, .peer_count = 1});
	assert_bob_is_silent(sim);
}

static void a_resolved_rosenpass_endpoint_outlasts_a_fault(void **state)
{
	struct sim *sim = *state;
	const struct endpoint resolved = sim_endpoint(ALICE, SIM_SECOND_PORT);

	sim->hosts[BOB].peers[ALICE].rosenpass_endpoint = true;
	world_start(sim);
	sim->hosts[BOB].peers[ALICE].unresolved = true;
	set_fault(sim, fault);
	set_fault(sim, NULL);

	const struct peer_status status = sim_status(sim, BOB, ALICE);

	assert_true(endpoint_equal(&status.rosenpass_endpoint, &resolved));
}

static bool was_told_of_expiry(const struct sim *sim, size_t host)
{
	return !strncmp(sim->hosts[host].tally[BOB - host].told_text.text, EXPIRED,
			strlen(EXPIRED));
}

static void a_key_that_runs_out_is_told_as_that(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	world_mute_rosenpass(sim, true);
	sim_advance(sim, SECONDS(178));
	assert_false(was_told_of_expiry(sim, ALICE) || was_told_of_expiry(sim, BOB));
	sim_advance(sim, SECONDS(2));
	assert_true(was_told_of_expiry(sim, ALICE) && was_told_of_expiry(sim, BOB));

	world_mute_rosenpass(sim, false);
	sim_advance(sim, SECONDS(11));
	world_assert_rosenpass(sim, true);
	assert_false(was_told_of_expiry(sim, ALICE) || was_told_of_expiry(sim, BOB));
}

static void a_key_that_is_revoked_or_never_came_has_not_expired(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim->hosts[BOB].peers[ALICE].psk = 9;
	assert_int_equal(sim_reload(sim, BOB), 0);
	for (int second = 0; second < 200; second++) {
		sim_advance(sim, SECONDS(1));
		assert_false(sim_status(sim, BOB, ALICE).key_expired);
	}
	assert_true(sim_status(sim, ALICE, BOB).key_expired);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_fault_blocks_one_peer_until_it_is_mended),
		WORLD_TEST(a_peer_can_start_with_a_fault),
		WORLD_TEST(an_optional_exchange_with_a_fault_does_not_fall_back),
		WORLD_TEST(wg_cannot_lift_a_fault),
		WORLD_TEST(a_resolved_rosenpass_endpoint_outlasts_a_fault),
		WORLD_TEST(a_key_that_runs_out_is_told_as_that),
		WORLD_TEST(a_key_that_is_revoked_or_never_came_has_not_expired),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
