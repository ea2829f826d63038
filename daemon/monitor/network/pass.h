/* One pass over the kernel's network: survey, plan, add what is missing, remove what is not wanted.
 */
#pragma once

#include "daemon/monitor/network/made.h"

struct wishes {
	/* Either may be NULL. Nothing is removed unless there is @settled alone. */
	const struct intent *settled, *proposed;
	bool refuses_clashes; /* Fail, and change nothing, if another link has one of the new
				 routes. */
};

/* Goes on past an item that the kernel refuses, and then reports the first. */
MUST_USE bool pass_run(struct made *made, const struct wishes *wishes, struct error *error);
