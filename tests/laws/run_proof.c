/* The runner under CBMC, where a draw is any value at all. Only ./prove compiles it. */
#include "tests/laws/law.h"

#ifdef __CPROVER

void law_register(struct law *law)
{
	(void)law; /* The harness is named on the command line. */
}

void law_draw(void *out, size_t len)
{
	__CPROVER_havoc_slice(out, len);
}

size_t law_rest(void *out, size_t max)
{
	size_t len = law_below(max + 1);

	law_draw(out, len);
	return len;
}

#endif
