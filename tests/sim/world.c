#include "tests/sim/world.h"

#include "base/number.h"

#include <malloc.h>
#include <stdlib.h>

int world_setup(void **state)
{
	struct sim *sim = sim_new(seeded_run_seed(), 3);

	sim_pair(sim, ALICE, BOB);
	sim->hosts[BOB].peers[ALICE].endpoint = false;
	*state = sim;
	return 0;
}

int world_teardown(void **state)
{
	sim_free(*state);
	return 0;
}

void world_start(struct sim *sim)
{
	sim_start(sim, BOB);
	sim_start(sim, ALICE);
	sim_advance(sim, SECONDS(1));
}

bool world_carries_traffic(struct sim *sim)
{
	return sim_time_to_reach(sim, ALICE, BOB, SECONDS(1)) != TIME_NEVER &&
	       sim_time_to_reach(sim, BOB, ALICE, SECONDS(1)) != TIME_NEVER;
}

static uint64_t received(const struct sim *sim)
{
	return sim->hosts[ALICE].tally[BOB].received + sim->hosts[BOB].tally[ALICE].received;
}

void world_assert_blocked(struct sim *sim, uint64_t duration_ns)
{
	uint64_t before = received(sim);

	for (uint64_t passed_ns = 0; passed_ns < duration_ns; passed_ns += MS(500)) {
		sim_send(sim, ALICE, BOB);
		sim_send(sim, BOB, ALICE);
		sim_advance(sim, MS(500));
	}
	assert_int_equal(received(sim), before);
}

void world_assert_rosenpass(struct sim *sim, bool has_it)
{
	for (size_t host = ALICE; host <= BOB; host++) {
		const struct peer_status status =
			sim_status(sim, host, host == ALICE ? BOB : ALICE);

		assert_int_equal(status.protection, PROTECTION_POST_QUANTUM);
		assert_int_equal(status.layers[LAYER_ROSENPASS], has_it);
	}
}

void world_assert_one_key(struct sim *sim)
{
	const struct sym_key *key = &sim->hosts[ALICE].tally[BOB].key;

	assert_false(secret_is_zero(key, sizeof(*key)));
	assert_memory_equal(key, &sim->hosts[BOB].tally[ALICE].key, sizeof(*key));
}

void world_mute_rosenpass(struct sim *sim, bool mute)
{
	for (int type = INIT_HELLO; type <= EMPTY_DATA; type++)
		sim->hosts[ALICE].mute[type] = sim->hosts[BOB].mute[type] = mute;
}

uint64_t world_rotations(uint64_t usual)
{
	const char *text = getenv("WGD_TEST_ROTATIONS");
	uint64_t count = usual;

	assert_true(!text || number_parse(&count, text, UINT32_MAX));
	return count;
}

size_t world_heap_len(void)
{
#ifdef WGD_HAS_MALLINFO2
	return mallinfo2().uordblks;
#else
	skip();
	return 0;
#endif
}
