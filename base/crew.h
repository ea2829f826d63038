/* Spare threads, for code that has none of its own and takes no lock. */
#pragma once

#include <stddef.h>

typedef void crew_fn(void *context, size_t index);

struct crew {
	/* Calls @fn for each index below @count, in any order and on any thread, and waits for all.
	 */
	void (*run)(struct crew *crew, crew_fn *fn, void *context, size_t count);
};
