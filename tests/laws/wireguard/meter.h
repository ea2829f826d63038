/* Stands between the shipped code and malloc(), calloc(), free() and dh_agree(). */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct meter {
	size_t dhs;
	size_t allocations; /* Attempted. */
	size_t fail_at;	    /* The attempt of this number fails; they count from 1. */
	size_t live;
	size_t unwiped; /* Blocks that were freed with the watched secret in them. */
	const uint8_t *watched;
};

extern struct meter meter;

/* Whether these 32 bytes lie anywhere in a live block. */
bool meter_finds(const uint8_t *secret);
