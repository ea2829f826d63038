/* The replay window of one receiving key (WireGuard paper, section 5.4.6), as the ring of RFC 6479.
 * A zeroed struct is an empty window. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

#define REPLAY_WORDS 128
/* How far a counter may lag. One word of the ring is spent on sliding by whole words. */
#define REPLAY_WINDOW ((REPLAY_WORDS - 1) * 64)

struct wg_replay {
	uint64_t highest;
	uint64_t seen[REPLAY_WORDS]; /* Bit c % 64 of word c / 64 % REPLAY_WORDS is counter c. */
};

/* Records @counter. Returns false, and changes nothing, if it is a duplicate, too old to tell, or
 * not below REJECT_AFTER_MESSAGES. Call only after the packet authenticates, or one forged counter
 * could slide the window past all genuine traffic. */
MUST_USE bool wg_replay_accept(struct wg_replay *window, uint64_t counter);
