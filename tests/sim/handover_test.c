/* The hand-over rules of docs/rosenpass.md. */
#include "tests/sim/world.h"

#include <string.h>

static void rule1_R10_nothing_moves_before_the_first_exchange(void **state)
{
	struct sim *sim = *state;

	sim->hosts[BOB].peers[ALICE].endpoint = true;
	world_mute_rosenpass(sim, true);
	world_start(sim);
	world_assert_blocked(sim, SECONDS(400));
	assert_int_equal(sim->hosts[ALICE].datagrams[INITIATION], 0);
	assert_int_equal(sim->hosts[BOB].datagrams[INITIATION], 0);
	assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_EXCHANGE_UNANSWERED);
}

static void rule1_a_packet_waits_for_the_first_key(void **state)
{
	struct sim *sim = *state;

	sim_start(sim, BOB);
	sim_start(sim, ALICE);
	sim_send(sim, ALICE, BOB);
	sim_advance(sim, SECONDS(1));
	assert_int_equal(sim->hosts[BOB].tally[ALICE].received, 1);
	world_assert_rosenpass(sim, true);
}

static void rule1_a_packet_does_not_outwait_an_abandoned_exchange(void **state)
{
	struct sim *sim = *state;

	sim_start(sim, ALICE);
	sim_send(sim, ALICE, BOB);
	sim_advance(sim, SECONDS(179));
	assert_true(sim_status(sim, ALICE, BOB).wireguard.staged);
	sim_advance(sim, SECONDS(2));
	sim_start(sim, BOB);
	sim_advance(sim, SECONDS(70));
	world_assert_rosenpass(sim, true);
	assert_int_equal(sim->hosts[BOB].tally[ALICE].received, 0);
}

static void rule1_a_classical_initiation_is_not_answered(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].rosenpass = false;
	world_start(sim);
	world_assert_blocked(sim, SECONDS(30));
	assert_int_not_equal(sim->hosts[ALICE].datagrams[INITIATION], 0);
	assert_int_equal(sim->hosts[BOB].datagrams[RESPONSE], 0);
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_WIREGUARD_ONLY);
}

static void rule1_R10_a_session_ends_with_its_key_whatever_is_reloaded(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	world_mute_rosenpass(sim, true);

	uint64_t expiry_ns = sim->hosts[ALICE].tally[BOB].key_ns + RP_REJECT_AFTER_NS;

	/* WireGuard rekeys by itself at 120 s, so its session is young when the key expires. */
	while (sim->now_ns + SECONDS(2) < expiry_ns) {
		assert_true(world_carries_traffic(sim));
		assert_int_equal(sim_reload(sim, ALICE), 0);
		sim_advance(sim, SECONDS(1));
	}
	assert_true(sim->hosts[ALICE].datagrams[INITIATION] >= 2);
	sim_advance(sim, expiry_ns - 1 - sim->now_ns);
	assert_int_equal(sim_status(sim, ALICE, BOB).protection, PROTECTION_POST_QUANTUM);
	sim_advance(sim, 1);
	assert_int_equal(sim_status(sim, ALICE, BOB).protection, PROTECTION_NONE);
	assert_int_equal(sim->hosts[ALICE].tally[BOB].events[NODE_EVENT_KEY_STALE], 1);
	assert_int_equal(sim_reload(sim, ALICE), 0);
	world_assert_blocked(sim, SECONDS(60));
}

/* Leaves Alice with a newer key that Bob has never heard of. */
static void give_alice_an_unconfirmed_key(struct sim *sim)
{
	sim->hosts[ALICE].mute[INIT_CONF] = true;
	sim_rekey(sim, ALICE, BOB);
	sim_advance(sim, MS(200));
	assert_int_equal(sim_status(sim, ALICE, BOB).exchanges, 2);
	assert_int_equal(sim_status(sim, BOB, ALICE).exchanges, 1);
}

/* Ends @host's sessions and keeps its keys, so that its next packet needs a handshake. */
static void drop_sessions(struct sim *sim, size_t host)
{
	sim_set_link(sim, host, false);
	sim_set_link(sim, host, true);
}

