/* The threads that carry batches of packets. Lane 0 is the event loop itself, and the others are
 * helpers. A helper is woken only when a read has left input behind, and sleeps when one has not.
 *
 * A lane calls the node under the lock, and only for the steps of a batch. All else is the loop's,
 * and happens while it holds the lanes: then no batch is under way. */
#pragma once

#include "base/crew.h"
#include "base/time/clock.h"
#include "config/request/request.h"

#include <pthread.h>

/* Carries one batch from @source, which is below 32. Returns whether it left input behind. Adds the
 * time that it spent spinning to @spun_ns. */
typedef bool lane_fn(void *owner, size_t lane, unsigned source, uint64_t *spun_ns);

struct helper {
	struct lanes *lanes;
	pthread_t thread;
	pthread_cond_t wake;
	bool is_asleep;
	unsigned last_source;
	uint64_t rest_until_ns;

	/* How its time awake has gone, since that was last judged. */
	uint64_t mark_ns, awake_ns, spun_ns, cpu_mark_ns;
};

struct lanes {
	struct crew crew; /* For the loop, while it holds the lanes. */
	lane_fn *carry;
	void *owner;
	bool may_rest; /* A helper that gets too little done stays asleep for a while. */

	pthread_mutex_t lock; /* Guards the node, and the rest. */
	pthread_cond_t quiet;
	unsigned hot_sources; /* A bit for each that has input waiting. */
	size_t busy_count;
	unsigned holds;
	bool is_stopping;
	struct {
		crew_fn *fn;
		void *context;
		size_t count, next;
	} chore;
	size_t helper_count;
	struct helper helpers[THREADS_MAX - 1];
};

/* Set @carry, @owner and @may_rest first. Returns 0 once all threads run, or -errno. */
MUST_USE int lanes_start(struct lanes *lanes, size_t count);
/* Also after a failure to start. */
void lanes_stop(struct lanes *lanes);

/* Carries one batch on the loop, and calls for help if that leaves input behind. */
void lanes_carry(struct lanes *lanes, unsigned source);

/* Waits until no helper has a batch, and lets none take one until the release. Holds may nest. */
void lanes_hold(struct lanes *lanes);
void lanes_release(struct lanes *lanes);

static inline void lanes_lock(struct lanes *lanes)
{
	pthread_mutex_lock(&lanes->lock);
}

static inline void lanes_unlock(struct lanes *lanes)
{
	pthread_mutex_unlock(&lanes->lock);
}
