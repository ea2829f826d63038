/* Law G2 for a whole node: each allocation fails in turn. */
#include "tests/sim/world.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
	size_t calls, failing_call; /* Counted from 1. */
	void *live[1024];
	size_t live_count;
} heap;

typeof(malloc) __real_malloc, __wrap_malloc;
typeof(calloc) __real_calloc, __wrap_calloc;
typeof(strdup) __real_strdup, __wrap_strdup;
typeof(free) __real_free, __wrap_free;

static bool fails(void)
{
	return ++heap.calls == heap.failing_call;
}

static void *track(void *memory)
{
	assert_true(heap.live_count < ARRAY_LEN(heap.live));
	return heap.live[heap.live_count++] = memory;
}

void *__wrap_malloc(size_t len)
{
	return fails() ? NULL : track(__real_malloc(len));
}

void *__wrap_calloc(size_t count, size_t len)
{
	return fails() ? NULL : track(__real_calloc(count, len));
}

char *__wrap_strdup(const char *text)
{
	return fails() ? NULL : track(__real_strdup(text));
}

void __wrap_free(void *memory)
{
	for (size_t i = 0; i < heap.live_count; i++)
		if (heap.live[i] == memory)
			heap.live[i] = heap.live[--heap.live_count];
	__real_free(memory);
}

static void start(struct sim *sim, size_t host)
{
	int error = sim_try_start(sim, host);

	if (error) {
		assert_int_equal(error, -ENOMEM);
		sim_start(sim, host);
	}
}

static void assert_reaches(struct sim *sim, size_t from, size_t to, uint64_t limit_ns)
{
	assert_int_not_equal(sim_time_to_reach(sim, from, to, limit_ns), TIME_NEVER);
}

/* The new file adds Carol and revokes Alice's keys. If it is refused, neither has happened. */
static void reload_bob(struct sim *sim)
{
	static char name[] = "carol", label[] = "example.org,test";
	struct sim_host *bob = &sim->hosts[BOB];
	const struct instant now = sim_now(bob);
	struct peer_status status;

	sim_pair(sim, BOB, CAROL);
	bob->peers[CAROL].name = name;
	bob->peers[CAROL].label = sim->hosts[CAROL].peers[BOB].label = label;
	bob->peers[ALICE].psk = 1;

	int error = sim_reload(sim, BOB);

	if (error) {
		assert_int_equal(error, -ENOMEM);
		assert_false(node_find_peer(bob->node, &sim->hosts[CAROL].public, &status, &now));
		assert_reaches(sim, BOB, ALICE, MS(100));
		assert_int_equal(sim_reload(sim, BOB), 0);
	}
	assert_int_equal(sim_status(sim, BOB, ALICE).protection, PROTECTION_NONE);
	assert_string_equal(sim_status(sim, BOB, CAROL).name, name);
}

static void live(struct sim *sim)
{
	start(sim, BOB);
	start(sim, ALICE);
	assert_reaches(sim, ALICE, BOB, SECONDS(7));
	assert_reaches(sim, BOB, ALICE, SECONDS(1));
	reload_bob(sim);
	start(sim, CAROL);
	assert_reaches(sim, CAROL, BOB, SECONDS(7));
}

static void G2_a_failed_allocation_fails_only_its_operation_and_leaks_nothing(void **state)
{
	const uint64_t seed = seeded_run_seed();

	(void)state;
	do {
		struct sim *sim = sim_new(seed, 3);

		sim_pair(sim, ALICE, BOB);
		sim->hosts[BOB].peers[ALICE].endpoint = false;
		heap.calls = 0;
		heap.failing_call++;
		live(sim);
		sim_free(sim);
		assert_int_equal(heap.live_count, 0);
	} while (heap.calls >= heap.failing_call);
	heap.failing_call = 0;
	printf("%zu allocations\n", heap.calls);
	assert_true(heap.calls > 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(G2_a_failed_allocation_fails_only_its_operation_and_leaks_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
