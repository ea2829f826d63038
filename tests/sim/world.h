/* The world that most tests start from, and the questions that they ask of it. */
#pragma once

#include "tests/sim/sim.h"
#include "tests/support/test.h"

#define MS(n) ((n)*NS_PER_MS)
#define SECONDS(n) ((n)*NS_PER_S)

/* A test whose state is a struct sim of three stopped hosts. Alice and Bob are each other's
 * post-quantum peers, and only Alice has an endpoint. */
#define WORLD_TEST(name) cmocka_unit_test_setup_teardown(name, world_setup, world_teardown)
int world_setup(void **state);
int world_teardown(void **state);

/* Starts Bob, then Alice, and lets one second pass. */
void world_start(struct sim *sim);

/* Whether one packet from Alice reaches Bob, and then one comes back, within a second each. */
bool world_carries_traffic(struct sim *sim);
/* Both try to send for @duration_ns, and not one packet may arrive. */
void world_assert_blocked(struct sim *sim, uint64_t duration_ns);
/* Both have a session, with or without the layer of Rosenpass. */
void world_assert_rosenpass(struct sim *sim, bool has_it);
/* The newest keys of Alice and Bob are the same. */
void world_assert_one_key(struct sim *sim);

/* Makes the network lose, or again carry, the Rosenpass datagrams of both. */
void world_mute_rosenpass(struct sim *sim, bool mute);

/* $WGD_TEST_ROTATIONS, or else @usual. */
uint64_t world_rotations(uint64_t usual);

/* What is allocated. Skips the test where the C library does not tell. */
size_t world_heap_len(void);
