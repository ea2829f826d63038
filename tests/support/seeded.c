#include "tests/support/seeded.h"

#include "base/compiler.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* SplitMix64. */
static uint64_t next_word(struct seeded *s)
{
	uint64_t z = s->state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static void fill(struct rng *rng, void *out, size_t len)
{
	struct seeded *s = CONTAINER_OF(rng, struct seeded, rng);

	for (size_t at = 0; at < len; at += sizeof(uint64_t)) {
		uint64_t word = next_word(s);

		memcpy((uint8_t *)out + at, &word, MIN(sizeof(word), len - at));
	}
}

void seeded_init(struct seeded *s, uint64_t seed)
{
	*s = (struct seeded){.rng.fill = fill, .state = seed};
	s->state = next_word(s);
}

uint64_t seeded_run_seed(void)
{
	const char *text = getenv("WGD_TEST_SEED");
	uint64_t seed = text ? strtoull(text, NULL, 0) : 1;

	printf("WGD_TEST_SEED=%" PRIu64 "\n", seed);
	return seed;
}
