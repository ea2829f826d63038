#include "daemon/monitor/network/plan/intent.h"

#include <stdio.h>
#include <string.h>

#define OWNER_NONE UINT32_MAX

static const sa_family_t families[] = {AF_INET, AF_INET6};

/* What is worked out on the way to an intent. */
struct sketch {
	struct prefix_map excluded;
	struct prefix_map owners; /* To the index of their peer. */
	struct prefix_map loops;  /* Prefixes that hold their own peer's endpoint... */
	struct prefix_map rounds; /* ...and those endpoints. */
	struct buffer hops;
};

static void sketch_fini(struct sketch *sketch)
{
	prefix_map_fini(&sketch->excluded);
	prefix_map_fini(&sketch->owners);
	prefix_map_fini(&sketch->loops);
	prefix_map_fini(&sketch->rounds);
	buffer_fini(&sketch->hops);
}

void intent_fini(struct intent *intent)
{
	prefix_map_fini(&intent->ways);
	prefix_map_fini(&intent->subnets);
	prefix_map_fini(&intent->hooked);
	buffer_fini(&intent->addresses);
	buffer_fini(&intent->servers);
	buffer_fini(&intent->hops);
	*intent = (struct intent){0};
}

const struct prefix_entry *intent_claim(const struct intent *intent, const struct ip_prefix *prefix)
{
	const struct prefix_entry *way = prefix_map_match(&intent->ways, prefix);

	return way && way->value != WAY_OUTSIDE ? way : NULL;
}

static bool has(const struct prefix_map *map, const struct ip_prefix *prefix)
{
	const struct prefix_entry *match = prefix_map_match(map, prefix);

	return match && match->prefix.len == prefix->len;
}

/* The kernel makes no route for a lone IPv4 address, nor for a subnet that begins with 0. */
static void take_addresses(struct intent *intent, const struct config_prefixes *addresses)
{
	buffer_append(&intent->addresses, addresses->items,
		      addresses->count * sizeof(*addresses->items));
	for (uint32_t i = 0; i < addresses->count; i++) {
		const struct ip_prefix subnet = ip_prefix_network(&addresses->items[i]);

		if (subnet.addr.family == AF_INET ? subnet.len < 32 && subnet.addr.bytes[0]
						  : subnet.len)
			prefix_map_add(&intent->subnets, &subnet, i);
	}
	prefix_map_sort(&intent->subnets);
}

static void take_servers(struct intent *intent, const struct config_texts *servers)
{
	struct ip_addr address;

	for (size_t i = 0; i < servers->count; i++)
		if (ip_addr_parse(&address, servers->items[i]))
			buffer_append(&intent->servers, &address, sizeof(address));
}

/* A hook that finds its route there from an earlier run changes nothing that we could notice. */
static void take_hooks(struct intent *intent, const struct config_texts *hooks)
{
	static const char separators[] = " \t;&|()'\"";
	char word[sizeof(struct addr_text)];
	struct ip_prefix prefix;

	for (size_t i = 0; i < hooks->count; i++) {
		for (const char *at = strstr(hooks->items[i], "route"); at && *at;) {
			const size_t len = strcspn(at, separators);

			snprintf(word, sizeof(word), "%.*s", (int)MIN(len, sizeof(word)), at);
			if (ip_prefix_parse(&prefix, word) == 0)
				prefix_map_add(&intent->hooked, &prefix, 0);
			at += len + strspn(at + len, separators);
		}
	}
	prefix_map_sort(&intent->hooked);
}

static void find_owners(struct sketch *sketch, const struct config *config,
			const struct prefix_map *extra)
{
	for (size_t i = 0; i < config->excluded.count; i++)
		prefix_map_add(&sketch->excluded, &config->excluded.items[i], 0);
	for (uint32_t p = 0; p < config->peer_count; p++)
		for (size_t i = 0; i < config->peers[p].allowed_ips.count; i++)
			prefix_map_add(&sketch->owners, &config->peers[p].allowed_ips.items[i], p);
	PREFIX_MAP_FOREACH (entry, extra)
		prefix_map_add(&sketch->owners, &entry->prefix, OWNER_NONE);
	prefix_map_sort(&sketch->excluded);
	prefix_map_sort(&sketch->owners);
}

/* A datagram for a peer cannot travel inside that peer's own tunnel. Inside another's, it can. */
static void place_endpoint(struct sketch *sketch, uint32_t peer, const struct ip_addr *endpoint)
{
	const struct ip_prefix host = ip_prefix_of_host(endpoint);
	const struct prefix_entry *owner = prefix_map_match(&sketch->owners, &host);

	if (owner && owner->value == peer)
		prefix_map_add(&sketch->rounds, &host, 0);
	else if (owner && owner->prefix.len)
		buffer_append(&sketch->hops, endpoint, sizeof(*endpoint));
	while (owner && owner->value == peer && owner->prefix.len) {
		prefix_map_add(&sketch->loops, &owner->prefix, 0);
		owner = prefix_map_match(
			&sketch->owners,
			&(struct ip_prefix){*endpoint, (uint8_t)(owner->prefix.len - 1)});
	}
}

