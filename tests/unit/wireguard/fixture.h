/* Gives each test a rig of its own, as its state. */
#pragma once

#include "crypto/init.h"
#include "tests/laws/wireguard/rig.h"
#include "tests/support/seeded.h"
#include "tests/support/test.h"

static inline int set_up_rig(void **state)
{
	static struct seeded seeded;

	if (!crypto_init())
		return -1;
	seeded_init(&seeded, 1);
	*state = rig_new(&seeded.rng);
	return 0;
}

static inline int tear_down_rig(void **state)
{
	rig_free(*state);
	return 0;
}

#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_rig, tear_down_rig)
