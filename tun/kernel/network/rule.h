/* Routing policy rules that look up a table, over rtnetlink. Each call returns 0 or -errno. */
#pragma once

#include "base/buffer.h"
#include "base/net/addr.h"
#include "tun/kernel/network/netlink.h"

#define RULE_MAIN_PRIORITY 32766 /* That of the kernel's rule for the main table. */

struct rule {
	sa_family_t family;
	uint32_t priority, table;
	uint8_t protocol;  /* An RTPROT_ value. */
	uint32_t not_mark; /* Unless 0, the rule is for packets with any other mark. */
	uint16_t udp_port; /* Unless 0, the rule is for datagrams to this port. */
	bool skips_default;

	/* These are only read. */
	uint8_t action; /* An FR_ACT_ value. */
	struct ip_prefix to;
	bool is_selective; /* It asks for something else: a source, a link, a mark or a user. */
};

/* Both succeed if there is nothing to do. */
MUST_USE int rule_add(struct netlink *nl, const struct rule *rule);
MUST_USE int rule_delete(struct netlink *nl, const struct rule *rule);

/* Adds a copy, with the protocol "kernel", right behind each rule that looks up @table. */
MUST_USE int rule_copy_all(struct netlink *nl, sa_family_t family, uint32_t table);
void rule_delete_copies(struct netlink *nl, sa_family_t family, uint32_t table);

/* Appends every IPv4 and IPv6 rule, in the order in which the kernel tries them. */
MUST_USE int rule_list(struct netlink *nl, struct buffer *out);
/* Reads a notice of the kernel's. False if it is about no such rule. */
MUST_USE bool rule_read(struct rule *out, const struct nlmsghdr *message);
