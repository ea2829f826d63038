#include "daemon/monitor/network/survey.h"

#include "daemon/monitor/network/plan/plan.h"

#include <string.h>

static void note_route(const struct route *route, void *context)
{
	struct survey *survey = context;
	struct item item;

	if (route->type == RTN_LOCAL && route->ifindex == survey->link.ifindex) {
		prefix_map_add(&survey->locals, &route->to, 0);
		survey->is_in_vrf |= route->table != RT_TABLE_LOCAL;
	} else if (route->type == RTN_LOCAL) {
		buffer_append(&survey->hosts, route, sizeof(*route));
	}
	if (route->table == RT_TABLE_LOCAL)
		return;
	buffer_append(&survey->routes, route, sizeof(*route));
	if (item_from_route(&item, route, survey->link.ifindex))
		item_list_add(&survey->items, &item);
}

static void note_address(const struct ip_prefix *address, bool is_tentative, void *context)
{
	const struct ip_prefix host = ip_prefix_of_host(&address->addr);
	struct survey *survey = context;

	item_list_add(&survey->items, &(struct item){.kind = ITEM_ADDRESS, .prefix = *address});
	if (is_tentative)
		prefix_map_add(&survey->locals, &host, 0);
}

bool survey_take(struct survey *survey, struct interface *interface, struct error *error)
{
	*survey = (struct survey){.link = interface_look(interface)};

	int failure = survey->link.ifindex ? address_list(&interface->netlink, survey->link.ifindex,
							  note_address, survey)
					   : 0;

	if (!failure)
		failure = route_list(&interface->netlink, note_route, survey);
	if (!failure)
		failure = rule_list(&interface->netlink, &survey->rules);
	if (failure == -EOPNOTSUPP) /* A kernel without policy routing. */
		failure = 0;
	if (survey->routes.failed || survey->rules.failed || survey->items.items.failed ||
	    survey->locals.entries.failed)
		failure = -ENOMEM;
	if (failure)
		error_set(error, "cannot list the routes: %s", strerror(-failure));
	item_list_sort(&survey->items);
	prefix_map_sort(&survey->locals);
	return !failure;
}

void survey_fini(struct survey *survey)
{
	buffer_fini(&survey->routes);
	buffer_fini(&survey->rules);
	buffer_fini(&survey->hosts);
	item_list_fini(&survey->items);
	prefix_map_fini(&survey->locals);
}

static bool is_alike(const struct rule *a, const struct rule *b)
{
	return a->family == b->family && a->table == b->table && a->protocol == b->protocol &&
	       a->not_mark == b->not_mark && a->udp_port == b->udp_port &&
	       a->skips_default == b->skips_default;
}

bool survey_has(const struct survey *survey, const struct item *item, uint32_t last_priority)
{
	if (!item_is_rule(item)) {
		const struct item *found = item_list_find(&survey->items, item);

		if (item->kind == ITEM_ADDRESS) {
			const struct ip_prefix host = ip_prefix_of_host(&item->prefix.addr);

			return found && prefix_map_match(&survey->locals, &host);
		}
		return found && (item->kind != ITEM_PIN ||
				 ip_addr_compare(&found->source, &item->source) == 0);
	}

	const struct rule wanted = item_to_rule(item, last_priority);

	BUFFER_FOREACH (const struct rule, rule, &survey->rules)
		if (is_alike(rule, &wanted) && rule->priority == wanted.priority)
			return true;
	return false;
}

/* A rule for the main table could as well be another tunnel's. */
uint32_t survey_find_priority(const struct survey *survey, const struct item *item)
{
	const struct rule wanted = item_to_rule(item, RULE_SPAN);

	BUFFER_FOREACH (const struct rule, rule, &survey->rules)
		if (is_alike(rule, &wanted) && rule->table != RT_TABLE_MAIN)
			return rule->priority + (RULE_SPAN - wanted.priority);
	return 0;
}

uint32_t survey_free_priority(const struct survey *survey, sa_family_t family)
{
	uint32_t first = RULE_MAIN_PRIORITY;

	BUFFER_FOREACH (const struct rule, rule, &survey->rules)
		if (rule->family == family && rule->priority)
			first = MIN(first, rule->priority);
	return MAX(first - 1, RULE_SPAN + 1);
}

bool survey_is_connected(const struct survey *survey, const struct route *route)
{
	BUFFER_FOREACH (const struct route, host, &survey->hosts)
		if (host->ifindex == route->ifindex && ip_prefix_covers(&route->to, &host->to))
			return true;
	return false;
}

uint32_t survey_own_table(const struct survey *survey, const char *name)
{
	const uint32_t metric = plan_claim(name, 0).metric;

	ITEM_FOREACH (item, &survey->items)
		if (plan_is_claim(item) && item->metric == metric)
			return item->table;
	return 0;
}

static bool is_reserved(uint32_t table)
{
	return table == RT_TABLE_UNSPEC || (table >= RT_TABLE_DEFAULT && table <= RT_TABLE_LOCAL);
}

bool survey_is_taken(const struct survey *survey, uint32_t table, const char *name)
{
	const uint32_t own_metric = plan_claim(name, 0).metric;
	struct item item;

	BUFFER_FOREACH (const struct route, route, &survey->routes) {
		if (route->table != table || route->to.len)
			continue;
		if (item_from_route(&item, route, survey->link.ifindex)
			    ? plan_is_claim(&item) && item.metric != own_metric
			    : route->type == RTN_UNICAST)
			return true;
	}
	return is_reserved(table) || is_reserved(guard_table(table));
}

bool survey_is_shared(const struct survey *survey, uint32_t table)
{
	struct item item;

	BUFFER_FOREACH (const struct route, route, &survey->routes)
		if (route->table == table && !item_from_route(&item, route, survey->link.ifindex))
			return true;
	return false;
}

bool survey_is_unused(const struct survey *survey, uint32_t table)
{
	BUFFER_FOREACH (const struct route, route, &survey->routes)
		if (route->table == table || route->table == guard_table(table))
			return false;
	BUFFER_FOREACH (const struct rule, rule, &survey->rules)
		if (rule->not_mark == table || rule->table == guard_table(table))
			return false;
	return true;
}
