#include "daemon/wireguard/session/index.h"

#include "base/bytes.h"
#include "base/compiler.h"

uint32_t wg_index_draw(const struct table *table, struct rng *rng)
{
	uint8_t draw[4];

	do
		rng_fill(rng, draw, sizeof(draw));
	while (wg_index_find(table, load_le32(draw)));
	return load_le32(draw);
}

void wg_index_add(struct table *table, struct wg_index *index, uint32_t value, struct wg_peer *peer)
{
	index->peer = peer;
	table_insert(table, &index->entry, value);
}

void wg_index_remove(struct table *table, struct wg_index *index)
{
	if (index->peer)
		table_remove(table, &index->entry);
	index->peer = NULL;
}

struct wg_index *wg_index_find(const struct table *table, uint32_t value)
{
	struct table_entry *entry = table_first(table, value);

	return entry ? CONTAINER_OF(entry, struct wg_index, entry) : NULL;
}
