#include "base/error.h"

#include "base/text.h"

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
	text_hide_controls(fresh.text);
	*error = fresh;
	errno = saved_errno;
}