static void rule2_the_answer_uses_the_newest_confirmed_key(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	give_alice_an_unconfirmed_key(sim);
	drop_sessions(sim, BOB);
	assert_in_range(sim_time_to_reach(sim, BOB, ALICE, SECONDS(1)), 0, MS(200));
	assert_int_equal(sim->hosts[ALICE].datagrams[RESPONSE], 1);
}

static void rule2_with_none_confirmed_the_answer_uses_the_newest(void **state)
{
	struct sim *sim = *state;

	sim->hosts[BOB].peers[ALICE].endpoint = true;
	sim->hosts[BOB].mute[INIT_HELLO] = sim->hosts[BOB].mute[EMPTY_DATA] = true;
	world_start(sim);
	sim_advance(sim, MS(500));
	assert_int_equal(sim->hosts[ALICE].datagrams[INITIATION], 0);
	world_assert_rosenpass(sim, true);
}

static void rule3_a_response_opens_under_any_held_key(void **state)
{
	struct sim *sim = *state;

	/* Bob's answer is under the older key, while Alice's newest is another... */
	world_start(sim);
	give_alice_an_unconfirmed_key(sim);
	drop_sessions(sim, ALICE);
	assert_in_range(sim_time_to_reach(sim, ALICE, BOB, SECONDS(1)), 0, MS(200));

	/* ...and then under the newer one, which Alice does not know to be confirmed. */
	sim->hosts[ALICE].mute[INIT_CONF] = false;
	sim->hosts[BOB].mute[EMPTY_DATA] = sim->hosts[BOB].mute[INITIATION] = true;
	while (sim_status(sim, BOB, ALICE).exchanges == 1)
		sim_advance(sim, MS(100));
	drop_sessions(sim, ALICE);
	assert_in_range(sim_time_to_reach(sim, ALICE, BOB, SECONDS(1)), 0, MS(200));
	assert_int_equal(sim_status(sim, ALICE, BOB).key_born_ns,
			 sim->hosts[ALICE].tally[BOB].key_ns);
}

static void rule4_the_initiator_takes_a_key_up_at_once(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim_rekey(sim, ALICE, BOB); /* Well within WireGuard's 5 s. */
	sim_advance(sim, SECONDS(10));
	assert_int_equal(sim->hosts[ALICE].datagram_ns[INITIATION],
			 sim->hosts[BOB].datagram_ns[EMPTY_DATA] + sim->delay_ns);
	assert_int_equal(sim->hosts[ALICE].datagrams[INITIATION], 2);
	assert_int_equal(sim->hosts[BOB].datagrams[INITIATION], 0);
	assert_int_equal(sim->hosts[ALICE].tally[BOB].events[NODE_EVENT_ROTATED], 2);
	assert_int_equal(sim->hosts[BOB].tally[ALICE].events[NODE_EVENT_ROTATED], 2);
}

static void rule4_the_responder_follows_after_one_second_and_repeats(void **state)
{
	struct sim *sim = *state;
	struct sim_host *bob = &sim->hosts[BOB];

	world_start(sim);
	sim->hosts[ALICE].mute[INITIATION] = bob->mute[INITIATION] = true;
	bob->mute[INIT_HELLO] = true; /* Or he would heal, and take up that key too. */
	sim_rekey(sim, ALICE, BOB);
	sim_advance(sim, SECONDS(2));

	uint64_t first_ns = bob->datagram_ns[INITIATION];

	assert_int_equal(first_ns, bob->tally[ALICE].key_ns + SECONDS(1));
	sim_advance(sim, MS(4500));
	assert_int_equal(bob->datagrams[INITIATION], 2);
	assert_in_range(bob->datagram_ns[INITIATION] - first_ns, SECONDS(5), MS(5334));
}

