/* A failure in words, carried from the layer that knows the cause to the one that reports it. */
#pragma once

#include "base/compiler.h"

struct error {
	char text[1024];
};

/* Keeps errno, and understands %m. An argument may be @error->text itself, to add context. The text
 * is cut to fit, and control characters become '?', so that it is always one harmless line. */
PRINTF_LIKE(2, 3) void error_set(struct error *error, const char *format, ...);
