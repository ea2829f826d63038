/*
 * The clock of our handshakes' timestamps, which a peer takes only while they rise.
 *
 * It shows the wall clock, but never goes back. While it is ahead it runs at three quarters of the
 * pace, so that the wall clock catches up and two initiations still differ.
 */
#pragma once

#include "base/time/clock.h"

/* A zeroed clock has shown nothing. */
struct stamps {
	struct timespec last;
	uint64_t at_ns;
};

static inline struct timespec stamps_read(struct stamps *stamps, const struct instant *now)
{
	struct timespec *last = &stamps->last;
	const uint64_t ns =
		(uint64_t)last->tv_nsec + (last->tv_sec ? (now->ns - stamps->at_ns) / 4 * 3 : 0);

	last->tv_sec += (time_t)(ns / NS_PER_S);
	last->tv_nsec = (long)(ns % NS_PER_S);
	if (now->wall.tv_sec > last->tv_sec ||
	    (now->wall.tv_sec == last->tv_sec && now->wall.tv_nsec > last->tv_nsec))
		*last = now->wall;
	stamps->at_ns = now->ns;
	return *last;
}

/* In milliseconds since 1970, rounded up. */
static inline uint64_t stamps_read_ms(struct stamps *stamps, const struct instant *now)
{
	const struct timespec time = stamps_read(stamps, now);

	return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / NS_PER_MS + 1;
}

static inline void stamps_raise(struct stamps *stamps, uint64_t floor_ms, const struct instant *now)
{
	stamps_read(stamps, now);
	stamps_read(stamps, &(struct instant){now->ns,
					      {(time_t)(floor_ms / 1000),
					       (long)(floor_ms % 1000 * NS_PER_MS)}});
}
