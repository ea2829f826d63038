#include "tun/kernel/network/link.h"

#include "tun/packet/offload.h"

#include <errno.h>
#include <linux/ip.h>
#include <linux/net_namespace.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* What WireGuard adds to a packet, inside UDP. */
#define TRANSPORT_OVERHEAD 32
#define LABEL "wgd"

static struct ifinfomsg *begin_link(struct netlink *nl, uint16_t type, uint32_t ifindex)
{
	struct ifinfomsg *link = netlink_begin(nl, type, 0, sizeof(*link));

	link->ifi_index = (int)ifindex;
	return link;
}

static void read_link(const struct nlmsghdr *reply, void *context)
{
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(reply);
	const struct nlattr *name = netlink_attribute(reply, sizeof(*link), IFLA_IFNAME);
	const struct nlattr *alias = netlink_attribute(reply, sizeof(*link), IFLA_IFALIAS);
	const struct nlattr *kind = netlink_nested(
		netlink_attribute(reply, sizeof(*link), IFLA_LINKINFO), IFLA_INFO_KIND);
	const struct nlattr *address = netlink_attribute(reply, sizeof(*link), IFLA_ADDRESS);
	struct link_state *out = context;

	*out = (struct link_state){
		.ifindex = (uint32_t)link->ifi_index,
		.mtu = netlink_u32(reply, sizeof(*link), IFLA_MTU, 0),
		.group = netlink_u32(reply, sizeof(*link), IFLA_GROUP, 0),
		.master = netlink_u32(reply, sizeof(*link), IFLA_MASTER, 0),
		.up = link->ifi_flags & IFF_UP,
		.is_point_to_point = link->ifi_flags & IFF_POINTOPOINT,
		.is_loopback = link->ifi_flags & IFF_LOOPBACK,
		.is_bridge = kind && strcmp(mnl_attr_get_str(kind), "bridge") == 0,
		.is_labelled = alias && strcmp(mnl_attr_get_str(alias), LABEL) == 0,
	};
	if (address && mnl_attr_get_payload_len(address) == sizeof(out->address))
		memcpy(out->address, mnl_attr_get_payload(address), sizeof(out->address));
	snprintf(out->name, sizeof(out->name), "%s", name ? mnl_attr_get_str(name) : "");
}

static void append_link(const struct nlmsghdr *reply, void *list)
{
	struct link_state link;

	read_link(reply, &link);
	buffer_append(list, &link, sizeof(link));
}

int link_list(struct netlink *nl, struct buffer *out)
{
	netlink_begin(nl, RTM_GETLINK, NLM_F_DUMP, sizeof(struct ifinfomsg));

	const int error = netlink_call(nl, append_link, out);

	return out->failed ? -ENOMEM : error;
}

static int link_in(struct netlink *nl, struct link_state *out, const char *name, int32_t nsid)
{
	begin_link(nl, RTM_GETLINK, 0);
	mnl_attr_put_strz(netlink_request(nl), IFLA_IFNAME, name);
	if (nsid != NETNSA_NSID_NOT_ASSIGNED)
		mnl_attr_put_u32(netlink_request(nl), IFLA_TARGET_NETNSID, (uint32_t)nsid);
	return netlink_call(nl, read_link, out);
}

int link_by_name(struct netlink *nl, struct link_state *out, const char *name)
{
	return link_in(nl, out, name, NETNSA_NSID_NOT_ASSIGNED);
}

int link_by_index(struct netlink *nl, struct link_state *out, uint32_t ifindex)
{
	begin_link(nl, RTM_GETLINK, ifindex);
	return netlink_call(nl, read_link, out);
}

static void read_nsid(const struct nlmsghdr *reply, void *context)
{
	*(int32_t *)context = (int32_t)netlink_u32(reply, sizeof(struct rtgenmsg), NETNSA_NSID,
						   (uint32_t)NETNSA_NSID_NOT_ASSIGNED);
}

