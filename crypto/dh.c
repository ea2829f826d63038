#include "crypto/dh.h"

#include <sodium.h>
#include <string.h>

int dh_public_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct dh_public));
}

void dh_clamp(struct dh_secret *secret)
{
	secret->bytes[0] &= 0xf8;
	secret->bytes[31] = (uint8_t)((secret->bytes[31] & 0x7f) | 0x40);
}

void dh_generate(struct dh_secret *out, struct rng *rng)
{
	rng_fill(rng, out->bytes, sizeof(out->bytes));
	dh_clamp(out);
}

void dh_derive_public(struct dh_public *out, const struct dh_secret *secret)
{
	crypto_scalarmult_base(out->bytes, secret->bytes);
}

bool dh_agree(struct dh_shared *out, const struct dh_secret *ours, const struct dh_public *theirs)
{
	return crypto_scalarmult(out->bytes, ours->bytes, theirs->bytes) == 0;
}
