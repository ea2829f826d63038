/* The allocator of this program's own code, which can fail on request and knows what is live. */
#pragma once

#include <stdbool.h>

/* Runs @scene once for each allocation in it, with that one failing, and then with none. Each run
 * must free all that it got. */
void heap_fail_each(void (*scene)(void));
/* Whether the failure of this run has happened yet. */
bool heap_has_failed(void);
