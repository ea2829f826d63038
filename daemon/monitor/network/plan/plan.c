#include "daemon/monitor/network/plan/plan.h"

#include "base/bytes.h"
#include "crypto/blake2s.h"

#include <string.h>

#define SUBNET_METRIC_IPV6 256
#define CLAIM_METRIC_MIN 0x40000000U
/* No connected network is wider than this. */
#define NETWORK_LEN_MIN_IPV4 8
#define NETWORK_LEN_MIN_IPV6 16

static bool is_ipv6(const struct ip_prefix *prefix)
{
	return prefix->addr.family == AF_INET6;
}

bool plan_needs_others(const struct intent *intent)
{
	return intent_needs_mark(intent) || intent->servers.len;
}

/* dhclient's routes look like ones that are typed by hand, so it takes "proto static" to tell. DHCP
 * can also send a route without a gateway, and a router can call half the world a connected
 * network. */
enum standing plan_judge(const struct route *route, bool is_local)
{
	const bool is_multicast =
		!is_ipv6(&route->to) && IN_MULTICAST(load_be32(route->to.addr.bytes));
	const bool is_network =
		route->to.len >=
			(is_ipv6(&route->to) ? NETWORK_LEN_MIN_IPV6 : NETWORK_LEN_MIN_IPV4) &&
		(is_local || route->protocol == RTPROT_KERNEL || route->protocol == RTPROT_RA);

	if (route->protocol == RTPROT_STATIC || route->type != RTN_UNICAST)
		return STANDING_TRUSTED;
	return !route->has_gateway && (is_network || is_multicast) ? STANDING_TRUSTED
								   : STANDING_DOUBTFUL;
}

struct item plan_claim(const char *name, uint32_t table)
{
	uint8_t hash[4];

	blake2s(hash, sizeof(hash), NULL, 0, name, strlen(name));
	return (struct item){.kind = ITEM_THROW,
			     .prefix.addr.family = AF_INET,
			     .table = table,
			     .metric = CLAIM_METRIC_MIN + load_le32(hash) % CLAIM_METRIC_MIN};
}

bool plan_is_claim(const struct item *item)
{
	return item->kind == ITEM_THROW && item->metric >= CLAIM_METRIC_MIN;
}

/* Whether another link's route takes its traffic from the tunnel, whose @claim it lies within. */
static bool wins(const struct intent *intent, const struct prefix_entry *other,
		 const struct prefix_entry *claim)
{
	if (intent_blocks_all(intent) || other->prefix.len <= claim->prefix.len)
		return false;
	if (other->value == STANDING_TRUSTED)
		return true;
	if (!intent->is_full[is_ipv6(&other->prefix)])
		return !intent->kill_switch;
	return claim->prefix.len == 0 && ip_prefix_is_private(&other->prefix);
}

/* Whether a route that we trust takes @address from the tunnel, whose @claim it lies within. */
static bool is_next_door(const struct prefix_map *others, const struct ip_addr *address,
			 const struct prefix_entry *claim)
{
	struct ip_prefix wider = ip_prefix_of_host(address);

	for (const struct prefix_entry *other;
	     (other = prefix_map_match(others, &wider)) && other->prefix.len > claim->prefix.len;) {
		if (other->value == STANDING_TRUSTED)
			return true;
		wider.len = (uint8_t)(other->prefix.len - 1);
	}
	return false;
}

bool plan_carries(const struct intent *intent, const struct prefix_map *others,
		  const struct ip_addr *address)
{
	const struct ip_prefix host = ip_prefix_of_host(address);
	const struct prefix_entry *claim = intent_claim(intent, &host);

	return claim && !ip_addr_is_loopback(address) &&
	       (intent_blocks_all(intent) || !is_next_door(others, address, claim));
}

void plan_blocked(struct prefix_map *out, const struct intent *intent,
		  const struct prefix_map *others)
{
	*out = (struct prefix_map){0};
	PREFIX_MAP_FOREACH (way, &intent->ways)
		prefix_map_add(out, &way->prefix, way->value != WAY_OUTSIDE);
	PREFIX_MAP_FOREACH (other, others) {
		const struct prefix_entry *claim = intent_claim(intent, &other->prefix);

		if (claim && wins(intent, other, claim))
			prefix_map_add(out, &other->prefix, false);
	}
	prefix_map_sort(out);
}

static struct item item_for(enum item_kind kind, const struct ip_prefix *prefix, uint32_t table)
{
	/* A throw stands behind the pin and the hold that it replaces, until they are removed. */
	return (struct item){.kind = kind,
			     .prefix = *prefix,
			     .table = table,
			     .metric = usual_metric(prefix->addr.family) +
				       (kind == ITEM_THROW ? 2 : 0)};
}

static void add_throw(struct item_list *items, const struct ip_prefix *prefix, uint32_t table)
{
	const struct item item = item_for(ITEM_THROW, prefix, table);

	item_list_add(items, &item);
}

/* With @way WAY_NOWHERE, only the hold. */
static void add_held(struct item_list *items, struct item route, enum way way)
{
	const struct item hold = item_hold_for(&route);

	if (way != WAY_NOWHERE)
		item_list_add(items, &route);
	if (!ip_prefix_covers(&ip_link_local, &route.prefix))
		item_list_add(items, &hold);
}