/* Gives the namespace a number in ours, unless it has one, and reads that number. */
static int number_namespace(struct netlink *nl, int32_t *nsid, int fd)
{
	netlink_begin(nl, RTM_NEWNSID, 0, sizeof(struct rtgenmsg));
	mnl_attr_put_u32(netlink_request(nl), NETNSA_FD, (uint32_t)fd);
	mnl_attr_put_u32(netlink_request(nl), NETNSA_NSID, (uint32_t)NETNSA_NSID_NOT_ASSIGNED);

	int error = netlink_call(nl, NULL, NULL);

	if (error && error != -EEXIST)
		return error;
	netlink_begin(nl, RTM_GETNSID, 0, sizeof(struct rtgenmsg));
	mnl_attr_put_u32(netlink_request(nl), NETNSA_FD, (uint32_t)fd);
	return netlink_call(nl, read_nsid, nsid);
}

static bool is_our_namespace(const struct netlink *nl, int fd)
{
	const int own = ioctl(mnl_socket_get_fd(nl->socket), SIOCGSKNS);
	struct stat ours, other;
	const bool is_same = fstat(own, &ours) == 0 && fstat(fd, &other) == 0 &&
			     ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;

	if (own >= 0)
		close(own);
	return is_same;
}

int link_of_tun(struct netlink *nl, struct link_state *out, const struct tun_device *tun)
{
	int32_t nsid = NETNSA_NSID_NOT_ASSIGNED;
	int fd = tun_open_namespace(tun);
	const bool is_away = fd >= 0 && !is_our_namespace(nl, fd);
	int error = is_away ? number_namespace(nl, &nsid, fd) : 0;

	if (fd >= 0)
		close(fd);
	if (!error)
		error = link_in(nl, out, tun->name, nsid);
	out->is_away = is_away;
	return error;
}

int link_listen_everywhere(struct netlink *nl)
{
	int on = 1;

	return mnl_socket_setsockopt(nl->socket, NETLINK_LISTEN_ALL_NSID, &on, sizeof(on)) < 0
		       ? -errno
		       : 0;
}

int link_set_mtu(struct netlink *nl, uint32_t ifindex, uint32_t mtu)
{
	/* As many as fit one GSO send once they are sealed: one more would cost a second send. */
	uint32_t segments =
		(IP_MAX_LEN - IPV4_HEADER_LEN - UDP_HEADER_LEN) / (mtu + TRANSPORT_OVERHEAD);

	begin_link(nl, RTM_NEWLINK, ifindex);
	mnl_attr_put_u32(netlink_request(nl), IFLA_MTU, mtu);
	mnl_attr_put_u32(netlink_request(nl), IFLA_GSO_MAX_SEGS, MAX(segments, 2));
	return netlink_call(nl, NULL, NULL);
}

int link_suppress_link_local(struct netlink *nl, uint32_t ifindex)
{
	begin_link(nl, RTM_NEWLINK, ifindex);

	struct nlmsghdr *request = netlink_request(nl);
	struct nlattr *families = mnl_attr_nest_start(request, IFLA_AF_SPEC);
	struct nlattr *v6 = mnl_attr_nest_start(request, AF_INET6);

	mnl_attr_put_u8(request, IFLA_INET6_ADDR_GEN_MODE, IN6_ADDR_GEN_MODE_NONE);
	mnl_attr_nest_end(request, v6);
	mnl_attr_nest_end(request, families);

	int error = netlink_call(nl, NULL, NULL);

	return error == -EAFNOSUPPORT ? 0 : error;
}

int link_promote_secondaries(struct netlink *nl, uint32_t ifindex)
{
	begin_link(nl, RTM_NEWLINK, ifindex);

	struct nlmsghdr *request = netlink_request(nl);
	struct nlattr *families = mnl_attr_nest_start(request, IFLA_AF_SPEC);
	struct nlattr *v4 = mnl_attr_nest_start(request, AF_INET);
	struct nlattr *settings = mnl_attr_nest_start(request, IFLA_INET_CONF);

	mnl_attr_put_u32(request, IPV4_DEVCONF_PROMOTE_SECONDARIES, 1);
	mnl_attr_nest_end(request, settings);
	mnl_attr_nest_end(request, v4);
	mnl_attr_nest_end(request, families);
	return netlink_call(nl, NULL, NULL);
}

