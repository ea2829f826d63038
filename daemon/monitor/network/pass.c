#include "daemon/monitor/network/pass.h"

#include "base/log.h"
#include "daemon/monitor/network/plan/plan.h"

#include <string.h>

struct pass {
	struct made *made;
	struct wishes wishes;
	struct survey survey;
	struct prefix_map others;
	struct item_list plan, sorted_plan;
	struct link_state other_link; /* The last that was asked about. */
	bool has_removed;
	bool has_failed;
	struct error *error;
};

static void pass_fini(struct pass *pass)
{
	survey_fini(&pass->survey);
	prefix_map_fini(&pass->others);
	item_list_fini(&pass->plan);
	item_list_fini(&pass->sorted_plan);
}

static const struct intent *newest(const struct pass *pass)
{
	return pass->wishes.proposed ? pass->wishes.proposed : pass->wishes.settled;
}

static bool may_remove(const struct pass *pass)
{
	return pass->wishes.settled && !pass->wishes.proposed;
}

static uint32_t *priority_for(const struct pass *pass, const struct item *item)
{
	return &pass->made->last_priority[item->prefix.addr.family == AF_INET6];
}

/* Whoever moves the link to another namespace does so to keep this one out of the tunnel. */
static const struct intent *here(const struct pass *pass, const struct intent *intent)
{
	static const struct intent nothing;

	return intent && (!pass->survey.link.is_away || intent->kill_switch) ? intent : &nothing;
}

static bool is_others(const struct pass *pass, const struct route *route)
{
	struct item item;

	return !item_from_route(&item, route, pass->survey.link.ifindex) ||
	       (!item_is_on_link(&item) && !item_list_find(&pass->made->items, &item));
}

static bool is_local(struct pass *pass, const struct route *route)
{
	if (route->has_gateway || !route->ifindex)
		return false;
	if (pass->other_link.ifindex != route->ifindex &&
	    link_by_index(&pass->made->interface->netlink, &pass->other_link, route->ifindex) < 0)
		return false;
	return (pass->other_link.is_point_to_point && route->protocol != RTPROT_DHCP) ||
	       survey_is_connected(&pass->survey, route);
}

/* A hook may also have put a route into the tunnel's own table, as one would under wg-quick. */
static enum standing standing_of(struct pass *pass, const struct route *route)
{
	const struct prefix_entry *named = prefix_map_match(&newest(pass)->hooked, &route->to);

	if (route->table != RT_TABLE_MAIN || (named && named->prefix.len == route->to.len) ||
	    from_hooks_trusts(&pass->made->from_hooks, &route->to))
		return STANDING_TRUSTED;
	return plan_judge(route, is_local(pass, route));
}

static void find_others(struct pass *pass)
{
	for (enum standing standing = STANDING_TRUSTED; standing <= STANDING_DOUBTFUL; standing++)
		BUFFER_FOREACH (const struct route, route, &pass->survey.routes)
			if ((route->table == RT_TABLE_MAIN ||
			     route->table == newest(pass)->table) &&
			    route->to.len && is_others(pass, route) &&
			    standing_of(pass, route) == standing &&
			    (standing == STANDING_TRUSTED ||
			     !from_hooks_claims(&pass->made->from_hooks, &route->to)))
				prefix_map_add(&pass->others, &route->to, standing);
	prefix_map_sort(&pass->others);
}

/* While the link is down it keeps what it has, and gets nothing new. In a VRF, its subnets are
 * not the main table's. */
static bool is_possible(const struct item *item, const void *context)
{
	const struct pass *pass = context;

	if (pass->survey.is_in_vrf && item->table == RT_TABLE_MAIN &&
	    prefix_map_match(&newest(pass)->subnets, &item->prefix))
		return false;
	return !item_is_on_link(item) || pass->survey.link.up ||
	       (pass->survey.link.ifindex && item_list_find(&pass->made->items, item));
}

static bool make_plan(struct pass *pass)
{
	const struct intent *proposed = here(pass, pass->wishes.proposed);
	const struct intent *settled = here(pass, pass->wishes.settled);
	const char *name = pass->made->interface->name;

	if (plan_needs_others(proposed) || plan_needs_others(settled))
		find_others(pass);
	plan_make(&pass->plan, settled, &pass->others, name);
	plan_make(&pass->plan, proposed, &pass->others, name);
	if (!pass->survey.link.is_away)
		from_hooks_amend(&pass->made->from_hooks, &pass->plan);
	item_list_filter(&pass->plan, is_possible, pass);
	item_list_add_all(&pass->sorted_plan, &pass->plan);
	item_list_sort(&pass->sorted_plan);
	error_set(pass->error, "out of memory");
	return !pass->sorted_plan.items.failed && !pass->others.entries.failed;
}

static bool is_new(const struct pass *pass, const struct item *item)
{
	return item_list_find(&pass->sorted_plan, item) &&
	       !item_list_find(&pass->made->items, item);
}

