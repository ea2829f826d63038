/* What all runners share. */
#include "tests/laws/law.h"

struct law *law_first;

void law_register(struct law *law)
{
	static struct law **end = &law_first;

	*end = law;
	end = &law->next;
}

static void fill(struct rng *rng, void *out, size_t len)
{
	(void)rng;
	law_draw(out, len);
}

struct rng *law_rng(void)
{
	static struct rng rng = {.fill = fill};

	return &rng;
}
