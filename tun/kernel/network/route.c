#include "tun/kernel/network/route.h"

#include <errno.h>

static struct rtmsg *begin_route(struct netlink *nl, uint16_t type, uint16_t flags,
				 const struct ip_prefix *to)
{
	struct rtmsg *header = netlink_begin(nl, type, flags, sizeof(*header));

	header->rtm_family = (uint8_t)to->addr.family;
	header->rtm_dst_len = to->len;
	mnl_attr_put(netlink_request(nl), RTA_DST, ip_addr_len(&to->addr), to->addr.bytes);
	return header;
}

static int change_route(struct netlink *nl, uint16_t type, uint16_t flags,
			const struct route *route)
{
	struct rtmsg *header = begin_route(nl, type, flags, &route->to);
	struct nlmsghdr *request = netlink_request(nl);

	header->rtm_protocol = route->protocol;
	header->rtm_scope = route->scope;
	header->rtm_type = route->type;
	mnl_attr_put_u32(request, RTA_TABLE, route->table);
	mnl_attr_put_u32(request, RTA_PRIORITY, route->metric);
	if (route->ifindex)
		mnl_attr_put_u32(request, RTA_OIF, route->ifindex);
	if (route->source.family)
		mnl_attr_put(request, RTA_PREFSRC, ip_addr_len(&route->source),
			     route->source.bytes);
	return netlink_call(nl, NULL, NULL);
}

int route_add(struct netlink *nl, const struct route *route, bool replace)
{
	const int error =
		change_route(nl, RTM_NEWROUTE, NLM_F_CREATE | (replace ? NLM_F_REPLACE : 0), route);

	return error == -EEXIST ? 0 : error;
}

int route_delete(struct netlink *nl, const struct route *route)
{
	struct route any_scope = *route;

	any_scope.scope = RT_SCOPE_NOWHERE;

	const int error = change_route(nl, RTM_DELROUTE, 0, &any_scope);

	return error == -ESRCH ? 0 : error;
}

/* An address that is absent is all zeros in a prefix, and otherwise none. */
static struct ip_addr read_address(const struct nlmsghdr *message, uint16_t type)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *bytes = netlink_attribute(message, sizeof(*header), type);

	if (bytes)
		return ip_addr_from(header->rtm_family, mnl_attr_get_payload(bytes));
	return (struct ip_addr){.family = type == RTA_DST ? header->rtm_family : AF_UNSPEC};
}

bool route_read(struct route *out, const struct nlmsghdr *message)
{
	const struct rtmsg *header = mnl_nlmsg_get_payload(message);
	const struct nlattr *mtu =
		netlink_nested(netlink_attribute(message, sizeof(*header), RTA_METRICS), RTAX_MTU);

	if (header->rtm_family != AF_INET && header->rtm_family != AF_INET6)
		return false;
	*out = (struct route){
		.to = {read_address(message, RTA_DST), header->rtm_dst_len},
		.table = netlink_u32(message, sizeof(*header), RTA_TABLE, header->rtm_table),
		.metric = netlink_u32(message, sizeof(*header), RTA_PRIORITY, 0),
		.type = header->rtm_type,
		.protocol = header->rtm_protocol,
		.scope = header->rtm_scope,
		.ifindex = netlink_u32(message, sizeof(*header), RTA_OIF, 0),
		.source = read_address(message, RTA_PREFSRC),
		.mtu = mtu ? mnl_attr_get_u32(mtu) : 0,
		.gateway = read_address(message, RTA_GATEWAY),
	};
	out->has_gateway = out->gateway.family ||
			   netlink_attribute(message, sizeof(*header), RTA_VIA) ||
			   netlink_attribute(message, sizeof(*header), RTA_MULTIPATH);
	return !(header->rtm_flags & RTM_F_CLONED);
}

struct route_walk {
	route_fn *each;
	void *context;
};

static void pass_on(const struct nlmsghdr *reply, void *context)
{
	const struct route_walk *walk = context;
	struct route route;

	if (route_read(&route, reply))
		walk->each(&route, walk->context);
}

int route_list(struct netlink *nl, route_fn *each, void *context)
{
	netlink_begin(nl, RTM_GETROUTE, NLM_F_DUMP, sizeof(struct rtmsg));
	return netlink_call(nl, pass_on, &(struct route_walk){each, context});
}

/* The way to one address is often a cached one. */
static void keep_route(const struct nlmsghdr *reply, void *out)
{
	route_read(out, reply);
}

static int find(struct netlink *nl, struct route *out, const struct ip_addr *to,
		const struct ip_addr *from, uint32_t mark, unsigned flags)
{
	const struct ip_prefix host = ip_prefix_of_host(to);
	struct rtmsg *header = begin_route(nl, RTM_GETROUTE, 0, &host);

	header->rtm_flags = flags | (to->family == AF_INET ? RTM_F_LOOKUP_TABLE : 0);
	if (from->family == to->family) {
		header->rtm_src_len = host.len;
		mnl_attr_put(netlink_request(nl), RTA_SRC, ip_addr_len(from), from->bytes);
	}
	mnl_attr_put_u32(netlink_request(nl), RTA_MARK, mark);
	*out = (struct route){0};
	return netlink_call(nl, keep_route, out);
}

int route_find(struct netlink *nl, struct route *out, const struct ip_addr *to,
	       const struct ip_addr *from, uint32_t mark)
{
	return find(nl, out, to, from, mark, 0);
}

int route_find_entry(struct netlink *nl, struct route *out, const struct ip_addr *to, uint32_t mark)
{
	return find(nl, out, to, &(struct ip_addr){0}, mark, RTM_F_FIB_MATCH);
}
