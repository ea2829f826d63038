/* The recent rates of one byte counter, and their graph. A zeroed struct has no samples. */
#pragma once

#include "daemon/wgctl/cli/screen.h"

#define RATES_KEPT 16

struct rates {
	bool begun;
	uint64_t total, at_ns;		 /* The last sample. */
	uint64_t per_second[RATES_KEPT]; /* Oldest first. */
};

/* A counter that fell has been reset, and is taken as a new beginning. */
void rates_sample(struct rates *rates, uint64_t total, uint64_t now_ns);
uint64_t rates_latest(const struct rates *rates);
uint64_t rates_sum(const struct rates *rates);
/* One bar for each rate, scaled to the highest. Only a rate of zero gets the lowest bar. */
struct shown rates_graph(const struct rates *rates);
