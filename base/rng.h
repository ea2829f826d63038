/* Randomness as an input. The programs pass crypto_rng(); tests pass a seeded source. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct rng {
	void (*fill)(struct rng *rng, void *out, size_t len);
};

static inline void rng_fill(struct rng *rng, void *out, size_t len)
{
	rng->fill(rng, out, len);
}

/* A number in 0..@limit-1. The bias, under @limit / 2^64, is fine for jitter. */
static inline uint64_t rng_below(struct rng *rng, uint64_t limit)
{
	uint64_t draw;

	rng_fill(rng, &draw, sizeof(draw));
	return draw % limit;
}
