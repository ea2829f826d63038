/* Which blocks of a key to ask for or to send, and when to try one again. The window halves on
 * loss, but not below a size that keeps a lossy path moving. */
#pragma once

#include "daemon/channel/join.h"

struct window {
	uint64_t sent_ns[JOIN_BLOCKS]; /* TIME_NEVER unless it is under way. */
	uint8_t tries[JOIN_BLOCKS];    /* Counted up to 2. */
	bool is_done[JOIN_BLOCKS];
	size_t done_count, flying, size, threshold, growth;
	uint64_t round_trip_ns, timeout_ns;
	uint64_t shrunk_ns;
	bool was_answered; /* Since then. */
};

void window_init(struct window *window);
/* Gives a block that is to go now, and counts it as sent. */
MUST_USE bool window_next(struct window *window, size_t *index, const struct instant *now);
void window_answer(struct window *window, size_t index, const struct instant *now);
/* When window_next() may have a block although no answer has come, or TIME_NEVER. */
uint64_t window_deadline_ns(const struct window *window);
