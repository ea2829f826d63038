/* The indices by which peers name our pending initiations and our sessions.
 *
 * We draw them at random, so an index is its own hash: a stranger can choose what is looked up, but
 * not what is in the table. */
#pragma once

#include "base/rng.h"
#include "base/table.h"

#include <stdbool.h>

struct wg_index {
	struct table_entry entry;
	struct wg_peer *peer; /* NULL while not in a table. */
	bool is_session;      /* Or else an initiation. */
};

static inline uint32_t wg_index_value(const struct wg_index *index)
{
	return (uint32_t)index->entry.hash;
}

/* Draws until it has a value that is not in use. */
uint32_t wg_index_draw(const struct table *table, struct rng *rng);
/* @value must not be in use. */
void wg_index_add(struct table *table, struct wg_index *index, uint32_t value,
		  struct wg_peer *peer);
/* Accepts an index that is not in the table. */
void wg_index_remove(struct table *table, struct wg_index *index);
struct wg_index *wg_index_find(const struct table *table, uint32_t value);
