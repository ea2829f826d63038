#include "daemon/monitor/network/mtu.h"

#include "tun/kernel/network/route.h"

/* IPv6, UDP and WireGuard's own headers. */
#define TUNNEL_OVERHEAD 80
#define USUAL_PATH_MTU 1500

/* 0 if it is unknown. */
static uint32_t mtu_of(struct interface *interface, const struct route *route)
{
	struct link_state link;

	if (!route->ifindex || route->ifindex == interface->ifindex)
		return 0;
	if (route->mtu)
		return route->mtu;
	return link_by_index(&interface->netlink, &link, route->ifindex) == 0 ? link.mtu : 0;
}

static void note_default(const struct route *route, void *context)
{
	struct route *first = context;

	if (!first->ifindex && route->table == RT_TABLE_MAIN && route->to.len == 0 &&
	    route->to.addr.family == AF_INET)
		*first = *route;
}

static bool has_ipv6(const struct config *config)
{
	for (size_t i = 0; i < config->addresses.count; i++)
		if (config->addresses.items[i].addr.family == AF_INET6)
			return true;
	return false;
}

/* Below IPv6's least, datagrams must go in fragments or pieces. */
uint32_t mtu_automatic(struct interface *interface, const struct config *config,
		       const struct names *names, uint32_t mark)
{
	struct route route = {0}, by_default = {0};
	uint32_t mtu = 0;

	for (size_t i = 0; i < config->peer_count; i++) {
		const struct endpoint to = names_endpoint(names, &config->peers[i], NAME_WIREGUARD);
		struct route entry;
		const bool is_found = endpoint_is_set(&to) && !to.scope_id &&
				      route_find(&interface->netlink, &route, &to.addr,
						 &(struct ip_addr){0}, mark) == 0;

		/* What ICMP has said of one peer's path is in the first, and is no reason to shrink
		 * all. */
		if (is_found && route.mtu &&
		    route_find_entry(&interface->netlink, &entry, &to.addr, mark) == 0)
			route.mtu = entry.mtu;

		const uint32_t path_mtu = is_found ? mtu_of(interface, &route) : 0;

		if (path_mtu && (!mtu || path_mtu < mtu))
			mtu = path_mtu;
	}
	if (!mtu && route_list(&interface->netlink, note_default, &by_default) == 0)
		mtu = mtu_of(interface, &by_default);
	if (mtu < TUNNEL_OVERHEAD + CONFIG_MTU_MIN)
		return 0;
	return MAX(MIN(mtu - TUNNEL_OVERHEAD, CONFIG_MTU_MAX), has_ipv6(config) ? IPV6_MTU_MIN : 0);
}

uint32_t mtu_choose(struct interface *interface, const struct config *config,
		    const struct names *names, uint32_t mark, struct error *error)
{
	const uint32_t mtu =
		config->mtu ? config->mtu : mtu_automatic(interface, config, names, mark);

	if (mtu && mtu < IPV6_MTU_MIN && has_ipv6(config)) {
		error_set(error, "the MTU would be %u, and an IPv6 address needs %d: set MTU = %d",
			  mtu, IPV6_MTU_MIN, IPV6_MTU_MIN);
		return 0;
	}
	return mtu ? mtu : USUAL_PATH_MTU - TUNNEL_OVERHEAD;
}
