#include "daemon/monitor/network/plan.h"

#include "tun/kernel/route.h"

#include <stdlib.h>

void plan_fini(struct plan *plan)
{
	free(plan->items);
	*plan = (struct plan){0};
}

void plan_add(struct plan *plan, const struct plan_item *item)
{
	if (plan->count == plan->capacity) {
		size_t capacity = MAX(2 * plan->capacity, 16);
		struct plan_item *items = reallocarray(plan->items, capacity, sizeof(*items));

		if (!items) {
			plan->failed = true;
			return;
		}
		plan->items = items;
		plan->capacity = capacity;
	}
	plan->items[plan->count++] = *item;
}

void plan_add_all(struct plan *plan, const struct plan *more)
{
	for (size_t i = 0; i < more->count; i++)
		plan_add(plan, &more->items[i]);
}

static int compare_items(const void *left, const void *right)
{
	const struct plan_item *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	if (a->table != b->table)
		return a->table < b->table ? -1 : 1;
	return ip_prefix_compare(&a->prefix, &b->prefix);
}

void plan_sort(struct plan *plan)
{
	size_t kept = 0;

	if (plan->count)
		qsort(plan->items, plan->count, sizeof(*plan->items), compare_items);
	for (size_t i = 0; i < plan->count; i++)
		if (kept == 0 || compare_items(&plan->items[kept - 1], &plan->items[i]) != 0)
			plan->items[kept++] = plan->items[i];
	plan->count = kept;
}

bool plan_has(const struct plan *sorted, const struct plan_item *item)
{
	return sorted->count &&
	       bsearch(item, sorted->items, sorted->count, sizeof(*item), compare_items);
}

bool plan_needs_mark(const struct config *config)
{
	for (size_t p = 0; config->table == CONFIG_TABLE_AUTO && p < config->peer_count; p++)
		for (size_t i = 0; i < config->peers[p].allowed_ips.count; i++)
			if (config->peers[p].allowed_ips.items[i].len == 0)
				return true;
	return false;
}

/* The routes that the kernel makes for the addresses. A lone IPv4 address gets none. */
struct subnets {
	struct plan routes;
	bool has_len[129];
};

static void find_subnets(struct subnets *subnets, const struct config_prefixes *addresses)
{
	for (const struct ip_prefix *a = addresses->items;
	     a && a < addresses->items + addresses->count; a++) {
		if (a->addr.family == AF_INET && a->len == 32)
			continue;
		subnets->has_len[a->len] = true;
		plan_add(&subnets->routes, &(struct plan_item){.prefix = ip_prefix_network(a)});
	}
	plan_sort(&subnets->routes);
}

static bool is_covered(const struct subnets *subnets, const struct ip_prefix *prefix)
{
	for (struct ip_prefix outer = {prefix->addr, 1}; outer.len <= prefix->len; outer.len++)
		if (subnets->has_len[outer.len] &&
		    plan_has(&subnets->routes,
			     &(struct plan_item){.prefix = ip_prefix_network(&outer)}))
			return true;
	return false;
}

static void add_route(struct plan *plan, const struct config *config, const struct subnets *subnets,
		      const struct ip_prefix *prefix, uint32_t mark)
{
	if (config->table == CONFIG_TABLE_NUMBER) {
		plan_add(plan, &(struct plan_item){ITEM_ROUTE, *prefix, config->table_id});
	} else if (prefix->len == 0) {
		plan_add(plan, &(struct plan_item){ITEM_ROUTE, *prefix, mark});
		plan_add(plan, &(struct plan_item){ITEM_POLICY, *prefix, mark});
	} else if (!is_covered(subnets, prefix)) {
		plan_add(plan, &(struct plan_item){ITEM_ROUTE, *prefix, ROUTE_TABLE_MAIN});
	}
}

void plan_from_config(struct plan *plan, const struct config *config, uint32_t mark)
{
	struct subnets subnets = {0};

	for (size_t i = 0; i < config->addresses.count; i++)
		plan_add(plan, &(struct plan_item){ITEM_ADDRESS, config->addresses.items[i], 0});
	find_subnets(&subnets, &config->addresses);
	for (size_t p = 0; config->table != CONFIG_TABLE_OFF && p < config->peer_count; p++)
		for (size_t i = 0; i < config->peers[p].allowed_ips.count; i++)
			add_route(plan, config, &subnets, &config->peers[p].allowed_ips.items[i],
				  mark);
	plan->failed |= subnets.routes.failed;
	plan_fini(&subnets.routes);
}
