/* Law R13 at scale: on a clean link, rotations lose no packet. */
#include "tests/sim/world.h"

#include <stdio.h>

/* Traffic starts before the first datagram of a rotation, and goes on until both ends have sent
 * under the new session for longer than a round trip. */
#define MARGIN_NS MS(120)

static void talk(struct sim *sim, uint64_t duration_ns)
{
	for (uint64_t passed_ns = 0; passed_ns < duration_ns; passed_ns += MS(1)) {
		sim_send(sim, ALICE, BOB);
		sim_send(sim, BOB, ALICE);
		sim_advance(sim, MS(1));
	}
}

static void R13_rotations_lose_no_packet(void **state)
{
	struct sim *sim = *state;
	const struct sim_tally *alice = &sim->hosts[ALICE].tally[BOB];
	const struct sim_tally *bob = &sim->hosts[BOB].tally[ALICE];
	const uint64_t rotations = world_rotations(300);

	world_start(sim);
	for (uint64_t done = 1; done <= rotations; done++) {
		uint64_t due_ns = MIN(sim_status(sim, ALICE, BOB).next_exchange_ns,
				      sim_status(sim, BOB, ALICE).next_exchange_ns);

		sim_advance(sim, due_ns - MARGIN_NS - sim->now_ns);
		while (MIN(alice->events[NODE_EVENT_ROTATED], bob->events[NODE_EVENT_ROTATED]) ==
		       done) {
			talk(sim, MS(1));
			assert_true(sim->now_ns < due_ns + SECONDS(2));
		}
		talk(sim, MARGIN_NS);
		sim_advance(sim, SECONDS(1));
		assert_int_equal(bob->received, alice->sent);
		assert_int_equal(alice->received, bob->sent);
	}
	assert_int_equal(sim_status(sim, ALICE, BOB).exchanges, rotations + 1);
	printf("%ju rotations, %ju packets each way, none lost\n", (uintmax_t)rotations,
	       (uintmax_t)alice->sent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(R13_rotations_lose_no_packet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
