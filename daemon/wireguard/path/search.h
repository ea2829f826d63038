/*
 * The search for the largest packet that a path carries, after RFC 8899. It only chooses sizes:
 * action/probe.c sends them. Sizes are those of inner packets.
 *
 * A size is given up only after several tries, at each of which a small probe got through. But the
 * limit in use backs away from it at the first, so that traffic never waits for the search.
 */
#pragma once

#include "base/time/clock.h"

#include <stdbool.h>

/* With WireGuard's, UDP's and IPv6's headers, this makes the 1,280 bytes that nearly all paths
 * carry. */
#define SEARCH_USUAL 1200U
/* A path that has carried a handshake in parts carries this. */
#define SEARCH_FLOOR 656U
#define SEARCH_TRIES 4

/* The wait for a search upwards: after the limit has fallen, since loss may have done that, and
 * after that. */
#define SEARCH_SOON_NS (30 * NS_PER_S)
#define SEARCH_AGAIN_NS (600 * NS_PER_S)

struct wg_search {
	uint32_t top;	/* The interface's MTU. */
	uint32_t limit; /* For the packets that go now. */
	uint32_t known; /* The result of the last search, or 0. */
	uint64_t rise_ns;

	uint32_t size; /* That is being tried, or 0 between searches. */
	uint32_t good, bad;
	unsigned misses;
	bool is_upwards;
};

/* For a path of which nothing is known. */
void wg_search_init(struct wg_search *search, uint32_t top);

/* Sets @size: to the top if it is time for that, and otherwise to what is known, to confirm it. */
void wg_search_begin(struct wg_search *search, const struct instant *now);

/* Takes the outcome of one try, and sets the next @size. */
void wg_search_learn(struct wg_search *search, bool has_passed, const struct instant *now);
