/* Wiping what finished calls have left on the stack: spilled registers, and the working state of
 * libraries that do not wipe their own. */
#pragma once

#include <stddef.h>

/* Enough for hashes and AEADs, and for the KEMs. A thread that runs jobs needs a larger stack. */
#define RP_SCRUB_SYMMETRIC_LEN (16 * 1024)
#define RP_SCRUB_KEM_LEN (128 * 1024)

/* Zeroes @len bytes below the caller's frame. */
void rp_scrub_stack(size_t len);
