/* The kernel's network at one moment. */
#pragma once

#include "base/net/prefix_map.h"
#include "daemon/monitor/network/interface.h"
#include "daemon/monitor/network/plan/item.h"

/* Arrays of two are indexed by whether the family is IPv6. A zeroed survey may be finished. */
struct survey {
	struct link_state link;
	struct buffer routes, rules; /* All of them: struct route and struct rule. */
	struct item_list items;	     /* Sorted: each address and route that could be a tunnel's. */
	struct prefix_map
		locals; /* The link's addresses that have their local route, or await it. */
	bool is_in_vrf;
	struct buffer
		hosts; /* Of struct route: the local route of each address of the other links. */
};

MUST_USE bool survey_take(struct survey *survey, struct interface *interface, struct error *error);
void survey_fini(struct survey *survey);

/* @last_priority is that of the tunnel's last rule. */
bool survey_has(const struct survey *survey, const struct item *item, uint32_t last_priority);
/* That priority, as the rule @item would have it if it is there, or else 0. */
uint32_t survey_find_priority(const struct survey *survey, const struct item *item);
/* The same for new rules. As wg-quick's do, they go ahead of all but the kernel's first. */
uint32_t survey_free_priority(const struct survey *survey, sa_family_t family);

/* Whether @route holds an address of its own link. */
bool survey_is_connected(const struct survey *survey, const struct route *route);

/* The table that the tunnel @name has claimed, or 0. */
uint32_t survey_own_table(const struct survey *survey, const char *name);
/* Whether @table is the kernel's own, or another tunnel has its claim or its default route there.
 */
bool survey_is_taken(const struct survey *survey, uint32_t table, const char *name);
/* Whether there is any route in @table that no tunnel on our link would make. */
bool survey_is_shared(const struct survey *survey, uint32_t table);
/* Whether no route and no rule has to do with @table, as a table or as a mark. */
bool survey_is_unused(const struct survey *survey, uint32_t table);
