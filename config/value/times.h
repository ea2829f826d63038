/* Moments and lengths of time, in seconds. The parsers are as those of values.h. */
#pragma once

#include "base/compiler.h"
#include "base/error.h"

#include <stdint.h>

struct time_text {
	char text[sizeof("9999-12-31T23:59:59Z")];
};

/* RFC 3339, after 1970. A fraction of a second is dropped. */
MUST_USE int value_time(int64_t *out, const char *text, struct error *why);
struct time_text value_format_time(int64_t time);

/* A number and one of s, m, h and d, from a second to a year. */
MUST_USE int value_duration(int64_t *out, const char *text, struct error *why);
