#pragma once

#include "base/compiler.h"

#include <stdbool.h>

/* Keeps this process's memory out of core dumps, and away from others of the same user. */
MUST_USE bool dumps_forbid(void);
