#include "base/text.h"

#include <ctype.h>

void text_hide_controls(char *text)
{
	for (char *c = text; *c; c++) {
		/* In UTF-8, c2 80 to c2 9f are the C1 controls, which terminals obey too. */
		if (c[0] == '\xc2' && (c[1] & 0xe0) == 0x80)
			c[0] = c[1] = '?';
		else if (iscntrl((unsigned char)*c))
			*c = '?';
	}
}
