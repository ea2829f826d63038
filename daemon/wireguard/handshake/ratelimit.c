#include "daemon/wireguard/handshake/ratelimit.h"

#include <stdlib.h>
#include <string.h>

struct wg_source {
	struct table_entry entry;
	TAILQ_ENTRY(wg_source) link;
	struct ip_addr addr;
	struct rate bucket;
	uint64_t used_ns;
};

void wg_ratelimit_init(struct wg_ratelimit *limit, struct rng *rng)
{
	*limit = (struct wg_ratelimit){0};
	rng_fill(rng, &limit->hash_key, sizeof(limit->hash_key));
	TAILQ_INIT(&limit->by_use);
}

void wg_ratelimit_fini(struct wg_ratelimit *limit)
{
	wg_ratelimit_expire(limit, TIME_NEVER);
	table_fini(&limit->table);
}

/* Finds or makes the source, and leaves it out of the list. */
static struct wg_source *take_source(struct wg_ratelimit *limit, const struct ip_addr *addr)
{
	uint64_t hash = short_hash(&limit->hash_key, addr, sizeof(*addr));
	struct wg_source *source;

	for (struct table_entry *e = table_first(&limit->table, hash); e; e = table_next(e)) {
		source = CONTAINER_OF(e, struct wg_source, entry);
		if (ip_addr_compare(&source->addr, addr) == 0) {
			TAILQ_REMOVE(&limit->by_use, source, link);
			return source;
		}
	}
	source = limit->table.count < RATELIMIT_SOURCES_MAX ? malloc(sizeof(*source)) : NULL;
	if (!source)
		return NULL;
	*source = (struct wg_source){.addr = *addr};
	table_insert(&limit->table, &source->entry, hash);
	return source;
}

bool wg_ratelimit_allow(struct wg_ratelimit *limit, const struct ip_addr *addr,
			const struct instant *now)
{
	struct ip_addr network = *addr;

	memset(&network.bytes[8], 0, 8); /* Whoever has one IPv6 address has its whole /64. */
	wg_ratelimit_expire(limit, now->ns);

	struct wg_source *source = take_source(limit, &network);

	if (!source)
		return false;
	source->used_ns = now->ns;
	TAILQ_INSERT_TAIL(&limit->by_use, source, link);
	return rate_take(&source->bucket, RATELIMIT_COST_NS, RATELIMIT_BURST, now);
}

static uint64_t idle_at_ns(const struct wg_source *source)
{
	return source->used_ns + RATELIMIT_IDLE_NS + 1;
}

void wg_ratelimit_expire(struct wg_ratelimit *limit, uint64_t now_ns)
{
	for (struct wg_source *source = TAILQ_FIRST(&limit->by_use), *next;
	     source && idle_at_ns(source) <= now_ns; source = next) {
		next = TAILQ_NEXT(source, link);
		TAILQ_REMOVE(&limit->by_use, source, link);
		table_remove(&limit->table, &source->entry);
		free(source);
	}
}

uint64_t wg_ratelimit_deadline_ns(const struct wg_ratelimit *limit)
{
	return TAILQ_EMPTY(&limit->by_use) ? TIME_NEVER : idle_at_ns(TAILQ_FIRST(&limit->by_use));
}
