#include "tun/kernel/network/conntrack.h"

#include "base/log.h"
#include "tun/kernel/network/route.h"

#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_conntrack.h>

struct walk {
	struct netlink routes;
	uint16_t port;
	asked_fn *each;
	void *context;
};

static const void *field_of(const struct nlattr *tuple, uint16_t group, uint16_t type)
{
	const struct nlattr *field = netlink_nested(netlink_nested(tuple, group), type);

	return field ? mnl_attr_get_payload(field) : NULL;
}

static void read_connection(const struct nlmsghdr *reply, void *context)
{
	struct walk *walk = context;
	const sa_family_t family = ((struct nfgenmsg *)mnl_nlmsg_get_payload(reply))->nfgen_family;
	const struct nlattr *tuple =
		netlink_attribute(reply, sizeof(struct nfgenmsg), CTA_TUPLE_ORIG);
	const uint8_t *protocol = field_of(tuple, CTA_TUPLE_PROTO, CTA_PROTO_NUM);
	const uint16_t *port = field_of(tuple, CTA_TUPLE_PROTO, CTA_PROTO_DST_PORT);
	const void *from =
		field_of(tuple, CTA_TUPLE_IP, family == AF_INET ? CTA_IP_V4_SRC : CTA_IP_V6_SRC);
	const void *to =
		field_of(tuple, CTA_TUPLE_IP, family == AF_INET ? CTA_IP_V4_DST : CTA_IP_V6_DST);
	struct route route;

	if (!protocol || !port || !from || !to || *protocol != IPPROTO_UDP ||
	    ntohs(*port) != walk->port)
		return;

	const struct ip_addr source = ip_addr_from(family, from),
			     destination = ip_addr_from(family, to);

	if (route_find(&walk->routes, &route, &source, &(struct ip_addr){0}, 0) == 0 &&
	    route.type == RTN_LOCAL)
		walk->each(&destination, walk->context);
}

void conntrack_list_asked(uint16_t port, asked_fn *each, void *context)
{
	struct walk walk = {.port = port, .each = each, .context = context};
	struct netlink nl = {0};

	if (netlink_open(&nl, NETLINK_NETFILTER, 0) == 0 &&
	    netlink_open(&walk.routes, NETLINK_ROUTE, 0) == 0) {
		netlink_begin(&nl, NFNL_SUBSYS_CTNETLINK << 8 | IPCTNL_MSG_CT_GET, NLM_F_DUMP,
			      sizeof(struct nfgenmsg));
		if (netlink_call(&nl, read_connection, &walk) < 0)
			log_debug("the kernel does not list its connections");
	}
	netlink_close(&walk.routes);
	netlink_close(&nl);
}
