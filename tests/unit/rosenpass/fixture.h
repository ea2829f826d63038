/* Tests whose state is a struct couple in profile v02-188. */
#pragma once

#include "crypto/init.h"
#include "tests/laws/rosenpass/party.h"
#include "tests/support/seeded.h"
#include "tests/support/test.h"

#define MS(n) ((n)*NS_PER_MS)
#define SECONDS(n) ((n)*NS_PER_S)

#define COUPLE_TEST(name) cmocka_unit_test_setup_teardown(name, couple_setup, couple_teardown)

static inline int couple_setup(void **state)
{
	static struct couple couple;
	static struct seeded seeded;

	assert_true(crypto_init());
	seeded_init(&seeded, seeded_run_seed());
	couple_init(&couple, RP_V02_188, &seeded.rng);
	*state = &couple;
	return 0;
}

static inline int couple_teardown(void **state)
{
	couple_fini(*state);
	return 0;
}
