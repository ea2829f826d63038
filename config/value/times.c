#include "config/value/times.h"

#include "config/value/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TIME_MAX INT64_C(253402300799) /* The end of 9999. */
#define DAY_S (24 * 60 * 60)
#define DURATION_MAX_S (366 * DAY_S)

/* Z, or an offset such as +02:00. C libraries differ in what their %z takes. */
static const char *read_zone(long *offset_s, const char *text)
{
	struct tm parts = {0};
	const char *rest = *text == '+' || *text == '-' ? strptime(text + 1, "%H", &parts) : NULL;

	if (rest && *rest)
		rest = strptime(rest + (*rest == ':'), "%M", &parts);
	*offset_s = (*text == '-' ? -60L : 60L) * (60 * parts.tm_hour + parts.tm_min);
	return *text == 'Z' || *text == 'z' ? text + 1 : rest;
}

int value_time(int64_t *out, const char *text, struct error *why)
{
	struct tm parts = {0};
	const char *rest = strptime(text, "%Y-%m-%d", &parts);
	long offset_s = 0;

	rest = rest && *rest && strchr("Tt ", *rest) ? strptime(rest + 1, "%T", &parts) : NULL;
	if (rest && *rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	rest = rest ? read_zone(&offset_s, rest + strspn(rest, " ")) : NULL;

	const int day = parts.tm_mday;

	*out = timegm(&parts) - offset_s;
	if (rest && !*rest && parts.tm_mday == day && *out > 0 && *out <= TIME_MAX)
		return 0;
	error_set(why, "%s is not a time such as 2030-01-31T17:00:00Z", value_quote(text).text);
	return -EINVAL;
}

struct time_text value_format_time(int64_t time)
{
	const time_t clamped = (time_t)MIN(time, TIME_MAX);
	struct time_text out;
	struct tm parts;

	strftime(out.text, sizeof(out.text), "%FT%TZ", gmtime_r(&clamped, &parts));
	return out;
}

int value_duration(int64_t *out, const char *text, struct error *why)
{
	static const char units[] = "smhd";
	static const int64_t unit_s[] = {1, 60, 60 * 60, DAY_S};
	char *rest;
	const long count = strtol(text, &rest, 10);
	const char *unit = *rest && !rest[1] ? strchr(units, *rest) : NULL;

	if (unit && isdigit((unsigned char)*text) && count > 0 &&
	    count <= DURATION_MAX_S / unit_s[unit - units]) {
		*out = count * unit_s[unit - units];
		return 0;
	}
	error_set(why, "%s is not a time such as 30m, 12h or 7d, of up to a year",
		  value_quote(text).text);
	return -EINVAL;
}
