/* Routes and policy rules, over rtnetlink. Each call returns 0 or -errno. */
#pragma once

#include "base/net/addr.h"
#include "tun/kernel/netlink.h"

#define ROUTE_TABLE_MAIN 254

struct route {
	struct ip_prefix to;
	uint32_t table;
	uint32_t ifindex;
	uint32_t mtu; /* Read only. 0 unless the route has one of its own. */
};

/* A route straight to the device. -EEXIST if another has its place. */
MUST_USE int route_add(struct netlink *nl, const struct route *route);
/* Succeeds if there is none. */
MUST_USE int route_delete(struct netlink *nl, const struct route *route);

typedef void route_fn(const struct route *route, void *context);
/* Every IPv4 and IPv6 route, in all tables. */
MUST_USE int route_list(struct netlink *nl, route_fn *each, void *context);

/* The route that a datagram with this mark would take. @from may be none. */
MUST_USE int route_find(struct netlink *nl, struct route *out, const struct ip_addr *to,
			const struct ip_addr *from, uint32_t mark);

/* wg-quick's two rules for a default route in @table: routes of the main table that are more
 * specific win, and then all traffic whose mark is not @table goes there. Both calls succeed if
 * there is nothing to do, and leave the rules of other tunnels alone. */
MUST_USE int policy_add(struct netlink *nl, sa_family_t family, uint32_t table);
MUST_USE int policy_delete(struct netlink *nl, sa_family_t family, uint32_t table);