static void place_endpoints(struct intent *intent, struct sketch *sketch,
			    const struct config *config, const struct names *names)
{
	for (uint32_t p = 0; p < config->peer_count; p++) {
		for (enum name_kind kind = 0; kind <= NAME_KIND_COUNT; kind++) {
			const struct endpoint at =
				kind < NAME_KIND_COUNT
					? names_endpoint(names, &config->peers[p], kind)
					: names_other(names, &config->peers[p]);

			if (endpoint_is_set(&at))
				place_endpoint(sketch, p, &at.addr);
		}
	}
	prefix_map_sort(&sketch->loops);
	prefix_map_sort(&sketch->rounds);
	BUFFER_FOREACH (const struct ip_addr, hop, &sketch->hops) {
		const struct ip_prefix host = ip_prefix_of_host(hop);

		if (!has(&sketch->rounds, &host))
			buffer_append(&intent->hops, hop, sizeof(*hop));
	}
}

static void add_way(struct intent *intent, const struct ip_prefix *prefix, enum way way)
{
	prefix_map_add(&intent->ways, prefix, way);
	intent->diverts[prefix->addr.family == AF_INET6] |=
		way >= WAY_DIVERTED || (intent->kill_switch && way != WAY_OUTSIDE);
}

static void add_defaults(struct intent *intent)
{
	for (size_t i = 0; i < ARRAY_LEN(families); i++)
		if (intent->is_full[i])
			add_way(intent, &(struct ip_prefix){.addr.family = families[i]},
				WAY_DIVERTED);
	for (size_t i = 0; i < ARRAY_LEN(families) && intent_blocks_all(intent); i++) {
		add_way(intent, &(struct ip_prefix){.addr.family = families[i]}, WAY_NOWHERE);
		intent->is_full[i] = true;
	}
}

static void choose_ways(struct intent *intent, const struct sketch *sketch)
{
	for (size_t i = 0; i < ARRAY_LEN(families); i++)
		intent->is_full[i] = prefix_map_covers(
			&sketch->owners, &(struct ip_prefix){.addr.family = families[i]});
	PREFIX_MAP_FOREACH (entry, &sketch->excluded)
		add_way(intent, &entry->prefix, WAY_OUTSIDE);
	PREFIX_MAP_FOREACH (entry, &sketch->owners) {
		const struct ip_prefix *prefix = &entry->prefix;
		const bool is_diverted =
			has(&sketch->loops, prefix) || prefix_map_splits(&sketch->excluded, prefix);

		if (!prefix_map_match(&intent->subnets, prefix) &&
		    !(prefix->len <= 1 && intent->is_full[prefix->addr.family == AF_INET6]))
			add_way(intent, prefix, is_diverted ? WAY_DIVERTED : WAY_ROUTED);
	}
	add_defaults(intent);
}

int intent_init(struct intent *intent, const struct config *config, const struct names *names,
		const struct prefix_map *extra)
{
	CLEANUP(sketch_fini) struct sketch sketch = {0};

	*intent = (struct intent){.table_kind = config->table,
				  .table = config->table_id,
				  .kill_switch = config->kill_switch,
				  .gateway = config->gateway};
	take_addresses(intent, &config->addresses);
	take_servers(intent, &config->dns_servers);
	take_hooks(intent, &config->hooks[CONFIG_PRE_UP]);
	take_hooks(intent, &config->hooks[CONFIG_POST_UP]);
	find_owners(&sketch, config, extra);
	if (config->table == CONFIG_TABLE_AUTO) {
		place_endpoints(intent, &sketch, config, names);
		choose_ways(intent, &sketch);
	} else {
		PREFIX_MAP_FOREACH (entry, &sketch.owners)
			add_way(intent, &entry->prefix, WAY_ROUTED);
	}
	PREFIX_MAP_FOREACH (entry, &intent->subnets)
		add_way(intent, &entry->prefix, WAY_SUBNET);
	prefix_map_sort(&intent->ways);

	PREFIX_MAP_FOREACH (entry, &intent->ways)
		if (intent->gateway && entry->value != WAY_OUTSIDE && entry->value != WAY_NOWHERE)
			intent->forwards[entry->prefix.addr.family == AF_INET6] = true;

	const struct buffer *parts[] = {&sketch.excluded.entries,
					&sketch.owners.entries,
					&sketch.loops.entries,
					&sketch.rounds.entries,
					&sketch.hops,
					&intent->ways.entries,
					&intent->subnets.entries,
					&intent->hooked.entries,
					&intent->addresses,
					&intent->servers,
					&intent->hops};

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (parts[i]->failed)
			return -ENOMEM;
	return 0;
}

int intent_block_rest(struct intent *intent)
{
	intent->kill_switch = intent->is_full[0] = intent->is_full[1] = true;
	for (size_t i = 0; i < ARRAY_LEN(families); i++)
		add_way(intent, &(struct ip_prefix){.addr.family = families[i]}, WAY_NOWHERE);
	prefix_map_sort(&intent->ways);
	return intent->ways.entries.failed ? -ENOMEM : 0;
}
