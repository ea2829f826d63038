/* Prefixes, each with a small value, searched as a routing table is: the longest match wins.
 *
 * Add, then sort, then search. A zeroed struct is an empty map. When memory runs out
 * @entries.failed is set, so that a writer may check once. */
#pragma once

#include "base/buffer.h"
#include "base/net/addr.h"

struct prefix_entry {
	struct ip_prefix prefix; /* Host bits cleared. */
	uint32_t value, order;
};

struct prefix_map {
	struct buffer entries;
	size_t sorted_count; /* Entries that were added since the last sort are not found. */
	bool has_len[129];
};

#define PREFIX_MAP_FOREACH(entry, map) \
	BUFFER_FOREACH (const struct prefix_entry, entry, &(map)->entries)

void prefix_map_fini(struct prefix_map *map);
void prefix_map_add(struct prefix_map *map, const struct ip_prefix *prefix, uint32_t value);
/* Orders as ip_prefix_compare() does. Of equal prefixes, the one that was added first stays. */
void prefix_map_sort(struct prefix_map *map);

/* The longest entry that covers @prefix, or NULL. */
const struct prefix_entry *prefix_map_match(const struct prefix_map *map,
					    const struct ip_prefix *prefix);
/* Whether the entries together hold all of @prefix. */
bool prefix_map_covers(const struct prefix_map *map, const struct ip_prefix *prefix);
/* Whether some entry is longer than @prefix and lies within it. */
bool prefix_map_splits(const struct prefix_map *map, const struct ip_prefix *prefix);
