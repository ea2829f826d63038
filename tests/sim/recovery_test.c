/* Healing after restarts, suspends, outages and crossed exchanges; and the reason when it cannot.
 */
#include "tests/sim/world.h"

#include <stdio.h>

static void assert_reaches(struct sim *sim, size_t from, uint64_t limit_ns)
{
	assert_int_not_equal(sim_time_to_reach(sim, from, BOB - from, limit_ns), TIME_NEVER);
}

static void a_restart_of_the_side_with_the_endpoint_costs_under_2_s(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	for (int round = 0; round < 20; round++) {
		sim_advance(sim, sim_draw(sim, SECONDS(130)));
		sim_start(sim, ALICE);
		assert_reaches(sim, round % 2 ? ALICE : BOB, SECONDS(2));
	}
}

static void a_restart_of_the_side_without_costs_under_20_s(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	for (int round = 0; round < 20; round++) {
		sim_advance(sim, sim_draw(sim, SECONDS(130)));
		sim_start(sim, BOB);
		assert_reaches(sim, ALICE, SECONDS(20));
	}
}

static void a_resume_behind_a_new_port_costs_under_2_s(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	for (int round = 0; round < 40; round++) {
		sim_advance(sim, sim_draw(sim, SECONDS(130)));
		sim->hosts[ALICE].suspended = true;
		sim_advance(sim, sim_draw(sim, SECONDS(400)));
		sim->hosts[ALICE].suspended = false;
		sim->hosts[ALICE].port++;
		assert_reaches(sim, ALICE, SECONDS(2));
		assert_reaches(sim, BOB, SECONDS(2));
	}
}

static void a_clock_that_went_back_is_healed_by_the_other_end(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim->hosts[ALICE].wall_offset_s = -86400;
	sim_start(sim, ALICE); /* Bob refuses her initiations for a day. */
	assert_reaches(sim, ALICE, SECONDS(2));
}

static void a_link_that_is_down_is_silent_and_comes_back(void **state)
{
	struct sim *sim = *state;

	world_start(sim);
	sim_set_link(sim, ALICE, false);

	uint64_t bytes = sim->hosts[ALICE].bytes;

	sim_advance(sim, SECONDS(400));
	assert_int_equal(sim->hosts[ALICE].bytes, bytes);
	assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_LINK_DOWN);
	sim_set_link(sim, ALICE, true);
	sim_advance(sim, SECONDS(1));
	world_assert_rosenpass(sim, true);
}

static void an_unanswered_exchange_gives_up_its_sticky_source(void **state)
{
	struct sim *sim = *state;
	const struct ip_addr *source = &sim->hosts[ALICE].source[INIT_HELLO];

	world_start(sim);
	sim_stop(sim, BOB);
	sim_advance(sim, SECONDS(60));
	sim_rekey(sim, ALICE, BOB);
	sim_advance(sim, SECONDS(4));
	assert_int_equal(source->family, AF_INET);
	sim_advance(sim, SECONDS(12));
	assert_int_equal(source->family, AF_UNSPEC);
}

static void a_change_of_route_reaches_an_exchange_that_is_under_way(void **state)
{
	struct sim *sim = *state;
	struct sim_host *alice = &sim->hosts[ALICE];

	world_start(sim);
	for (int all = 0; all < 2; all++) {
		assert_true(world_carries_traffic(sim));
		sim_advance(sim, SECONDS(1));
		alice->mute[INIT_HELLO] = true;
		sim_rekey(sim, ALICE, BOB);
		sim_advance(sim, MS(10));
		node_forget_source(alice->node, &sim->hosts[CAROL].public);
		assert_int_equal(alice->source[INIT_HELLO].family, AF_INET);
		node_forget_source(alice->node, all ? NULL : &sim->hosts[BOB].public);
		sim_advance(sim, MS(500));
		assert_int_equal(alice->source[INIT_HELLO].family, AF_UNSPEC);
	}
}

/* One way through two crossed exchanges: at each step, which of the datagrams in flight goes next,
 * and whether it arrives. It counts through all ways like an odometer. */
struct order {
	size_t choice[8], choices[8];
	size_t len;
};

static bool next_order(struct order *order)
{
	while (order->len && ++order->choice[order->len - 1] == order->choices[order->len - 1])
		order->choice[--order->len] = 0;
	return order->len > 0;
}

static size_t list_held(struct sim *sim, struct sim_datagram *held[2])
{
	struct sim_datagram *datagram;
	size_t count = 0;

	TAILQ_FOREACH (datagram, &sim->flying, link) {
		if (!rp_claims(datagram->data[0]))
			continue;
		assert_in_range(count, 0, 1);
		held[count++] = datagram;
	}
	return count;
}

