#include "daemon/monitor/network/plan/item.h"

#include "tun/kernel/network/link.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DHCP_SERVER_PORT 67

/* A network manager removes routes and rules that it did not make, but spares the kernel's. Routes
 * on our link are safe from it anyway, and look as wg-quick's do. */
static const struct {
	const char *key, *words;
	uint8_t protocol, route_type;
	uint8_t lead; /* Of a rule: how far ahead of the tunnel's last it stands. */
} kinds[ITEM_KIND_COUNT] = {
	[ITEM_THROW] = {"throw", "exception for", RTPROT_KERNEL, RTN_THROW, 0},
	[ITEM_ADDRESS] = {"address", "address", 0, 0, 0},
	[ITEM_SUBNET] = {"subnet", "route to", RTPROT_KERNEL, RTN_UNICAST, 0},
	[ITEM_ROUTE] = {"route", "route to", RTPROT_BOOT, RTN_UNICAST, 0},
	[ITEM_PIN] = {"pin", "route to", RTPROT_KERNEL, RTN_UNICAST, 0},
	[ITEM_HOLD] = {"hold", "route that holds", RTPROT_KERNEL, RTN_UNREACHABLE, 0},
	[ITEM_DHCP_RULE] = {"dhcp_rule", "rules for", RTPROT_KERNEL, 0, RULE_SPAN},
	[ITEM_GUARD_RULE] = {"guard_rule", "rules for", RTPROT_KERNEL, 0, 2},
	[ITEM_MAIN_RULE] = {"main_rule", "rules for", RTPROT_KERNEL, 0, 1},
	[ITEM_TUNNEL_RULE] = {"tunnel_rule", "rules for", RTPROT_KERNEL, 0, 0},
	[ITEM_OLD_MAIN_RULE] = {"old_main_rule", "rules for", RTPROT_UNSPEC, 0, 1},
	[ITEM_OLD_TUNNEL_RULE] = {"old_tunnel_rule", "rules for", RTPROT_UNSPEC, 0, 0},
};

uint32_t usual_metric(sa_family_t family)
{
	return family == AF_INET ? 0 : 1024;
}

/* Not the worst metric, or another link's route to the same prefix would come between. */
struct item item_hold_for(const struct item *route)
{
	return (struct item){.kind = ITEM_HOLD,
			     .prefix = route->prefix,
			     .table = route->table,
			     .metric = route->metric + (route->metric < UINT32_MAX)};
}

struct rule item_to_rule(const struct item *item, uint32_t last_priority)
{
	struct rule rule = {
		.family = item->prefix.addr.family,
		.priority = last_priority - kinds[item->kind].lead,
		.protocol = kinds[item->kind].protocol,
		.table = item->kind == ITEM_GUARD_RULE ? guard_table(item->table) : item->table,
		.skips_default = item->kind == ITEM_MAIN_RULE || item->kind == ITEM_OLD_MAIN_RULE,
		.udp_port = item->kind == ITEM_DHCP_RULE ? DHCP_SERVER_PORT : 0,
	};

	if (rule.skips_default || rule.udp_port)
		rule.table = RT_TABLE_MAIN;
	if (item->kind != ITEM_DHCP_RULE && item->kind != ITEM_OLD_MAIN_RULE)
		rule.not_mark = item->metric;
	return rule;
}

/* The kernel looks for a new route's gateway among the routes of link scope. A pin must not be
 * found there, or no gateway could be added while the tunnel is up. */
static struct route to_route(const struct item *item, uint32_t ifindex)
{
	const bool has_link_scope = item->prefix.addr.family == AF_INET &&
				    (item->kind == ITEM_SUBNET || item->kind == ITEM_ROUTE);

	return (struct route){
		.to = item->prefix,
		.table = item->table,
		.metric = item->metric,
		.type = kinds[item->kind].route_type,
		.protocol = kinds[item->kind].protocol,
		.scope = has_link_scope ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE,
		.ifindex = item_is_on_link(item) ? ifindex : 0,
		.source = item->source,
	};
}

bool item_from_route(struct item *out, const struct route *route, uint32_t ifindex)
{
	const bool is_kernels = route->protocol == RTPROT_KERNEL;

	*out = (struct item){ITEM_ROUTE, route->to, route->table, route->metric, route->source};
	if (route->type == RTN_THROW || route->type == RTN_UNREACHABLE) {
		out->kind = route->type == RTN_THROW ? ITEM_THROW : ITEM_HOLD;
		return is_kernels;
	}
	if (is_kernels)
		out->kind = route->table == RT_TABLE_MAIN ? ITEM_SUBNET : ITEM_PIN;
	return route->type == RTN_UNICAST && ifindex && route->ifindex == ifindex;
}

