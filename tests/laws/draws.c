#include "tests/laws/draws.h"

#include "tests/laws/law.h"
#include "tests/support/seeded.h"

#include <string.h>

static const uint8_t *unread;
static size_t unread_len;
static struct seeded seeded;

void draws_begin(const uint8_t *input, size_t len, uint64_t seed)
{
	unread = input;
	unread_len = len;
	seeded_init(&seeded, seed);
}

size_t law_rest(void *out, size_t max)
{
	size_t len = unread_len < max ? unread_len : max;

	if (len == 0)
		return 0;
	memcpy(out, unread, len);
	unread += len;
	unread_len -= len;
	return len;
}

void law_draw(void *out, size_t len)
{
	size_t taken = law_rest(out, len);

	if (taken < len)
		rng_fill(&seeded.rng, (uint8_t *)out + taken, len - taken);
}
