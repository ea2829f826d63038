#include "daemon/monitor/network/made.h"

#include "daemon/monitor/network/plan/plan.h"

void made_init(struct made *made, struct state_file *state, struct interface *interface)
{
	*made = (struct made){.state = state, .interface = interface};
	item_list_keep_in(&made->items, state, "made");
	item_list_take_old(&made->items, state);
	state_file_add_number(state, "rule_priority", &made->last_priority[0]);
	state_file_add_number(state, "rule_priority6", &made->last_priority[1]);
	from_hooks_init(&made->from_hooks, state);
	firewall_init(&made->firewall, state);
	gateway_init(&made->gateway, state);
}

void made_fini(struct made *made)
{
	item_list_fini(&made->items);
	from_hooks_fini(&made->from_hooks);
	firewall_fini(&made->firewall);
	gateway_fini(&made->gateway);
}

void made_resume(struct made *made)
{
	item_list_sort(&made->items);
	item_list_sort(&made->from_hooks.items);
	ITEM_FOREACH (item, &made->items)
		made->firewall.is_set |= item_is_rule(item);
}

void made_forget(struct made *made)
{
	item_list_fini(&made->items);
	from_hooks_fini(&made->from_hooks);
	gateway_forget(&made->gateway);
	made->last_priority[0] = made->last_priority[1] = made->firewall.is_set = 0;
}

static void recover_rules(struct made *made, const struct survey *survey, uint32_t table)
{
	BUFFER_FOREACH (const struct rule, rule, &survey->rules) {
		struct item item = {.prefix.addr.family = rule->family,
				    .table = table,
				    .metric = rule->not_mark};

		if (rule->table != table && rule->table != guard_table(table))
			continue;
		for (item.kind = ITEM_DHCP_RULE; item.kind <= ITEM_TUNNEL_RULE; item.kind++)
			item_list_add(&made->items, &item);
	}
}

static bool is_among(const struct item *item, const void *list)
{
	return item_list_find(list, item);
}

static bool is_unused_hold(const struct item *item, const void *used)
{
	return item->kind == ITEM_HOLD && !item_list_find(used, item);
}

/* Keeps the holds of @list that are there, and stand behind no route. One that does is another
 * tunnel's. */
static void find_spare_holds(struct item_list *list, const struct survey *survey)
{
	CLEANUP(item_list_fini) struct item_list used = {0};

	BUFFER_FOREACH (const struct route, route, &survey->routes) {
		const struct item hold = item_hold_for(&(struct item){
			.prefix = route->to, .table = route->table, .metric = route->metric});

		if (route->type == RTN_UNICAST)
			item_list_add(&used, &hold);
	}
	item_list_sort(&used);
	item_list_filter(list, is_unused_hold, &used);
	item_list_filter(list, is_among, &survey->items);
}

void made_recover(struct made *made, const struct intent *intent)
{
	CLEANUP(survey_fini) struct survey survey;
	CLEANUP(item_list_fini) struct item_list planned = {0};
	struct error unused;

	if (!survey_take(&survey, made->interface, &unused))
		return;

	const uint32_t table = survey_own_table(&survey, made->interface->name);

	plan_make(&planned, intent, &(struct prefix_map){0}, made->interface->name);
	find_spare_holds(&planned, &survey);
	item_list_add_all(&made->items, &planned);
	ITEM_FOREACH (item, &survey.items) {
		const struct item hold = item_hold_for(item);

		if (table && (item->table == table || item->table == guard_table(table)))
			item_list_add(&made->items, item);
		if (item_is_on_link(item) && item_list_find(&survey.items, &hold))
			item_list_add(&made->items, &hold);
	}
	if (table)
		recover_rules(made, &survey, table);
	made->firewall.is_set |= made->items.items.len != 0;
	item_list_sort(&made->items);
}

static bool is_outside(const struct item *item, const void *context)
{
	const uint32_t *table = context;

	return item->table != *table && item->table != guard_table(*table);
}

/* The first of our own tables that is taken, or 0. */
static uint32_t find_taken(const struct made *made, const struct survey *survey)
{
	ITEM_FOREACH (item, &made->items)
		if ((item_is_rule(item) || plan_is_claim(item)) &&
		    survey_is_taken(survey, item->table, made->interface->name))
			return item->table;
	return 0;
}

void made_give_up_taken(struct made *made, const struct survey *survey)
{
	for (uint32_t table; (table = find_taken(made, survey));) {
		item_list_filter(&made->items, is_outside, &table);
		made->last_priority[0] = made->last_priority[1] = 0;
	}
}
