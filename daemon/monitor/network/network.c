#include "daemon/monitor/network/network.h"

#include "base/log.h"
#include "daemon/monitor/network/firewall.h"
#include "tun/kernel/link.h"
#include "tun/kernel/route.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <string.h>

#define FIRST_TABLE 51820
#define TABLES_TRIED 4096

static const char *const item_words[ITEM_KIND_COUNT] = {
	[ITEM_ADDRESS] = "address",
	[ITEM_ROUTE] = "route to",
	[ITEM_POLICY] = "rules for",
};

struct present_routes {
	uint32_t ifindex;
	struct plan routes;
};

static void note_route(const struct route *route, void *context)
{
	struct present_routes *present = context;

	if (route->ifindex == present->ifindex)
		plan_add(&present->routes,
			 &(struct plan_item){ITEM_ROUTE, route->to, route->table});
}

static struct route route_of(const struct network *network, const struct plan_item *item)
{
	return (struct route){
		.to = item->prefix, .table = item->table, .ifindex = network->ifindex};
}

static int add_item(struct network *network, const struct plan_item *item)
{
	const struct route route = route_of(network, item);

	if (item->kind == ITEM_ADDRESS)
		return address_add(&network->netlink, network->ifindex, &item->prefix);
	if (item->kind == ITEM_ROUTE)
		return route_add(&network->netlink, &route);
	return policy_add(&network->netlink, item->prefix.addr.family, item->table);
}

static int remove_item(struct network *network, const struct plan_item *item)
{
	const struct route route = route_of(network, item);

	if (item->kind == ITEM_POLICY)
		return policy_delete(&network->netlink, item->prefix.addr.family, item->table);
	if (!network->ifindex) /* The link takes the others with it. */
		return 0;
	if (item->kind == ITEM_ROUTE)
		return route_delete(&network->netlink, &route);
	return address_delete(&network->netlink, network->ifindex, &item->prefix);
}

static bool add_kind(struct network *network, const struct plan *plan, enum item_kind kind,
		     const struct plan *present, struct error *error)
{
	for (size_t i = 0; i < plan->count; i++) {
		const struct plan_item *item = &plan->items[i];

		if (item->kind != kind || plan_has(present, item))
			continue;
		if (kind == ITEM_POLICY && !firewall_add(network->name, item, plan, error))
			return false;

		int failure = add_item(network, item);

		if (failure) {
			error_set(error, "cannot add the %s %s: %s", item_words[kind],
				  ip_prefix_format(&item->prefix).text,
				  failure == -EEXIST ? "another interface has that route"
						     : strerror(-failure));
			return false;
		}
	}
	return true;
}

/* Afterwards, a route that the kernel refuses as a repeat must be somebody else's. */
static bool find_routes(struct network *network, struct present_routes *present,
			struct error *error)
{
	int failure = route_list(&network->netlink, note_route, present);

	if (!failure && present->routes.failed)
		failure = -ENOMEM;
	if (failure)
		error_set(error, "cannot list the routes: %s", strerror(-failure));
	plan_sort(&present->routes);
	return !failure;
}

bool network_add(struct network *network, const struct plan *plan, struct error *error)
{
	struct present_routes present = {.ifindex = network->ifindex};
	bool added = add_kind(network, plan, ITEM_ADDRESS, &present.routes, error) &&
		     find_routes(network, &present, error) &&
		     add_kind(network, plan, ITEM_ROUTE, &present.routes, error) &&
		     add_kind(network, plan, ITEM_POLICY, &present.routes, error);

	plan_fini(&present.routes);
	return added;
}

static bool has_policy(const struct plan *sorted, sa_family_t family)
{
	for (size_t i = sorted->count; i-- > 0 && sorted->items[i].kind == ITEM_POLICY;)
		if (sorted->items[i].prefix.addr.family == family)
			return true;
	return false;
}

void network_remove(struct network *network, const struct plan *owned, const struct plan *kept)
{
	for (size_t i = owned->count; i-- > 0;) {
		const struct plan_item *item = &owned->items[i];

		if (plan_has(kept, item))
			continue;

		int failure = remove_item(network, item);

		if (failure)
			log_warning("cannot remove the %s %s: %s", item_words[item->kind],
				    ip_prefix_format(&item->prefix).text, strerror(-failure));
		if (item->kind == ITEM_POLICY && !has_policy(kept, item->prefix.addr.family))
			firewall_remove(network->name, item->prefix.addr.family);
	}
}

static void note_table(const struct route *route, void *context)
{
	bool *used = context;

	if (route->table >= FIRST_TABLE && route->table < FIRST_TABLE + TABLES_TRIED)
		used[route->table - FIRST_TABLE] = true;
}

bool network_free_table(struct network *network, uint32_t *table, struct error *error)
{
	bool used[TABLES_TRIED] = {0};
	int failure = route_list(&network->netlink, note_table, used);
	const bool *first_free = memchr(used, false, sizeof(used));

	if (failure || !first_free) {
		error_set(error, "cannot find a free routing table: %s",
			  strerror(failure ? -failure : ENOSPC));
		return false;
	}
	*table = FIRST_TABLE + (uint32_t)(first_free - used);
	return true;
}

struct table_use {
	uint32_t table, our_ifindex;
	bool by_others;
};

static void note_use(const struct route *route, void *context)
{
	struct table_use *use = context;

	use->by_others |= route->table == use->table && route->ifindex != use->our_ifindex;
}

bool network_check_table(struct network *network, uint32_t table, struct error *error)
{
	struct table_use use = {table, network->ifindex,
				table >= RT_TABLE_DEFAULT && table <= RT_TABLE_LOCAL};
	int failure = route_list(&network->netlink, note_use, &use);

	if (failure)
		error_set(error, "cannot list the routes: %s", strerror(-failure));
	else if (use.by_others)
		error_set(error, "the fwmark %u names a routing table that is in use", table);
	return !failure && !use.by_others;
}

static uint32_t route_mtu(struct network *network, const struct route *route)
{
	struct link_state link;

	if (!route->ifindex || route->ifindex == network->ifindex)
		return 0;
	if (route->mtu)
		return route->mtu;
	return link_by_index(&network->netlink, &link, route->ifindex) == 0 ? link.mtu : 0;
}

uint32_t network_path_mtu(struct network *network, const struct ip_addr *to, uint32_t mark)
{
	struct route route;

	return route_find(&network->netlink, &route, to, &(struct ip_addr){0}, mark) == 0
		       ? route_mtu(network, &route)
		       : 0;
}

static void note_default(const struct route *route, void *context)
{
	struct route *first = context;

	if (!first->ifindex && route->table == ROUTE_TABLE_MAIN && route->to.len == 0 &&
	    route->to.addr.family == AF_INET)
		*first = *route;
}

uint32_t network_default_mtu(struct network *network)
{
	struct route route = {0};

	return route_list(&network->netlink, note_default, &route) == 0 ? route_mtu(network, &route)
									: 0;
}