/* IPv6 picks the address of the subnet by itself. */
static struct item subnet_item(const struct intent *intent, enum item_kind kind,
			       const struct ip_prefix *subnet, uint32_t table)
{
	const struct ip_prefix *addresses = (void *)intent->addresses.data;
	struct item item = item_for(kind, subnet, table);

	if (!is_ipv6(subnet))
		item.source = addresses[prefix_map_match(&intent->subnets, subnet)->value].addr;
	else if (kind == ITEM_SUBNET)
		item.metric = SUBNET_METRIC_IPV6;
	return item;
}

static void add_plain_routes(struct item_list *items, const struct intent *intent,
			     const struct prefix_map *others)
{
	const uint32_t table =
		intent->table_kind == CONFIG_TABLE_AUTO ? RT_TABLE_MAIN : intent->table;

	BUFFER_FOREACH (const struct ip_prefix, address, &intent->addresses)
		item_list_add(items, &(struct item){.kind = ITEM_ADDRESS, .prefix = *address});
	PREFIX_MAP_FOREACH (subnet, &intent->subnets)
		add_held(items, subnet_item(intent, ITEM_SUBNET, &subnet->prefix, RT_TABLE_MAIN),
			 WAY_SUBNET);
	PREFIX_MAP_FOREACH (way, &intent->ways)
		if (way->value == WAY_ROUTED && intent->table_kind != CONFIG_TABLE_OFF)
			add_held(items, item_for(ITEM_ROUTE, &way->prefix, table), WAY_ROUTED);
	/* Marked datagrams miss a diverted prefix, so a second hop within one needs its own route.
	 */
	BUFFER_FOREACH (const struct ip_addr, hop, &intent->hops) {
		const struct ip_prefix host = ip_prefix_of_host(hop);
		const struct prefix_entry *claim = intent_claim(intent, &host);

		if (claim && claim->value == WAY_DIVERTED && !is_next_door(others, hop, claim))
			add_held(items, item_for(ITEM_ROUTE, &host, table), WAY_ROUTED);
	}
}

static void add_ways(struct item_list *items, const struct intent *intent)
{
	/* With no rule for the main table ahead of it, a plain route would be taken for the way to
	 * any new gateway. */
	const enum item_kind default_kind = intent_blocks_all(intent) ? ITEM_PIN : ITEM_ROUTE;
	const uint32_t guard = guard_table(intent->table);

	PREFIX_MAP_FOREACH (way, &intent->ways) {
		const struct ip_prefix *prefix = &way->prefix;
		const bool is_full = intent->is_full[is_ipv6(prefix)];

		if (!intent->diverts[is_ipv6(prefix)] || ip_prefix_covers(&ip_link_local, prefix))
			continue;
		if (way->value == WAY_OUTSIDE)
			add_throw(items, prefix, guard);
		else if (way->value == WAY_SUBNET)
			add_held(items, subnet_item(intent, ITEM_PIN, prefix, guard), WAY_SUBNET);
		else
			add_held(items, item_for(ITEM_PIN, prefix, guard), way->value);
		if (is_full && way->value == WAY_OUTSIDE)
			add_throw(items, prefix, intent->table);
		else if (prefix->len == 0)
			add_held(items, item_for(default_kind, prefix, intent->table), way->value);
	}
}

/* A name server keeps its pin, however a doubtful route is cut to fit it. */
static void add_exceptions(struct item_list *items, const struct intent *intent,
			   const struct prefix_map *others)
{
	const uint32_t guard = guard_table(intent->table);

	PREFIX_MAP_FOREACH (other, others) {
		const struct prefix_entry *claim = intent_claim(intent, &other->prefix);

		if (claim && intent->diverts[is_ipv6(&other->prefix)] && wins(intent, other, claim))
			add_throw(items, &other->prefix, guard);
	}
	BUFFER_FOREACH (const struct ip_addr, server, &intent->servers) {
		const struct ip_prefix host = ip_prefix_of_host(server);

		if (intent->is_full[is_ipv6(&host)] && plan_carries(intent, others, server) &&
		    intent_claim(intent, &host)->prefix.len == 0)
			add_held(items, item_for(ITEM_PIN, &host, guard),
				 intent_claim(intent, &host)->value);
	}
}

static void add_rules(struct item_list *items, const struct intent *intent, sa_family_t family)
{
	const bool is_full = intent->is_full[family == AF_INET6],
		   blocks_all = intent_blocks_all(intent);
	const bool wanted[ITEM_KIND_COUNT] = {
		[ITEM_DHCP_RULE] = blocks_all && family == AF_INET,
		[ITEM_GUARD_RULE] = intent->diverts[family == AF_INET6],
		[ITEM_MAIN_RULE] = is_full && !blocks_all,
		[ITEM_TUNNEL_RULE] = is_full,
	};

	for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++)
		if (wanted[kind])
			item_list_add(items, &(struct item){.kind = kind,
							    .prefix.addr.family = family,
							    .table = intent->table,
							    .metric = intent->mark});
	if (is_full && family == AF_INET6) {
		add_throw(items, &ip_link_local, guard_table(intent->table));
		add_throw(items, &ip_link_local, intent->table);
	}
}

void plan_make(struct item_list *items, const struct intent *intent,
	       const struct prefix_map *others, const char *name)
{
	add_plain_routes(items, intent, others);
	if (!intent_needs_mark(intent))
		return;

	const struct item claim = plan_claim(name, intent->table);

	item_list_add(items, &claim);
	add_ways(items, intent);
	add_exceptions(items, intent, others);
	add_rules(items, intent, AF_INET);
	add_rules(items, intent, AF_INET6);
}