int link_label(struct netlink *nl, uint32_t ifindex)
{
	begin_link(nl, RTM_NEWLINK, ifindex);
	mnl_attr_put(netlink_request(nl), IFLA_IFALIAS, strlen(LABEL), LABEL);
	return netlink_call(nl, NULL, NULL);
}

int link_set_group(struct netlink *nl, uint32_t ifindex, uint32_t group)
{
	begin_link(nl, RTM_NEWLINK, ifindex);
	mnl_attr_put_u32(netlink_request(nl), IFLA_GROUP, group);
	return netlink_call(nl, NULL, NULL);
}

int link_set_up(struct netlink *nl, uint32_t ifindex, bool up)
{
	struct ifinfomsg *link = begin_link(nl, RTM_NEWLINK, ifindex);

	link->ifi_change = IFF_UP;
	link->ifi_flags = up ? IFF_UP : 0;
	return netlink_call(nl, NULL, NULL);
}

int link_delete(struct netlink *nl, uint32_t ifindex)
{
	begin_link(nl, RTM_DELLINK, ifindex);
	return netlink_call(nl, NULL, NULL);
}

static int change_address(struct netlink *nl, uint16_t type, uint16_t flags, uint32_t ifindex,
			  const struct ip_prefix *address)
{
	struct ifaddrmsg *header = netlink_begin(nl, type, flags, sizeof(*header));
	size_t len = ip_addr_len(&address->addr);

	header->ifa_family = (uint8_t)address->addr.family;
	header->ifa_prefixlen = address->len;
	header->ifa_index = ifindex;
	mnl_attr_put(netlink_request(nl), IFA_LOCAL, len, address->addr.bytes);
	mnl_attr_put(netlink_request(nl), IFA_ADDRESS, len, address->addr.bytes);
	return netlink_call(nl, NULL, NULL);
}

int address_add(struct netlink *nl, uint32_t ifindex, const struct ip_prefix *address)
{
	int error = change_address(nl, RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL, ifindex, address);

	return error == -EEXIST ? 0 : error;
}

int address_delete(struct netlink *nl, uint32_t ifindex, const struct ip_prefix *address)
{
	int error = change_address(nl, RTM_DELADDR, 0, ifindex, address);

	return error == -EADDRNOTAVAIL ? 0 : error;
}

struct address_walk {
	uint32_t ifindex;
	address_fn *each;
	void *context;
};

static void read_address(const struct nlmsghdr *reply, void *context)
{
	const struct address_walk *walk = context;
	const struct ifaddrmsg *header = mnl_nlmsg_get_payload(reply);
	/* IPv6 names the local address apart only where there is also a peer's. */
	const struct nlattr *local = netlink_attribute(reply, sizeof(*header), IFA_LOCAL);
	const struct nlattr *bytes =
		local ? local : netlink_attribute(reply, sizeof(*header), IFA_ADDRESS);

	if (header->ifa_index != walk->ifindex || !bytes ||
	    (header->ifa_family != AF_INET && header->ifa_family != AF_INET6))
		return;

	const struct ip_prefix address = {
		ip_addr_from(header->ifa_family, mnl_attr_get_payload(bytes)),
		header->ifa_prefixlen};

	walk->each(&address, header->ifa_flags & IFA_F_TENTATIVE, walk->context);
}

int address_list(struct netlink *nl, uint32_t ifindex, address_fn *each, void *context)
{
	netlink_begin(nl, RTM_GETADDR, NLM_F_DUMP, sizeof(struct ifaddrmsg));
	return netlink_call(nl, read_address, &(struct address_walk){ifindex, each, context});
}
