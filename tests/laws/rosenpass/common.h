/* What the Rosenpass laws share. */
#pragma once

#include "tests/laws/law.h"
#include "tests/laws/rosenpass/model.h"
#include "tests/support/seeded.h"

#include <string.h>

#define SECONDS(n) ((n)*NS_PER_S)

/* Seeded by one draw. A fuzzer that chose each byte could give two exchanges the same ephemeral
 * keys, which no law promises to survive. */
static inline struct rng *draw_rng(void)
{
	static struct seeded seeded;

	seeded_init(&seeded, law_u64());
	return &seeded.rng;
}

static inline enum rp_profile draw_profile(void)
{
	return (enum rp_profile)law_below(RP_PROFILE_COUNT);
}

/* The naive model, in the place of @party's peer. */
static inline struct model model_facing(const struct party *party)
{
	const struct party_setup *setup = &party->setup;

	return (struct model){setup->profile, setup->theirs, setup->ours, .psk = setup->psk};
}

static inline bool same_key(struct sym_key a, struct sym_key b)
{
	return memcmp(&a, &b, sizeof(a)) == 0;
}

static inline bool same_frame(const struct rp_frame *a, const struct rp_frame *b)
{
	return a->len == b->len && memcmp(a->bytes, b->bytes, a->len) == 0;
}

static inline void flip_bit(uint8_t *bytes, size_t bit)
{
	bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
}
