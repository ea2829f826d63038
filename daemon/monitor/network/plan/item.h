/* The things that a tunnel puts into the kernel's network, as plain values, and lists of them. */
#pragma once

#include "daemon/monitor/state/state_file.h"
#include "tun/kernel/network/route.h"
#include "tun/kernel/network/rule.h"

/* In the order in which they are made, which gives no packet a moment without its way. plan.h says
 * what each is for. */
enum item_kind {
	ITEM_THROW,
	ITEM_ADDRESS,
	ITEM_SUBNET, /* The kernel makes and removes it with its address, but anyone may flush it.
		      */
	ITEM_ROUTE,
	ITEM_PIN,
	ITEM_HOLD,
	ITEM_DHCP_RULE,
	ITEM_GUARD_RULE,
	ITEM_MAIN_RULE,
	ITEM_TUNNEL_RULE,
	ITEM_OLD_MAIN_RULE, /* These two are only ever removed. Version 1 of the state has them. */
	ITEM_OLD_TUNNEL_RULE,
	ITEM_KIND_COUNT,
};

/* A tunnel's first rule has this much less priority than its last. */
#define RULE_SPAN 3

struct item {
	enum item_kind kind;
	struct ip_prefix prefix; /* Of a rule, only the family. */
	uint32_t table;		 /* Of a rule, the tunnel's table, whichever it looks up. */
	uint32_t metric;	 /* Of a rule, the mark. */
	struct ip_addr source;	 /* Or none. Items that differ only in this are the same. */
};

/* A zeroed list is empty. When memory runs out @items.failed is set. */
struct item_list {
	struct buffer items;
};

#define ITEM_FOREACH(each, list) BUFFER_FOREACH (const struct item, each, &(list)->items)

/* The second table of the tunnel whose first is @table, and the other way round. */
static inline uint32_t guard_table(uint32_t table)
{
	return table ^ 0x10000000;
}

static inline bool item_is_rule(const struct item *item)
{
	return item->kind >= ITEM_DHCP_RULE;
}

/* Whether it goes when the link does. */
static inline bool item_is_on_link(const struct item *item)
{
	return item->kind >= ITEM_ADDRESS && item->kind <= ITEM_PIN;
}

/* The kernel's metric for a route that is given none. */
uint32_t usual_metric(sa_family_t family);
/* The hold that stands right behind @route. */
struct item item_hold_for(const struct item *route);

/* @last_priority is that of the tunnel's last rule. */
struct rule item_to_rule(const struct item *item, uint32_t last_priority);
/* False if a tunnel on the link @ifindex would not make such a route. */
MUST_USE bool item_from_route(struct item *out, const struct route *route, uint32_t ifindex);
/* Makes or removes @item, and succeeds if there is nothing to do. Returns 0 or -errno. */
MUST_USE int item_change(struct netlink *nl, const struct item *item, bool add, uint32_t ifindex,
			 uint32_t last_priority);
/* "the route to 10.0.0.0/8" and the like. */
void item_describe(struct error *out, const struct item *item);

void item_list_fini(struct item_list *list);
void item_list_add(struct item_list *list, const struct item *item);
void item_list_add_all(struct item_list *list, const struct item_list *more);
/* Sorts, and drops repeats. Only a sorted list can be searched. */
void item_list_sort(struct item_list *list);
const struct item *item_list_find(const struct item_list *sorted, const struct item *item);
/* Keeps the items for which @keeps is true, in order. */
void item_list_filter(struct item_list *list, bool (*keeps)(const struct item *, const void *),
		      const void *context);

/* Sort @list after the file has been read. */
void item_list_keep_in(struct item_list *list, struct state_file *state, const char *key);
/* Has the items of a state file of version 1 read into @list. */
void item_list_take_old(struct item_list *list, struct state_file *state);