/* A diverted prefix would clash if it lay in the main table, and takes the same traffic. */
static bool has_clash(const struct pass *pass)
{
	BUFFER_FOREACH (const struct route, route, &pass->survey.routes) {
		const struct item plain = {.kind = ITEM_ROUTE,
					   .prefix = route->to,
					   .table = route->table,
					   .metric = route->metric};
		const struct item pin = {.kind = ITEM_PIN,
					 .prefix = route->to,
					 .table = guard_table(newest(pass)->table),
					 .metric = route->metric};
		const struct prefix_entry *claim = intent_claim(newest(pass), &route->to);
		const bool is_diverted = claim && claim->value == WAY_DIVERTED && route->to.len &&
					 claim->prefix.len == route->to.len &&
					 route->table == RT_TABLE_MAIN;

		if (is_others(pass, route) &&
		    (is_new(pass, &plain) || (is_diverted && is_new(pass, &pin)))) {
			error_set(pass->error,
				  "cannot add the route to %s: another interface has that route",
				  ip_prefix_format(&route->to).text);
			return true;
		}
	}
	return false;
}

/* Our rules keep their place, so that those which were added after them stay ahead. */
static void place_rules(struct pass *pass)
{
	ITEM_FOREACH (item, &pass->made->items)
		if (item_is_rule(item) && !*priority_for(pass, item))
			*priority_for(pass, item) = survey_find_priority(&pass->survey, item);
	ITEM_FOREACH (item, &pass->plan)
		if (item_is_rule(item) && !*priority_for(pass, item))
			*priority_for(pass, item) =
				survey_free_priority(&pass->survey, item->prefix.addr.family);
}

/* Whatever is about to be made is recorded first. */
static bool record_plan(struct pass *pass)
{
	struct made *made = pass->made;
	struct item_list all = {0};

	item_list_add_all(&all, &made->items);
	item_list_add_all(&all, &pass->sorted_plan);
	item_list_sort(&all);
	if (all.items.failed) {
		item_list_fini(&all);
		return false;
	}

	const bool has_grown = all.items.len != made->items.items.len;

	item_list_fini(&made->items);
	made->items = all;
	place_rules(pass);
	if (has_grown)
		state_file_write(made->state);
	return true;
}

/* The last two are what a link says whose MTU is too small for IPv6. */
static bool is_for_want_of_ipv6(const struct item *item, int failure)
{
	return item->prefix.addr.family == AF_INET6 &&
	       (failure == -EACCES || failure == -EAFNOSUPPORT || failure == -EOPNOTSUPP ||
		failure == -ENODEV || failure == -ENOBUFS);
}

/* Returns 0 or -errno. A link that has just gone down or away will be heard of. */
static int change(struct pass *pass, const struct item *item, bool add)
{
	const int failure = item_change(&pass->made->interface->netlink, item, add,
					pass->survey.link.ifindex, *priority_for(pass, item));
	struct error what;

	if (!failure || failure == -ENETDOWN || failure == -ENODEV ||
	    is_for_want_of_ipv6(item, failure) || pass->has_failed)
		return failure;
	item_describe(&what, item);
	error_set(pass->error, "cannot %s %s: %s", add ? "add" : "remove", what.text,
		  strerror(-failure));
	pass->has_failed = true;
	return failure;
}

/* An address that has lost its local route gets it back only by being made anew. */
static int make(struct pass *pass, const struct item *item)
{
	if (item->kind == ITEM_ADDRESS && item_list_find(&pass->survey.items, item))
		change(pass, item, false);
	return change(pass, item, true);
}

/* A hook that deletes one of the link's routes may be about to add it in another form. */
static void add_missing(struct pass *pass)
{
	struct made *made = pass->made;
	const bool mends_link = pass->survey.link.up && !made->from_hooks.is_running;
	bool lacks_ipv6 = false;

	for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++)
		ITEM_FOREACH (item, &pass->plan)
			if (item->kind == kind && (mends_link || !item_is_on_link(item)) &&
			    !survey_has(&pass->survey, item, *priority_for(pass, item)))
				lacks_ipv6 |= is_for_want_of_ipv6(item, make(pass, item));
	if (mends_link && lacks_ipv6 != made->lacks_ipv6) {
		log_at(lacks_ipv6 ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO, "%s",
		       lacks_ipv6 ? "IPv6 is disabled, so the tunnel carries only IPv4 until it is "
				    "turned on"
				  : "the tunnel no longer waits for IPv6");
		made->lacks_ipv6 = lacks_ipv6;
	}
}

