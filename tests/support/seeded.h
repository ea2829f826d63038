/* A repeatable source of randomness for tests. It is not cryptographic. */
#pragma once

#include "base/rng.h"

struct seeded {
	struct rng rng;
	uint64_t state;
};

void seeded_init(struct seeded *s, uint64_t seed);

/* The seed for this run: $WGD_TEST_SEED, or else 1. Printed, so that a failure can be replayed. */
uint64_t seeded_run_seed(void);
