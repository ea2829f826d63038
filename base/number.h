/* Strict reading of unsigned numbers. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Reads @text, which must be nothing but decimal digits, with a value of at most @max. */
MUST_USE bool number_parse(uint64_t *out, const char *text, uint64_t max);