int item_change(struct netlink *nl, const struct item *item, bool add, uint32_t ifindex,
		uint32_t last_priority)
{
	if (item_is_rule(item)) {
		const struct rule rule = item_to_rule(item, last_priority);

		return (add ? rule_add : rule_delete)(nl, &rule);
	}
	if (item->kind == ITEM_ADDRESS)
		return (add ? address_add : address_delete)(nl, ifindex, &item->prefix);

	struct route route = to_route(item, ifindex);

	if (add)
		return route_add(nl, &route, item->kind == ITEM_PIN);
	route.source = (struct ip_addr){0};
	return item->kind == ITEM_SUBNET ? 0 : route_delete(nl, &route);
}

void item_describe(struct error *out, const struct item *item)
{
	error_set(out, "the %s %s", kinds[item->kind].words, ip_prefix_format(&item->prefix).text);
}

void item_list_fini(struct item_list *list)
{
	buffer_fini(&list->items);
}

void item_list_add(struct item_list *list, const struct item *item)
{
	buffer_append(&list->items, item, sizeof(*item));
}

void item_list_add_all(struct item_list *list, const struct item_list *more)
{
	buffer_append(&list->items, more->items.data, more->items.len);
	list->items.failed |= more->items.failed;
}

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->table != b->table)
		return a->table < b->table ? -1 : 1;
	if (a->metric != b->metric)
		return a->metric < b->metric ? -1 : 1;
	return ip_prefix_compare(&a->prefix, &b->prefix);
}

void item_list_filter(struct item_list *list, bool (*keeps)(const struct item *, const void *),
		      const void *context)
{
	struct item *kept = (void *)list->items.data;
	size_t count = 0;

	ITEM_FOREACH (item, list)
		if (keeps(item, context))
			kept[count++] = *item;
	buffer_truncate(&list->items, count * sizeof(*kept));
}

void item_list_sort(struct item_list *list)
{
	struct item *items = (void *)list->items.data;
	const size_t count = list->items.len / sizeof(*items);
	size_t kept = 0;

	if (count)
		qsort(items, count, sizeof(*items), compare_items);
	for (size_t i = 0; i < count; i++)
		if (kept == 0 || compare_items(&items[kept - 1], &items[i]) != 0)
			items[kept++] = items[i];
	buffer_truncate(&list->items, kept * sizeof(*items));
}

const struct item *item_list_find(const struct item_list *sorted, const struct item *item)
{
	return bsearch(item, buffer_text(&sorted->items), sorted->items.len / sizeof(*item),
		       sizeof(*item), compare_items);
}

static void write_items(struct buffer *out, const char *key, const void *owner)
{
	const struct item_list *list = owner;

	ITEM_FOREACH (item, list)
		buffer_printf(out, "%s=%s %s %" PRIu32 " %" PRIu32 "%s%s\n", key,
			      kinds[item->kind].key, ip_prefix_format(&item->prefix).text,
			      item->table, item->metric, item->source.family ? " " : "",
			      item->source.family ? ip_addr_format(&item->source).text : "");
}

static bool take_place(struct item *item, char **rest)
{
	return ip_prefix_parse(&item->prefix, state_take_word(rest)) == 0 &&
	       state_take_number(&item->table, rest);
}

static bool read_item(void *owner, char *rest)
{
	const char *key = state_take_word(&rest);
	struct item_list *list = owner;
	struct item item = {0};

	while (item.kind < ITEM_KIND_COUNT && strcmp(kinds[item.kind].key, key) != 0)
		item.kind++;
	if (item.kind == ITEM_KIND_COUNT || !take_place(&item, &rest) ||
	    !state_take_number(&item.metric, &rest) || (rest && !ip_addr_parse(&item.source, rest)))
		return false;
	item_list_add(list, &item);
	return !list->items.failed;
}

void item_list_keep_in(struct item_list *list, struct state_file *state, const char *key)
{
	state_file_add(state, (struct state_field){key, list, write_items, read_item});
}

static bool read_old(struct item_list *list, enum item_kind kind, char *rest)
{
	struct item item = {.kind = kind};

	if (!take_place(&item, &rest))
		return false;
	if (kind == ITEM_ROUTE)
		item.metric = usual_metric(item.prefix.addr.family);
	if (item_is_rule(&item)) {
		item.metric = item.table;
		item_list_add(list, &item);
		item.kind = ITEM_OLD_TUNNEL_RULE;
	}
	item_list_add(list, &item);
	return !list->items.failed;
}

static bool read_old_address(void *list, char *value)
{
	return read_old(list, ITEM_ADDRESS, value);
}

static bool read_old_route(void *list, char *value)
{
	return read_old(list, ITEM_ROUTE, value);
}

static bool read_old_policy(void *list, char *value)
{
	return read_old(list, ITEM_OLD_MAIN_RULE, value);
}

void item_list_take_old(struct item_list *list, struct state_file *state)
{
	state_file_add(state, (struct state_field){"address", list, NULL, read_old_address});
	state_file_add(state, (struct state_field){"route", list, NULL, read_old_route});
	state_file_add(state, (struct state_field){"policy", list, NULL, read_old_policy});
}