static void remove_unwanted(struct pass *pass)
{
	struct made *made = pass->made;
	const struct item *items = (void *)made->items.items.data;
	bool has_rules[2] = {false, false};

	for (size_t i = made->items.items.len / sizeof(*items); i-- > 0;) {
		const struct item *item = &items[i];

		if (item_list_find(&pass->sorted_plan, item)) {
			has_rules[item->prefix.addr.family == AF_INET6] |= item_is_rule(item);
		} else if (item_is_rule(item)
				   ? survey_has(&pass->survey, item, *priority_for(pass, item))
				   : item_list_find(&pass->survey.items, item) != NULL) {
			change(pass, item, false);
			pass->has_removed = true;
		}
	}
	for (size_t i = 0; i < ARRAY_LEN(has_rules); i++)
		made->last_priority[i] = has_rules[i] ? made->last_priority[i] : 0;
	if (made->items.items.len != pass->sorted_plan.items.len)
		state_file_write_soon(made->state);
	item_list_fini(&made->items);
	made->items = pass->sorted_plan;
	pass->sorted_plan = (struct item_list){0};
}

static const char *link_name(const struct pass *pass)
{
	const struct interface *interface = pass->made->interface;

	return interface->tun.fd >= 0 ? interface->tun.name : interface->name;
}

/* Routes alone hold the traffic, so only the kill switch cannot do without a firewall. */
static void follow_with_firewall(struct pass *pass, const struct intent *intent)
{
	const struct interface *interface = pass->made->interface;
	const struct firewall_wish wish = {
		.intent = here(pass, intent),
		.others = &pass->others,
		.serial = plan_claim(interface->name, 0).metric % (1U << 20),
		.link_name = link_name(pass),
		.is_working =
			pass->wishes.settled && pass->survey.link.up && interface->tun.fd >= 0,
	};
	struct error why;

	const int unvalidated = wish.intent->diverts[0] ? firewall_let_marks_validate(&why) : 0;
	const int failure = firewall_follow(&pass->made->firewall, &wish, &why);
	const bool is_full = intent->is_full[0] || intent->is_full[1];

	if ((failure || unvalidated) &&
	    (intent->kill_switch || (is_full && failure != -EOPNOTSUPP))) {
		*pass->error = why;
		pass->has_failed = true;
		return;
	}
	if (failure && !pass->made->lacks_firewall)
		log_warning("%s; so nothing guards DNS queries or the tunnel's addresses%s",
			    why.text, is_full ? ", and rp_filter must not be 1" : "");
	else if (!failure && unvalidated && !pass->made->lacks_validation)
		log_warning("%s", why.text);
	pass->made->lacks_firewall = failure != 0;
	pass->made->lacks_validation = unvalidated != 0;
}

/* A proposal forwards nothing yet, since the engine may not have the limits that come with it. */
static void follow_with_gateway(struct pass *pass)
{
	const struct intent *intent = here(pass, newest(pass));
	const struct gateway_wish wish = {
		.forwards = intent->forwards,
		.masquerades = intent->gateway == CONFIG_GATEWAY_NAT,
		.is_settled = may_remove(pass),
		.link_name = link_name(pass),
		.link = &pass->survey.link,
	};
	struct error why;

	if ((wish.is_settled || intent->gateway) &&
	    !gateway_follow(&pass->made->gateway, &pass->made->interface->netlink, &wish, &why) &&
	    !pass->has_failed) {
		*pass->error = why;
		pass->has_failed = true;
	}
}

/* The firewall cannot follow two intents. It is there before the rules come, and until they have
 * gone. */
static void carry_out(struct pass *pass)
{
	const struct intent *settled = pass->wishes.settled;
	const bool keeps_settled =
		settled && (settled->kill_switch || !pass->wishes.proposed ||
			    (plan_needs_others(settled) && !intent_needs_mark(newest(pass))));
	const struct intent *intent = keeps_settled ? settled : newest(pass);
	const bool comes_first = intent_needs_mark(intent) || !may_remove(pass);

	if (comes_first && (plan_needs_others(intent) || may_remove(pass)))
		follow_with_firewall(pass, intent);
	add_missing(pass);
	if (may_remove(pass))
		remove_unwanted(pass);
	if (!comes_first)
		follow_with_firewall(pass, intent);
	follow_with_gateway(pass);
}

static bool run_once(struct made *made, const struct wishes *wishes, bool *has_removed,
		     struct error *error)
{
	CLEANUP(pass_fini) struct pass pass = {.made = made, .wishes = *wishes, .error = error};

	if (!survey_take(&pass.survey, made->interface, error))
		return false;
	if (from_hooks_learn(&made->from_hooks, &pass.survey, &made->items))
		state_file_write_soon(made->state);
	if (!newest(&pass))
		return true;
	if (!wishes->settled || !intent_needs_mark(wishes->settled))
		made_give_up_taken(made, &pass.survey);
	if (!make_plan(&pass) || (wishes->refuses_clashes && has_clash(&pass)) ||
	    !record_plan(&pass))
		return false;
	carry_out(&pass);
	*has_removed = pass.has_removed;
	return !pass.has_failed;
}

/* Removing an address can take routes along with it. */
bool pass_run(struct made *made, const struct wishes *wishes, struct error *error)
{
	bool has_removed = false;

	return run_once(made, wishes, &has_removed, error) &&
	       (!has_removed || run_once(made, wishes, &has_removed, error));
}
