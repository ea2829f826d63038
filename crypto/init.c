#include "crypto/init.h"

#include <sodium.h>

bool crypto_init(void)
{
	return sodium_init() >= 0;
}

static void fill(struct rng *rng, void *out, size_t len)
{
	(void)rng;
	randombytes_buf(out, len);
}

struct rng *crypto_rng(void)
{
	static struct rng kernel = {.fill = fill};

	return &kernel;
}