static void rule4_crossed_handshakes_both_complete(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	drop_sessions(sim, ALICE);
	drop_sessions(sim, BOB);
	sim_send(sim, ALICE, BOB);
	sim_send(sim, BOB, ALICE);
	sim_advance(sim, MS(150));
	assert_int_equal(sim->hosts[ALICE].tally[BOB].received, 1);
	assert_int_equal(sim->hosts[BOB].tally[ALICE].received, 1);
}

static void rule5_early_exchanges_back_off_until_a_handshake_completes(void **state)
{
	static const uint64_t gaps_s[] = {5, 10, 20, 40, 80};
	struct sim *sim = *state;
	struct sim_host *alice = &sim->hosts[ALICE];

	alice->mute[INITIATION] = true; /* Rosenpass works, and WireGuard does not. */
	world_start(sim);
	sim_advance(sim, SECONDS(7));
	assert_int_equal(alice->datagrams[INIT_HELLO], 2);
	for (size_t i = 0; i < ARRAY_LEN(gaps_s); i++) {
		uint64_t last_ns = alice->datagram_ns[INIT_HELLO];

		while (alice->datagram_ns[INIT_HELLO] == last_ns)
			sim_advance(sim, SECONDS(1));
		/* An exchange needs a failure too, and the first after a new key takes 6 s. */
		assert_in_range(alice->datagram_ns[INIT_HELLO] - last_ns, SECONDS(gaps_s[i]),
				SECONDS(gaps_s[i] + 2));
	}
	alice->mute[INITIATION] = false;
	sim_advance(sim, SECONDS(7));

	uint64_t hellos = alice->datagrams[INIT_HELLO];

	sim_advance(sim, SECONDS(100));
	assert_int_equal(alice->datagrams[INIT_HELLO], hellos);
}

static void rule5_four_unanswered_init_confs_begin_afresh(void **state)
{
	struct sim *sim = *state;
	struct sim_host *alice = &sim->hosts[ALICE];

	alice->mute[INIT_CONF] = true;
	world_start(sim);
	while (alice->datagrams[INIT_HELLO] == 1 && sim->now_ns < SECONDS(10))
		sim_advance(sim, MS(10));
	assert_int_equal(alice->datagrams[INIT_HELLO], 2);
	assert_int_equal(alice->datagrams[INIT_CONF], 4);
	sim_advance(sim, SECONDS(2));
	assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_EXCHANGE_UNFINISHED);
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_EXCHANGE_UNFINISHED);
}

static void rule5_a_keyless_initiation_earns_one_init_hello(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].rosenpass = false;
	world_start(sim);
	sim_send(sim, ALICE, BOB);
	sim_advance(sim, MS(10));
	sim_stop(sim, ALICE);
	sim_advance(sim, SECONDS(600));
	assert_int_equal(sim->hosts[BOB].datagrams[INIT_HELLO], 1);
	assert_int_equal(sim_status(sim, BOB, ALICE).wireguard.path.remote.port, SIM_PORT);
}

static void rule5_an_absent_peer_is_called_once_a_minute(void **state)
{
	struct sim *sim = *state;

	sim_start(sim, ALICE);
	sim_advance(sim, SECONDS(210));

	uint64_t hellos = sim->hosts[ALICE].datagrams[INIT_HELLO];

	sim_advance(sim, SECONDS(3600));
	assert_int_equal(sim->hosts[ALICE].datagrams[INIT_HELLO] - hellos, 60);

	/* A packet does not wait for that minute. */
	sim_start(sim, BOB);
	assert_true(world_carries_traffic(sim));
}

static void change_key_of_peer(struct sim *sim)
{
	sim->hosts[BOB].peers[ALICE].key_pair = CAROL;
}

static void change_own_key(struct sim *sim)
{
	sim->hosts[BOB].key_pair = CAROL;
}

static void change_psk(struct sim *sim)
{
	sim->hosts[BOB].peers[ALICE].psk = 7;
}

static void change_profile(struct sim *sim)
{
	sim->hosts[BOB].peers[ALICE].profile = RP_V02_156;
}

