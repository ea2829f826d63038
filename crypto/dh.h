/* X25519 (RFC 7748). */
#pragma once

#include "base/rng.h"
#include "crypto/secret.h"

struct dh_secret {
	uint8_t bytes[KEY_LEN];
};
DEFINE_WIPE(dh_secret)

struct dh_public {
	uint8_t bytes[KEY_LEN];
};

struct dh_shared {
	uint8_t bytes[KEY_LEN];
};
DEFINE_WIPE(dh_shared)

/* For qsort() and bsearch(), of anything that begins with a struct dh_public. */
int dh_public_compare(const void *a, const void *b);

void dh_clamp(struct dh_secret *secret);
/* Draws KEY_LEN bytes and clamps them. */
void dh_generate(struct dh_secret *out, struct rng *rng);
void dh_derive_public(struct dh_public *out, const struct dh_secret *secret);
/* Returns false if the result is zero, as it is for a low-order point. */
MUST_USE bool dh_agree(struct dh_shared *out, const struct dh_secret *ours,
		       const struct dh_public *theirs);
