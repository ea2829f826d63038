/* Start-up of the primitives, and the one source of randomness that the programs have. */
#pragma once

#include "base/compiler.h"
#include "base/rng.h"

#include <stdbool.h>

/* Call once, before anything else in this directory and before the first thread starts. */
MUST_USE bool crypto_init(void);

/* The kernel's generator. Any thread may use it. */
struct rng *crypto_rng(void);
