/* How much stack to wipe after a step. Finished calls leave spilled registers there, and the
 * working state of libraries that do not wipe their own. */
#pragma once

/* Enough for hashes and AEADs, and for the KEMs. A thread that runs jobs needs a larger stack. */
#define RP_SCRUB_SYMMETRIC_LEN (16 * 1024)
#define RP_SCRUB_KEM_LEN (128 * 1024)
