#include "tun/kernel/route.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>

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

	header->rtm_protocol = RTPROT_BOOT;
	header->rtm_scope = route->to.addr.family == AF_INET ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE;
	header->rtm_type = RTN_UNICAST;
	mnl_attr_put_u32(netlink_request(nl), RTA_TABLE, route->table);
	mnl_attr_put_u32(netlink_request(nl), RTA_OIF, route->ifindex);
	return netlink_call(nl, NULL, NULL);
}

int route_add(struct netlink *nl, const struct route *route)
{
	return change_route(nl, RTM_NEWROUTE, NLM_F_CREATE | NLM_F_EXCL, route);
}

int route_delete(struct netlink *nl, const struct route *route)
{
	int error = change_route(nl, RTM_DELROUTE, 0, route);

	return error == -ESRCH ? 0 : error;
}

static uint32_t read_mtu(const struct nlattr *metrics)
{
	const char *end = (const char *)metrics + mnl_attr_get_len(metrics);

	for (const struct nlattr *a = mnl_attr_get_payload(metrics);
	     mnl_attr_ok(a, (int)(end - (const char *)a)); a = mnl_attr_next(a))
		if (mnl_attr_get_type(a) == RTAX_MTU)
			return mnl_attr_get_u32(a);
	return 0;
}

struct route_walk {
	route_fn *each;
	void *context;
};

static void read_route(const struct nlmsghdr *reply, void *context)
{
	const struct route_walk *walk = context;
	const struct rtmsg *header = mnl_nlmsg_get_payload(reply);
	const struct nlattr *to = netlink_attribute(reply, sizeof(*header), RTA_DST);
	const struct nlattr *metrics = netlink_attribute(reply, sizeof(*header), RTA_METRICS);
	struct route route = {
		.to = {{.family = header->rtm_family}, header->rtm_dst_len},
		.table = netlink_u32(reply, sizeof(*header), RTA_TABLE, header->rtm_table),
		.ifindex = netlink_u32(reply, sizeof(*header), RTA_OIF, 0),
		.mtu = metrics ? read_mtu(metrics) : 0,
	};

	if (header->rtm_family != AF_INET && header->rtm_family != AF_INET6)
		return;
	if (to)
		route.to.addr = ip_addr_from(header->rtm_family, mnl_attr_get_payload(to));
	walk->each(&route, walk->context);
}

int route_list(struct netlink *nl, route_fn *each, void *context)
{
	netlink_begin(nl, RTM_GETROUTE, NLM_F_DUMP, sizeof(struct rtmsg));
	return netlink_call(nl, read_route, &(struct route_walk){each, context});
}

static void keep_route(const struct route *route, void *out)
{
	*(struct route *)out = *route;
}

int route_find(struct netlink *nl, struct route *out, const struct ip_addr *to,
	       const struct ip_addr *from, uint32_t mark)
{
	const struct ip_prefix host = {*to, (uint8_t)(8 * ip_addr_len(to))};
	struct rtmsg *header = begin_route(nl, RTM_GETROUTE, 0, &host);

	if (from->family == to->family) {
		header->rtm_src_len = host.len;
		mnl_attr_put(netlink_request(nl), RTA_SRC, ip_addr_len(from), from->bytes);
	}
	mnl_attr_put_u32(netlink_request(nl), RTA_MARK, mark);
	*out = (struct route){0};
	return netlink_call(nl, read_route, &(struct route_walk){keep_route, out});
}

static struct fib_rule_hdr *begin_rule(struct netlink *nl, uint16_t type, sa_family_t family,
				       uint32_t table)
{
	uint16_t flags = type == RTM_NEWRULE ? NLM_F_CREATE | NLM_F_EXCL : 0;
	struct fib_rule_hdr *header = netlink_begin(nl, type, flags, sizeof(*header));

	header->family = (uint8_t)family;
	header->action = FR_ACT_TO_TBL;
	mnl_attr_put_u32(netlink_request(nl), FRA_TABLE, table);
	return header;
}

/* "not fwmark T table T". The kernel puts a new rule just ahead of all but the first. */
static int change_catch_all(struct netlink *nl, uint16_t type, sa_family_t family, uint32_t table)
{
	begin_rule(nl, type, family, table)->flags = FIB_RULE_INVERT;
	mnl_attr_put_u32(netlink_request(nl), FRA_FWMARK, table);
	return netlink_call(nl, NULL, NULL);
}

/* "table main suppress_prefixlength 0". Ours is the one just ahead of our other rule. */
static int change_exception(struct netlink *nl, uint16_t type, sa_family_t family,
			    uint32_t catch_all_priority)
{
	begin_rule(nl, type, family, ROUTE_TABLE_MAIN);
	mnl_attr_put_u32(netlink_request(nl), FRA_SUPPRESS_PREFIXLEN, 0);
	mnl_attr_put_u32(netlink_request(nl), FRA_PRIORITY, catch_all_priority - 1);
	return netlink_call(nl, NULL, NULL);
}

struct rule_search {
	uint32_t table, priority;
	bool found;
};

static void read_rule(const struct nlmsghdr *reply, void *context)
{
	struct rule_search *search = context;
	const struct fib_rule_hdr *header = mnl_nlmsg_get_payload(reply);

	if (header->flags & FIB_RULE_INVERT &&
	    netlink_u32(reply, sizeof(*header), FRA_TABLE, 0) == search->table &&
	    netlink_u32(reply, sizeof(*header), FRA_FWMARK, 0) == search->table) {
		search->priority = netlink_u32(reply, sizeof(*header), FRA_PRIORITY, 0);
		search->found = true;
	}
}

static int find_catch_all(struct netlink *nl, struct rule_search *search, sa_family_t family)
{
	struct fib_rule_hdr *header = netlink_begin(nl, RTM_GETRULE, NLM_F_DUMP, sizeof(*header));

	header->family = (uint8_t)family;
	return netlink_call(nl, read_rule, search);
}

int policy_add(struct netlink *nl, sa_family_t family, uint32_t table)
{
	struct rule_search search = {.table = table};
	int error = find_catch_all(nl, &search, family);

	if (!error && !search.found) {
		error = change_catch_all(nl, RTM_NEWRULE, family, table);
		if (!error)
			error = find_catch_all(nl, &search, family);
	}
	if (error)
		return error;
	if (search.priority == 0)
		return -ENOSPC; /* Other rules have left no place ahead of it. */
	error = change_exception(nl, RTM_NEWRULE, family, search.priority);
	return error == -EEXIST ? 0 : error;
}

int policy_delete(struct netlink *nl, sa_family_t family, uint32_t table)
{
	struct rule_search search = {.table = table};
	int error = find_catch_all(nl, &search, family);

	if (error || !search.found)
		return error == -EAFNOSUPPORT ? 0 : error;
	error = change_exception(nl, RTM_DELRULE, family, search.priority);
	if (error && error != -ENOENT)
		return error;
	return change_catch_all(nl, RTM_DELRULE, family, table);
}
