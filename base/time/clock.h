/* Time as the protocols see it. Only the outer layer reads a clock; it passes `now` down. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* A deadline that never comes, and the time of something that has not happened. */
#define TIME_NEVER UINT64_MAX

struct instant {
	uint64_t ns; /* CLOCK_BOOTTIME, which counts through suspend. Measures every age. */
	struct timespec wall; /* May step. Only for handshake timestamps and display. */
};

/* How long ago @then_ns was. What has never happened is older than any limit. */
static inline uint64_t age_ns(uint64_t then_ns, const struct instant *now)
{
	return then_ns == TIME_NEVER ? TIME_NEVER : now->ns - then_ns;
}
