#include "tun/kernel/network/rule.h"
#include "base/buffer.h"

#include <errno.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <string.h>

static int change_rule(struct netlink *nl, uint16_t type, uint16_t flags, const struct rule *rule)
{
	struct fib_rule_hdr *header = netlink_begin(nl, type, flags, sizeof(*header));
	const struct fib_rule_port_range ports = {rule->udp_port, rule->udp_port};
	struct nlmsghdr *request = netlink_request(nl);

	header->family = (uint8_t)rule->family;
	header->action = FR_ACT_TO_TBL;
	mnl_attr_put_u32(request, FRA_PRIORITY, rule->priority);
	mnl_attr_put_u32(request, FRA_TABLE, rule->table);
	mnl_attr_put_u8(request, FRA_PROTOCOL, rule->protocol);
	if (rule->not_mark) {
		header->flags = FIB_RULE_INVERT;
		mnl_attr_put_u32(request, FRA_FWMARK, rule->not_mark);
	}
	if (rule->udp_port) {
		mnl_attr_put_u8(request, FRA_IP_PROTO, IPPROTO_UDP);
		mnl_attr_put(request, FRA_DPORT_RANGE, sizeof(ports), &ports);
	}
	if (rule->skips_default)
		mnl_attr_put_u32(request, FRA_SUPPRESS_PREFIXLEN, 0);
	return netlink_call(nl, NULL, NULL);
}

int rule_add(struct netlink *nl, const struct rule *rule)
{
	const int error = change_rule(nl, RTM_NEWRULE, NLM_F_CREATE | NLM_F_EXCL, rule);

	return error == -EEXIST ? 0 : error;
}

int rule_delete(struct netlink *nl, const struct rule *rule)
{
	const int error = change_rule(nl, RTM_DELRULE, 0, rule);

	return error == -ENOENT ? 0 : error;
}

static const void *payload_of(const struct nlmsghdr *message, uint16_t type)
{
	const struct nlattr *found = netlink_attribute(message, sizeof(struct fib_rule_hdr), type);

	return found ? mnl_attr_get_payload(found) : NULL;
}

bool rule_read(struct rule *out, const struct nlmsghdr *message)
{
	const struct fib_rule_hdr *header = mnl_nlmsg_get_payload(message);
	const struct fib_rule_port_range *ports = payload_of(message, FRA_DPORT_RANGE);
	const uint8_t *protocol = payload_of(message, FRA_PROTOCOL);
	const uint32_t mark = netlink_u32(message, sizeof(*header), FRA_FWMARK, 0);
	const void *to = payload_of(message, FRA_DST);

	if (header->family != AF_INET && header->family != AF_INET6)
		return false;
	*out = (struct rule){
		.family = header->family,
		.priority = netlink_u32(message, sizeof(*header), FRA_PRIORITY, 0),
		.table = netlink_u32(message, sizeof(*header), FRA_TABLE, header->table),
		.protocol = protocol ? *protocol : RTPROT_UNSPEC,
		.not_mark = header->flags & FIB_RULE_INVERT ? mark : 0,
		.udp_port = ports ? ports->start : 0,
		.skips_default =
			netlink_u32(message, sizeof(*header), FRA_SUPPRESS_PREFIXLEN, 1) == 0,
		.action = header->action,
		.to = {to ? ip_addr_from(header->family, to)
			  : (struct ip_addr){.family = header->family},
		       header->dst_len},
	};
	out->is_selective = header->src_len || (mark && !out->not_mark) ||
			    payload_of(message, FRA_IIFNAME) || payload_of(message, FRA_OIFNAME) ||
			    payload_of(message, FRA_UID_RANGE) || payload_of(message, FRA_IP_PROTO);
	return true;
}

static void keep_rule(const struct nlmsghdr *reply, void *rules)
{
	struct rule rule;

	if (rule_read(&rule, reply))
		buffer_append(rules, &rule, sizeof(rule));
}

int rule_list(struct netlink *nl, struct buffer *out)
{
	netlink_begin(nl, RTM_GETRULE, NLM_F_DUMP, sizeof(struct fib_rule_hdr));
	return netlink_call(nl, keep_rule, out);
}

struct originals {
	sa_family_t family;
	uint32_t table;
	struct buffer messages;
};

static void keep_original(const struct nlmsghdr *reply, void *context)
{
	struct originals *originals = context;
	struct rule rule;

	if (rule_read(&rule, reply) && rule.family == originals->family &&
	    rule.table == originals->table && rule.protocol != RTPROT_KERNEL)
		buffer_append(&originals->messages, reply, NLMSG_ALIGN(reply->nlmsg_len));
}

/* Of an attribute that is repeated, the kernel takes the last. */
static int add_copy(struct netlink *nl, const struct nlmsghdr *original)
{
	const size_t len = mnl_nlmsg_get_payload_len(original);

	if (len > sizeof(nl->request) / 2)
		return -EMSGSIZE;
	memcpy(netlink_begin(nl, RTM_NEWRULE, NLM_F_CREATE | NLM_F_EXCL, len),
	       mnl_nlmsg_get_payload(original), len);
	mnl_attr_put_u8(netlink_request(nl), FRA_PROTOCOL, RTPROT_KERNEL);

	const int error = netlink_call(nl, NULL, NULL);

	return error == -EEXIST ? 0 : error;
}

int rule_copy_all(struct netlink *nl, sa_family_t family, uint32_t table)
{
	struct originals originals = {family, table, {0}};

	netlink_begin(nl, RTM_GETRULE, NLM_F_DUMP, sizeof(struct fib_rule_hdr));

	int error = netlink_call(nl, keep_original, &originals);

	for (size_t at = 0; !error && at < originals.messages.len;) {
		const struct nlmsghdr *original = (void *)(originals.messages.data + at);

		error = add_copy(nl, original);
		at += NLMSG_ALIGN(original->nlmsg_len);
	}
	error = originals.messages.failed ? -ENOMEM : error;
	buffer_fini(&originals.messages);
	return error;
}

void rule_delete_copies(struct netlink *nl, sa_family_t family, uint32_t table)
{
	do {
		struct fib_rule_hdr *header = netlink_begin(nl, RTM_DELRULE, 0, sizeof(*header));

		header->family = (uint8_t)family;
		mnl_attr_put_u32(netlink_request(nl), FRA_TABLE, table);
		mnl_attr_put_u8(netlink_request(nl), FRA_PROTOCOL, RTPROT_KERNEL);
	} while (netlink_call(nl, NULL, NULL) == 0);
}
