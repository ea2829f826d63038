/*
 * What a host without a clock must remember of the time, across boots (docs/bad-networks.md).
 *
 * The file is /var/lib/wgd/NAME.clock or, where that would not last, .NAME.clock beside the
 * configuration. It has "wgd-clock=1" and these lines, each with a number:
 *
 *	stamp=    The clock of our timestamps when it was written, in ms since 1970.
 *	reserve=  No timestamp that we have sent is later. A clean stop makes this the same.
 *	time=     The wall clock when we last believed it, in seconds.
 *	passed=   A deadline of the configuration that has been seen to pass; one line for each.
 */
#pragma once

#include "base/buffer.h"
#include "base/time/stamps.h"
#include "config/file/config.h"

#include <limits.h>

/* A zeroed struct is closed, and all calls accept that. */
struct clock_file {
	char path[PATH_MAX];
	struct stamps stamps;
	uint64_t reserve_ms;
	uint64_t old_reserve_ms; /* Of a run that did not stop cleanly, while we may be below it. */
	int64_t time;
	uint64_t doubted_ns; /* Since when the wall clock has disagreed with that, or TIME_NEVER. */
	struct buffer passed; /* Of int64_t, in order. */
	bool is_behind, has_warned;
};

void clock_file_open(struct clock_file *file, const char *name, const struct config *config);
void clock_file_close(struct clock_file *file, const struct config *config);

/* For an engine. */
uint64_t clock_file_floor_ms(struct clock_file *file);

/* Call it every few seconds, with the clock of the engine's timestamps. It seldom writes. */
void clock_file_follow(struct clock_file *file, uint64_t stamp_ms, const struct config *config);

/* No peer answers. Returns whether the floor has risen, because the clock is not synchronised, and
 * our timestamps may be why. */
bool clock_file_take_reserve(struct clock_file *file, const struct config *config);

bool clock_file_has_passed(const struct clock_file *file, int64_t deadline);
