#include "daemon/monitor/network/from_hooks.h"
#include "base/log.h"
#include "daemon/monitor/network/plan/plan.h"

void from_hooks_init(struct from_hooks *hooks, struct state_file *state)
{
	*hooks = (struct from_hooks){0};
	item_list_keep_in(&hooks->items, state, "from_hook");
	item_list_keep_in(&hooks->stand_ins, state, "stand_in");
}

void from_hooks_fini(struct from_hooks *hooks)
{
	item_list_fini(&hooks->items);
	item_list_fini(&hooks->stand_ins);
	item_list_fini(&hooks->before);
}

static struct item way_round(const struct ip_prefix *prefix)
{
	return (struct item){.kind = ITEM_THROW, .prefix = *prefix, .table = RT_TABLE_MAIN};
}

static bool is_held(const struct item *item)
{
	return item->kind == ITEM_ROUTE || item->kind == ITEM_SUBNET;
}

/* A subnet gets its route only when the link comes up, which may be between two hooks. */
static void list_addresses(struct item_list *out, const struct survey *survey)
{

	ITEM_FOREACH (item, &survey->items)
		if ((item->kind == ITEM_ADDRESS || item->kind == ITEM_SUBNET) &&
		    !ip_prefix_covers(&ip_link_local, &item->prefix))
			item_list_add(out, item);
}

static bool is_by_hand(const struct route *route)
{
	return route->type == RTN_UNICAST &&
	       (route->protocol == RTPROT_BOOT || route->protocol == RTPROT_STATIC);
}

static void list_by_hand(struct item_list *out, const struct survey *survey)
{
	struct item item;

	BUFFER_FOREACH (const struct route, route, &survey->routes)
		if (is_by_hand(route) && item_from_route(&item, route, survey->link.ifindex) &&
		    item.kind == ITEM_ROUTE)
			item_list_add(out, &item);
	item_list_sort(out);
}

void from_hooks_begin(struct from_hooks *hooks, const struct survey *survey)
{
	item_list_fini(&hooks->before);
	list_by_hand(&hooks->before, survey);
	hooks->is_running = true;
}

bool from_hooks_learn(struct from_hooks *hooks, const struct survey *survey,
		      const struct item_list *owned)
{
	CLEANUP(item_list_fini) struct item_list now = {0};
	const size_t len_before = hooks->items.items.len;

	if (!hooks->is_running || hooks->before.items.failed)
		return false;
	list_by_hand(&now, survey);
	list_addresses(&now, survey);
	ITEM_FOREACH (item, &now) {
		const struct item hold = item_hold_for(item);

		if (item_list_find(&hooks->before, item) || item_list_find(owned, item))
			continue;
		item_list_add(&hooks->items, item);
		if (is_held(item))
			item_list_add(&hooks->items, &hold);
	}
	item_list_sort(&hooks->items);
	return hooks->items.items.len != len_before;
}

bool from_hooks_trust(struct from_hooks *hooks, const struct route *route, uint32_t ifindex)
{
	const struct item item = way_round(&route->to);

	if (!hooks->is_running || !is_by_hand(route) || route->table != RT_TABLE_MAIN ||
	    route->ifindex == ifindex)
		return false;
	item_list_add(&hooks->items, &item);
	item_list_sort(&hooks->items);
	return true;
}

static bool is_hold(const struct item *item, const void *unused)
{
	(void)unused;
	return item->kind == ITEM_HOLD;
}

void from_hooks_forget_routes(struct from_hooks *hooks)
{
	item_list_filter(&hooks->items, is_hold, NULL);
}

static bool is_in_use(const struct item *item, const void *holds)
{
	return item->kind != ITEM_HOLD || item_list_find(holds, item);
}

void from_hooks_drop_spare_holds(struct from_hooks *hooks)
{
	CLEANUP(item_list_fini) struct item_list holds = {0};

	ITEM_FOREACH (item, &hooks->items) {
		const struct item hold = item_hold_for(item);

		if (is_held(item))
			item_list_add(&holds, &hold);
	}
	item_list_sort(&holds);
	if (!holds.items.failed)
		item_list_filter(&hooks->items, is_in_use, &holds);
}

/* A table that has a claim is an automatic one, and has rules of our own. */
void from_hooks_keep_rules(struct from_hooks *hooks, struct netlink *nl,
			   const struct item_list *made, struct state_file *state)
{
	uint32_t automatic = 0;

	ITEM_FOREACH (item, made)
		automatic = plan_is_claim(item) ? item->table : automatic;
	ITEM_FOREACH (item, made)
		if (item->kind == ITEM_HOLD && item->table != RT_TABLE_MAIN &&
		    item->table != automatic && item->table != guard_table(automatic))
			item_list_add(&hooks->stand_ins,
				      &(struct item){.kind = ITEM_TUNNEL_RULE,
						     .prefix.addr.family = item->prefix.addr.family,
						     .table = item->table});
	item_list_sort(&hooks->stand_ins);
	if (hooks->stand_ins.items.len)
		state_file_write(state);
	ITEM_FOREACH (item, &hooks->stand_ins)
		if (rule_copy_all(nl, item->prefix.addr.family, item->table) < 0)
			log_warning("cannot keep the rules that lead to table %u", item->table);
}

void from_hooks_release_rules(struct from_hooks *hooks, struct netlink *nl)
{
	ITEM_FOREACH (item, &hooks->stand_ins)
		rule_delete_copies(nl, item->prefix.addr.family, item->table);
	item_list_fini(&hooks->stand_ins);
}

bool from_hooks_claims(const struct from_hooks *hooks, const struct ip_prefix *prefix)
{
	ITEM_FOREACH (item, &hooks->items)
		if (item->kind == ITEM_HOLD && item->table == RT_TABLE_MAIN &&
		    ip_prefix_covers(&item->prefix, prefix))
			return true;
	return false;
}

bool from_hooks_trusts(const struct from_hooks *hooks, const struct ip_prefix *prefix)
{
	const struct item item = way_round(prefix);

	return item_list_find(&hooks->items, &item);
}

static struct item place_of(const struct item *item)
{
	return (struct item){.kind = ITEM_ROUTE, .prefix = item->prefix, .table = item->table};
}

static bool is_elsewhere(const struct item *item, const void *places)
{
	const struct item place = place_of(item);

	return item->kind == ITEM_ADDRESS || item_is_rule(item) || item->kind == ITEM_THROW ||
	       !item_list_find(places, &place);
}

void from_hooks_amend(const struct from_hooks *hooks, struct item_list *plan)
{
	CLEANUP(item_list_fini) struct item_list places = {0};

	ITEM_FOREACH (item, &hooks->items) {
		const struct item place = place_of(item);

		if (item->kind == ITEM_ROUTE)
			item_list_add(&places, &place);
	}
	item_list_sort(&places);
	item_list_filter(plan, is_elsewhere, &places);
	ITEM_FOREACH (item, &hooks->items)
		if (item->kind != ITEM_THROW)
			item_list_add(plan, item);
}