static void cross_exchanges(struct sim *sim, struct order *order)
{
	struct sim_datagram *held[2];

	sim->hold_rosenpass = true;
	sim_rekey(sim, ALICE, BOB);
	sim_rekey(sim, BOB, ALICE);
	for (order->len = 0;; order->len++) {
		sim_advance(sim, 5 * SIM_JOB_NS);

		size_t count = list_held(sim, held);

		if (count == 0)
			break;
		assert_in_range(order->len, 0, ARRAY_LEN(order->choice) - 1);
		order->choices[order->len] = 2 * count;
		if (order->choice[order->len] % 2)
			sim_lose(sim, held[order->choice[order->len] / 2]);
		else
			sim_deliver(sim, held[order->choice[order->len] / 2]);
	}
	sim->hold_rosenpass = false;
}

static void R11_every_order_and_loss_of_crossed_exchanges_ends_in_one_key(void **state)
{
	struct sim *sim = *state;
	struct order order = {0};
	size_t count = 0;

	world_start(sim);
	do {
		uint64_t start_ns = sim->now_ns;

		cross_exchanges(sim, &order);
		sim_advance(sim, SECONDS(9));
		world_assert_one_key(sim);
		assert_true(sim_status(sim, ALICE, BOB).key_born_ns > start_ns);
		assert_int_equal(sim_status(sim, ALICE, BOB).key_born_ns,
				 sim->hosts[ALICE].tally[BOB].key_ns);
		assert_int_equal(sim_status(sim, BOB, ALICE).key_born_ns,
				 sim->hosts[BOB].tally[ALICE].key_ns);
		assert_true(world_carries_traffic(sim));
		count++;
	} while (next_order(&order));
	printf("%zu orders\n", count);
	assert_true(count > 300);
}

static void a_wrong_rosenpass_key_passes_nothing(void **state)
{
	struct sim *sim = *state;

	sim->hosts[BOB].peers[ALICE].key_pair = CAROL;
	world_start(sim);
	world_assert_blocked(sim, SECONDS(200));
	assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_EXCHANGE_UNANSWERED);
	assert_int_not_equal(sim->hosts[ALICE].tally[BOB].events[NODE_EVENT_UNREACHABLE], 0);
}

static void R13_an_exchanged_key_does_not_stand_in_for_a_wireguard_key(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].secret = sim->hosts[CAROL].secret;
	world_start(sim);
	world_assert_one_key(sim);
	world_assert_blocked(sim, SECONDS(20));
	assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_HANDSHAKE_UNANSWERED);
}

static void a_preshared_key_that_differs_is_named(void **state)
{
	struct sim *sim = *state;

	sim->hosts[BOB].peers[ALICE].psk = 1;
	world_start(sim);
	world_assert_blocked(sim, SECONDS(20));
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_PSK_DIFFERS);
}

static void a_profile_that_differs_is_named_with_the_configured_one(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].profile = RP_V03_156;
	world_start(sim);
	world_assert_blocked(sim, SECONDS(20));

	const struct peer_status status = sim_status(sim, BOB, ALICE);

	assert_string_equal(reason_explain(&status).text,
			    "the peer's Rosenpass profile differs: it speaks v03-156, and v02-188 "
			    "is configured");
}

static void classical_preshared_keys_that_differ_are_named_at_both_ends(void **state)
{
	struct sim *sim = *state;

	sim->hosts[ALICE].peers[BOB].rosenpass = sim->hosts[BOB].peers[ALICE].rosenpass = false;
	sim->hosts[BOB].peers[ALICE].psk = 1;
	world_start(sim);
	world_assert_blocked(sim, SECONDS(20));
	assert_int_equal(sim_status(sim, ALICE, BOB).reason, REASON_HANDSHAKE_REFUSED);
	assert_int_equal(sim_status(sim, BOB, ALICE).reason, REASON_HANDSHAKE_REFUSED);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(a_restart_of_the_side_with_the_endpoint_costs_under_2_s),
		WORLD_TEST(a_restart_of_the_side_without_costs_under_20_s),
		WORLD_TEST(a_resume_behind_a_new_port_costs_under_2_s),
		WORLD_TEST(a_clock_that_went_back_is_healed_by_the_other_end),
		WORLD_TEST(a_link_that_is_down_is_silent_and_comes_back),
		WORLD_TEST(an_unanswered_exchange_gives_up_its_sticky_source),
		WORLD_TEST(a_change_of_route_reaches_an_exchange_that_is_under_way),
		WORLD_TEST(R11_every_order_and_loss_of_crossed_exchanges_ends_in_one_key),
		WORLD_TEST(a_wrong_rosenpass_key_passes_nothing),
		WORLD_TEST(R13_an_exchanged_key_does_not_stand_in_for_a_wireguard_key),
		WORLD_TEST(a_preshared_key_that_differs_is_named),
		WORLD_TEST(a_profile_that_differs_is_named_with_the_configured_one),
		WORLD_TEST(classical_preshared_keys_that_differ_are_named_at_both_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
