/* Routes, over rtnetlink. Each call returns 0 or -errno. */
#pragma once

#include "base/net/addr.h"
#include "tun/kernel/network/netlink.h"

#include <linux/rtnetlink.h>

struct route {
	struct ip_prefix to;
	uint32_t table, metric;
	uint8_t type, protocol, scope; /* RTN_, RTPROT_ and RT_SCOPE_ values. */
	uint32_t ifindex;	       /* Of a unicast route. */
	struct ip_addr source;	       /* The preferred one, or none. */

	/* These are only read. */
	uint32_t mtu; /* 0 unless the route has one of its own. */
	bool has_gateway;
	struct ip_addr gateway; /* None if there are several, or it is of the other family. */
};

/* Goes ahead of any other route with this prefix and metric, or with @replace takes its place.
 * Both calls succeed if there is nothing to do. */
MUST_USE int route_add(struct netlink *nl, const struct route *route, bool replace);
MUST_USE int route_delete(struct netlink *nl, const struct route *route);

typedef void route_fn(const struct route *route, void *context);
/* Every IPv4 and IPv6 route, in all tables, but not what the kernel has cached of paths. */
MUST_USE int route_list(struct netlink *nl, route_fn *each, void *context);
/* Reads a notice of the kernel's. False if it is about no such route. */
bool route_read(struct route *out, const struct nlmsghdr *message);

/* The way that a datagram with this mark would take. @from may be none. */
MUST_USE int route_find(struct netlink *nl, struct route *out, const struct ip_addr *to,
			const struct ip_addr *from, uint32_t mark);
/* The entry of a table that decides that way. */
MUST_USE int route_find_entry(struct netlink *nl, struct route *out, const struct ip_addr *to,
			      uint32_t mark);
