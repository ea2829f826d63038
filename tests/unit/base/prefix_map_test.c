#include "base/net/prefix_map.h"
#include "tests/support/seeded.h"
#include "tests/support/test.h"

#define COUNT 40

/* From few enough that they often nest and repeat. */
static struct ip_prefix draw(struct seeded *seeded)
{
	uint8_t bytes[3];

	rng_fill(&seeded->rng, bytes, sizeof(bytes));
	return ip_prefix_network(
		&(struct ip_prefix){{bytes[0] % 2 ? AF_INET : AF_INET6, {bytes[1]}}, bytes[2] % 9});
}

static void compare_with_a_list(const struct prefix_map *map, const struct ip_prefix *list,
				const struct ip_prefix *sought)
{
	const struct prefix_entry *match = prefix_map_match(map, sought);
	size_t best = COUNT;
	bool splits = false;

	for (size_t i = 0; i < COUNT; i++) {
		if (ip_prefix_covers(&list[i], sought) &&
		    (best == COUNT || list[i].len > list[best].len))
			best = i;
		splits |= ip_prefix_covers(sought, &list[i]) && list[i].len > sought->len;
	}
	assert_int_equal(match ? match->value : COUNT, best);
	assert_int_equal(prefix_map_splits(map, sought), splits);
}

static void the_longest_match_wins_and_of_equals_the_first(void **state)
{
	struct ip_prefix list[COUNT];
	struct seeded seeded;

	(void)state;
	seeded_init(&seeded, seeded_run_seed());
	for (int round = 0; round < 200; round++) {
		CLEANUP(prefix_map_fini) struct prefix_map map = {0};

		for (uint32_t i = 0; i < COUNT; i++) {
			list[i] = draw(&seeded);
			prefix_map_add(&map, &list[i], i);
		}
		prefix_map_sort(&map);
		for (int i = 0; i < COUNT; i++) {
			const struct ip_prefix sought = draw(&seeded);

			compare_with_a_list(&map, list, &sought);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_longest_match_wins_and_of_equals_the_first)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
