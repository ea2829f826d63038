/* Deadlines in order, as a pairing heap whose links live inside the timers. So arming never
 * allocates and cannot fail. A zeroed heap is empty and a zeroed timer is not armed. */
#pragma once

#include "base/time/clock.h"

#include <stdbool.h>

struct timer {
	uint64_t due_ns;
	struct timer *child, *sibling;
	struct timer **link; /* The pointer that leads here; NULL while not armed. */
};

/* Must not move in memory while it holds a timer. */
struct timer_heap {
	struct timer *root;
};

/* Arms or moves @timer; TIME_NEVER cancels it. Cancel a timer before freeing it. */
void timer_set(struct timer_heap *heap, struct timer *timer, uint64_t due_ns);

/* Disarms and returns the earliest timer that is due at @now_ns, or NULL. */
struct timer *timer_take_due(struct timer_heap *heap, uint64_t now_ns);

static inline uint64_t timer_due_ns(const struct timer *timer)
{
	return timer->link ? timer->due_ns : TIME_NEVER;
}

static inline uint64_t timer_next_ns(const struct timer_heap *heap)
{
	return heap->root ? heap->root->due_ns : TIME_NEVER;
}
