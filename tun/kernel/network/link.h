/* Links and their addresses, over rtnetlink. Each call returns 0 or -errno. */
#pragma once

#include "base/buffer.h"
#include "base/net/addr.h"
#include "tun/kernel/device.h"
#include "tun/kernel/network/netlink.h"
#include <net/ethernet.h>

struct link_state {
	char name[IFNAMSIZ];
	uint32_t ifindex, mtu, group, master;
	uint8_t address[ETH_ALEN]; /* Zero if it has none of that length. */
	bool up;
	bool is_point_to_point, is_loopback, is_bridge;
	bool is_labelled; /* By link_label(). */
	bool is_away;	  /* It is in another network namespace. */
};

/* -ENODEV if there is no such link. */
MUST_USE int link_by_name(struct netlink *nl, struct link_state *out, const char *name);
MUST_USE int link_by_index(struct netlink *nl, struct link_state *out, uint32_t ifindex);
/* Appends a struct link_state for each link. */
MUST_USE int link_list(struct netlink *nl, struct buffer *out);

/* Finds the device even in another network namespace, and has that one's notifications sent to
 * sockets that called link_listen_everywhere(). It keeps no namespace alive. */
MUST_USE int link_of_tun(struct netlink *nl, struct link_state *out, const struct tun_device *tun);
MUST_USE int link_listen_everywhere(struct netlink *nl);

/* Also tells the kernel how many segments to put in one frame. */
MUST_USE int link_set_mtu(struct netlink *nl, uint32_t ifindex, uint32_t mtu);
/* Keeps the kernel from making up an fe80:: address, as its own WireGuard does. */
MUST_USE int link_suppress_link_local(struct netlink *nl, uint32_t ifindex);
/* Keeps an IPv4 address when an older one of its subnet is deleted. Otherwise both go, and with the
 * link's last address go its routes. */
MUST_USE int link_promote_secondaries(struct netlink *nl, uint32_t ifindex);
/* Marks the link as one of wgd's, in its alias. */
MUST_USE int link_label(struct netlink *nl, uint32_t ifindex);
MUST_USE int link_set_group(struct netlink *nl, uint32_t ifindex, uint32_t group);
MUST_USE int link_set_up(struct netlink *nl, uint32_t ifindex, bool up);
MUST_USE int link_delete(struct netlink *nl, uint32_t ifindex);

/* Both succeed if there is nothing to do. */
MUST_USE int address_add(struct netlink *nl, uint32_t ifindex, const struct ip_prefix *address);
MUST_USE int address_delete(struct netlink *nl, uint32_t ifindex, const struct ip_prefix *address);

/* An IPv6 address is tentative until the kernel has readied it. */
typedef void address_fn(const struct ip_prefix *address, bool is_tentative, void *context);
MUST_USE int address_list(struct netlink *nl, uint32_t ifindex, address_fn *each, void *context);
