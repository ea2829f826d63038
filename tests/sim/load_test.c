/* A node with too much to do: floods of InitHellos, and a thousand peers that do not answer. */
#include "tests/sim/world.h"

#include <stdio.h>
#include <string.h>

/* Ten times what the simulated worker's tenth can take. More would only be dropped sooner. */
#define FLOOD_GAP_NS MS(1)
#define FLOOD_SOURCES 65000
#define RECORDINGS 100 /* More than the answer cache holds. */
#define HELLO_LEN 1092

struct flood {
	uint8_t hellos[RECORDINGS][HELLO_LEN];
	uint64_t sent;
};

/* Half are InitHellos that Alice has sent, and half are forged with a good mac. */
static void record(struct sim *sim, struct flood *flood)
{
	flood->sent = 0;
	for (size_t i = 0; i < RECORDINGS; i++) {
		sim_rekey(sim, ALICE, BOB);
		sim_advance(sim, MS(10));
		memcpy(flood->hellos[i], TAILQ_FIRST(&sim->flying)->data, HELLO_LEN);
		assert_int_equal(flood->hellos[i][0], INIT_HELLO);
		sim_lose(sim, TAILQ_FIRST(&sim->flying));
		if (i % 2) {
			flood->hellos[i][100] ^= 1;
			sim_sign(sim, BOB, RP_V02_188, flood->hellos[i], HELLO_LEN);
		}
	}
	sim_advance(sim, SECONDS(2));
}

static void pour(struct sim *sim, struct flood *flood, uint64_t duration_ns)
{
	for (uint64_t passed_ns = 0; passed_ns < duration_ns; passed_ns += FLOOD_GAP_NS) {
		const struct endpoint from = sim_outsider((uint32_t)sim_draw(sim, FLOOD_SOURCES));

		sim_inject(sim, &from, sim_endpoint(BOB, SIM_PORT),
			   flood->hellos[flood->sent++ % RECORDINGS], HELLO_LEN);
		sim_advance(sim, FLOOD_GAP_NS);
	}
}

static void under_a_flood_keys_rotate_on_time_and_a_known_peer_reconnects(void **state)
{
	static struct flood flood;
	struct sim *sim = *state;
	const struct sim_tally *bob = &sim->hosts[BOB].tally[ALICE];

	sim->hosts[BOB].mute[INIT_HELLO] = true; /* Rotation must get through the flood. */
	world_start(sim);
	record(sim, &flood);

	const uint64_t due_ns = sim_status(sim, ALICE, BOB).next_exchange_ns;
	const uint64_t keys = bob->events[NODE_EVENT_KEY];

	sim_advance(sim, due_ns - SECONDS(20) - sim->now_ns);
	pour(sim, &flood, SECONDS(10));

	const size_t heap_len = world_heap_len();

	pour(sim, &flood, SECONDS(10) + MS(200));
	assert_int_equal(bob->events[NODE_EVENT_KEY], keys + 1);
	assert_in_range(world_heap_len(), 0, heap_len + 16384);

	sim_start(sim, ALICE);
	sim_send(sim, ALICE, BOB);
	pour(sim, &flood, SECONDS(1));
	assert_int_equal(bob->received, 1);
	assert_in_range(sim->outsider_bytes, 1, flood.sent * HELLO_LEN);
}

static void a_thousand_absent_peers_delay_no_rotation(void **state)
{
	enum {
		GHOSTS = 1000
	};
	struct sim *sim = *state;
	struct sim_host *hub = &sim->hosts[BOB];
	const struct sim_tally *alice = &sim->hosts[ALICE].tally[BOB];

	world_start(sim);

	const size_t heap_len = world_heap_len();

	hub->ghosts = GHOSTS;
	assert_int_equal(sim_reload(sim, BOB), 0);
	for (int rotation = 0; rotation < 2; rotation++) {
		const uint64_t born_ns = alice->key_ns;

		sim_advance(sim, born_ns + SECONDS(126) - sim->now_ns);
		assert_in_range(alice->key_ns - born_ns, SECONDS(120), SECONDS(126));
		assert_true(world_carries_traffic(sim));
	}

	/* By now it has backed off to one InitHello a minute for each, and those take turns. */
	const uint64_t hellos = hub->datagrams[INIT_HELLO];

	for (int tenth = 0; tenth < 600; tenth++) {
		const uint64_t before = hub->datagrams[INIT_HELLO];

		sim_advance(sim, MS(100));
		assert_in_range(hub->datagrams[INIT_HELLO] - before, 0, 21);
	}
	assert_in_range(hub->datagrams[INIT_HELLO] - hellos, GHOSTS - 1, GHOSTS + 1);

	const size_t peer_len = (world_heap_len() - heap_len) / GHOSTS;

	printf("%zu bytes of heap for each peer\n", peer_len);
	assert_in_range(peer_len, 0, 8000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORLD_TEST(under_a_flood_keys_rotate_on_time_and_a_known_peer_reconnects),
		WORLD_TEST(a_thousand_absent_peers_delay_no_rotation),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
