/* From an intent and the routes of other links to the items that the kernel should have. No I/O.
 *
 * A prefix has a *route* to the link, as under wg-quick. Right behind it stands a *hold*, an
 * unreachable route that outlives the link, so that its traffic has nowhere else to go.
 *
 * A prefix is *diverted* if our own datagrams must go round it or ExcludedIPs cuts into it. The
 * default route always is. It lies in the tunnel's guard table, and three rules follow for whatever
 * lacks the tunnel's mark:
 *
 *	1. The guard table. A *pin* there leads into the tunnel. A *throw* goes on to the next rule,
 *	   and there is one for each route of another link that may win. So a new route loses until
 *we have looked at it, and for good if we are not running.
 *	2. The main table, but for its default route.
 *	3. The tunnel's table, with the default route. It catches a throw whose route has gone.
 *
 * Without a default route there is only the first. docs/routing.md has the reasons. */
#pragma once

#include "daemon/monitor/network/plan/intent.h"
#include "daemon/monitor/network/plan/item.h"

/* What a map of the main table's other routes leads to. */
enum standing {
	STANDING_TRUSTED,
	STANDING_DOUBTFUL, /* A DHCP server or a router could have sent it. */
};

/* Whether the plan depends on those routes. */
bool plan_needs_others(const struct intent *intent);
/* What a route's own fields say of it. @is_local is whether it holds an address of its own link, or
 * that link is a tunnel or the like. */
enum standing plan_judge(const struct route *route, bool is_local);

/* Adds the items, unsorted: the first address of a subnet becomes its primary one. */
void plan_make(struct item_list *items, const struct intent *intent,
	       const struct prefix_map *others, const char *name);

/* The inert route by which the tunnel @name claims @table, so that no other takes it. */
struct item plan_claim(const char *name, uint32_t table);
bool plan_is_claim(const struct item *item);

/* Whether the plan sends @address into the tunnel. */
bool plan_carries(const struct intent *intent, const struct prefix_map *others,
		  const struct ip_addr *address);
/* Makes the map of what KillSwitch blocks: true for a prefix that may leave by no other link. */
void plan_blocked(struct prefix_map *out, const struct intent *intent,
		  const struct prefix_map *others);
