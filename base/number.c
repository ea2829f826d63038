#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

bool number_parse(uint64_t *out, const char *text, uint64_t max)
{
	char *end;

	/* strtoull() would skip blanks and take a sign. */
	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	uint64_t value = strtoull(text, &end, 10);

	if (errno || *end || value > max)
		return false;
	*out = value;
	return true;
}
