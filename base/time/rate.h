/* A rate limit that fits in one number. A zeroed struct has its whole burst to give. */
#pragma once

#include "base/compiler.h"
#include "base/time/clock.h"

#include <stdbool.h>

struct rate {
	uint64_t paid_ns; /* When all that was taken so far will have been earned. */
};

static inline void rate_charge(struct rate *rate, uint64_t cost_ns, const struct instant *now)
{
	rate->paid_ns = MAX(rate->paid_ns, now->ns) + cost_ns;
}

static inline void rate_refund(struct rate *rate, uint64_t cost_ns)
{
	rate->paid_ns -= MIN(rate->paid_ns, cost_ns);
}

/* When the debt will be down to @credit_ns. */
static inline uint64_t rate_ready_ns(const struct rate *rate, uint64_t credit_ns)
{
	return rate->paid_ns - MIN(rate->paid_ns, credit_ns);
}

/* Allows one event each @gap_ns, and @burst at once. */
MUST_USE static inline bool rate_take(struct rate *rate, uint64_t gap_ns, unsigned burst,
				      const struct instant *now)
{
	if (rate_ready_ns(rate, (burst - 1) * gap_ns) > now->ns)
		return false;
	rate_charge(rate, gap_ns, now);
	return true;
}
