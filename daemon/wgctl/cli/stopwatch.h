/* The clock that wgctl measures its waits with. */
#pragma once

#include "base/time/clock.h"

static inline uint64_t stopwatch_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}
