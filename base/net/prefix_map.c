#include "base/net/prefix_map.h"

#include <stdlib.h>

static struct prefix_entry *entries_of(const struct prefix_map *map)
{
	return (void *)map->entries.data;
}

static size_t count_of(const struct prefix_map *map)
{
	return map->entries.len / sizeof(struct prefix_entry);
}

void prefix_map_fini(struct prefix_map *map)
{
	buffer_fini(&map->entries);
	*map = (struct prefix_map){0};
}

void prefix_map_add(struct prefix_map *map, const struct ip_prefix *prefix, uint32_t value)
{
	const struct prefix_entry entry = {ip_prefix_network(prefix), value,
					   (uint32_t)count_of(map)};

	buffer_append(&map->entries, &entry, sizeof(entry));
	map->has_len[prefix->len] = true;
}

static int compare_entries(const void *left, const void *right)
{
	const struct prefix_entry *a = left, *b = right;
	const int order = ip_prefix_compare(&a->prefix, &b->prefix);

	return order ? order : (a->order > b->order) - (a->order < b->order);
}

void prefix_map_sort(struct prefix_map *map)
{
	struct prefix_entry *entries = entries_of(map);
	size_t kept = 0;

	if (!entries)
		return;
	qsort(entries, count_of(map), sizeof(*entries), compare_entries);
	for (size_t i = 0; i < count_of(map); i++) {
		if (kept && ip_prefix_compare(&entries[kept - 1].prefix, &entries[i].prefix) == 0)
			continue;
		entries[kept] = entries[i];
		entries[kept++].order = 0;
	}
	buffer_truncate(&map->entries, kept * sizeof(*entries));
	map->sorted_count = kept;
}

/* How many entries sort before @prefix or equal it. */
static size_t count_up_to(const struct prefix_map *map, const struct ip_prefix *prefix)
{
	size_t low = 0, high = map->sorted_count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (ip_prefix_compare(&entries_of(map)[middle].prefix, prefix) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct prefix_entry *prefix_map_match(const struct prefix_map *map,
					    const struct ip_prefix *prefix)
{
	for (int len = prefix->len; len >= 0; len--) {
		if (!map->has_len[len])
			continue;

		const struct ip_prefix outer =
			ip_prefix_network(&(struct ip_prefix){prefix->addr, (uint8_t)len});
		const size_t count = count_up_to(map, &outer);

		if (count && ip_prefix_compare(&entries_of(map)[count - 1].prefix, &outer) == 0)
			return &entries_of(map)[count - 1];
	}
	return NULL;
}

/* In this order, what lies within a prefix comes right after it. */
bool prefix_map_splits(const struct prefix_map *map, const struct ip_prefix *prefix)
{
	const size_t next = count_up_to(map, prefix);

	return next < map->sorted_count && ip_prefix_covers(prefix, &entries_of(map)[next].prefix);
}

/* NOLINTNEXTLINE(misc-no-recursion): one level for each bit. */
bool prefix_map_covers(const struct prefix_map *map, const struct ip_prefix *prefix)
{
	struct ip_prefix low = {prefix->addr, (uint8_t)(prefix->len + 1)}, high = low;

	if (prefix_map_match(map, prefix))
		return true;
	if (!prefix_map_splits(map, prefix))
		return false;
	high.addr.bytes[prefix->len / 8] |= (uint8_t)(0x80 >> prefix->len % 8);
	return prefix_map_covers(map, &low) && prefix_map_covers(map, &high);
}