static void change_label(struct sim *sim)
{
	static char label[] = "example.org,other";

	sim->hosts[BOB].peers[ALICE].label = label;
}

static void rule6_a_change_wipes_keys_and_sessions_and_voids_biscuits(void **state)
{
	void (*const changes[])(struct sim *) = {change_key_of_peer, change_own_key, change_psk,
						 change_profile, change_label};

	for (size_t i = 0; i < ARRAY_LEN(changes); i++) {
		world_teardown(state);
		world_setup(state);

		struct sim *sim = *state;

		world_start(sim);
		assert_true(world_carries_traffic(sim));
		sim_rekey(sim, ALICE, BOB);
		sim_advance(sim, MS(120)); /* InitConf is on its way, with a biscuit. */
		assert_int_equal(sim->hosts[ALICE].datagrams[INIT_CONF], 2);
		changes[i](sim);
		assert_int_equal(sim_reload(sim, BOB), 0);
		assert_int_equal(sim_status(sim, BOB, ALICE).protection, PROTECTION_NONE);
		assert_int_equal(sim->hosts[BOB].tally[ALICE].events[NODE_EVENT_KEY_STALE], 1);
		sim_advance(sim, MS(50));
		assert_int_equal(sim_status(sim, BOB, ALICE).exchanges, 1);
		world_assert_blocked(sim, SECONDS(30));
	}
}

static void rule7_a_peer_that_wg_removes_and_adds_is_still_post_quantum(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	world_mute_rosenpass(sim, true);
	for (size_t host = ALICE; host <= BOB; host++) {
		struct request_prefix prefix;
		struct request_peer block = sim_block(sim, host, BOB - host, &prefix);

		sim_set(sim, host,
			&(struct request){.replace_peers = true, .peers = &block, .peer_count = 1});
	}
	world_assert_blocked(sim, SECONDS(30));
	world_mute_rosenpass(sim, false);
	sim_advance(sim, SECONDS(11));
	world_assert_rosenpass(sim, true);
}

static void rule7_only_the_configured_preshared_key_is_shown(void **state)
{
	struct sim *sim = *state;
	struct sym_key configured;

	memset(&configured, 7, sizeof(configured));
	sim->hosts[ALICE].peers[BOB].psk = sim->hosts[BOB].peers[ALICE].psk = 7;
	world_start(sim);
	world_assert_rosenpass(sim, true);
	assert_memory_equal(sim_status(sim, ALICE, BOB).preshared_key, &configured, KEY_LEN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(rule1_R10_nothing_moves_before_the_first_exchange),
		WORLD_TEST(rule1_a_packet_waits_for_the_first_key),
		WORLD_TEST(rule1_a_packet_does_not_outwait_an_abandoned_exchange),
		WORLD_TEST(rule1_a_classical_initiation_is_not_answered),
		WORLD_TEST(rule1_R10_a_session_ends_with_its_key_whatever_is_reloaded),
		WORLD_TEST(rule2_the_answer_uses_the_newest_confirmed_key),
		WORLD_TEST(rule2_with_none_confirmed_the_answer_uses_the_newest),
		WORLD_TEST(rule3_a_response_opens_under_any_held_key),
		WORLD_TEST(rule4_the_initiator_takes_a_key_up_at_once),
		WORLD_TEST(rule4_the_responder_follows_after_one_second_and_repeats),
		WORLD_TEST(rule4_crossed_handshakes_both_complete),
		WORLD_TEST(rule5_early_exchanges_back_off_until_a_handshake_completes),
		WORLD_TEST(rule5_four_unanswered_init_confs_begin_afresh),
		WORLD_TEST(rule5_a_keyless_initiation_earns_one_init_hello),
		WORLD_TEST(rule5_an_absent_peer_is_called_once_a_minute),
		WORLD_TEST(rule6_a_change_wipes_keys_and_sessions_and_voids_biscuits),
		WORLD_TEST(rule7_a_peer_that_wg_removes_and_adds_is_still_post_quantum),
		WORLD_TEST(rule7_only_the_configured_preshared_key_is_shown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
