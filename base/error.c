#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_set(struct error *error, const char *format, ...)
{
	const int saved_errno = errno;
	struct error fresh = {0};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(fresh.text, sizeof(fresh.text), format, arguments);
	va_end(arguments);
	for (char *c = fresh.text; *c; c++) {
		/* In UTF-8, c2 80 to c2 9f are the C1 controls, which terminals obey too. */
		if (c[0] == '\xc2' && (c[1] & 0xe0) == 0x80)
			c[0] = c[1] = '?';
		else if (iscntrl((unsigned char)*c))
			*c = '?';
	}
	*error = fresh;
	errno = saved_errno;
}
