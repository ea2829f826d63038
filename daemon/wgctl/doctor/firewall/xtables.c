#include "daemon/wgctl/doctor/firewall/xtables.h"

#include "daemon/wgctl/doctor/firewall/ruleset.h"

#include <linux/netfilter/nf_conntrack_common.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/xt_conntrack.h>
#include <linux/netfilter/xt_multiport.h>
#include <linux/netfilter/xt_tcpudp.h>
#include <string.h>

static bool read_match(void *out, size_t len, const struct nlattr *data, const char *name,
		       uint32_t revision)
{
	const struct nlattr *info = netlink_nested(data, NFTA_MATCH_INFO);

	if (strcmp(nested_text(data, NFTA_MATCH_NAME), name) != 0 ||
	    nested_number(data, NFTA_MATCH_REV) != revision || !info ||
	    mnl_attr_get_payload_len(info) < len)
		return false;
	memcpy(out, mnl_attr_get_payload(info), len);
	return true;
}

static bool has_port(const struct xt_multiport_v1 *list, uint16_t port)
{
	for (size_t i = 0; i < list->count && i < XT_MULTI_PORTS; i++) {
		const uint16_t first = list->ports[i];

		i += list->pflags[i] && i + 1 < XT_MULTI_PORTS;
		if (first <= port && port <= list->ports[i])
			return true;
	}
	return false;
}

/* A match that also asks what we do not know can only be ruled out. */
static enum truth at_best(bool holds, bool is_all)
{
	return holds && !is_all ? TRUTH_PERHAPS : truth_of(holds);
}

enum truth xtables_match(const struct trial_packet *packet, const struct nlattr *data)
{
	const unsigned state = packet->is_answer ? XT_CONNTRACK_STATE_BIT(IP_CT_ESTABLISHED)
						 : XT_CONNTRACK_STATE_BIT(IP_CT_NEW);
	struct xt_conntrack_mtinfo3 connection;
	struct xt_multiport_v1 ports;
	struct xt_udp udp;
	unsigned states;

	if (strcmp(nested_text(data, NFTA_MATCH_NAME), "comment") == 0)
		return TRUTH_ALWAYS;
	if (read_match(&states, sizeof(states), data, "state", 0))
		return truth_of(states & state);
	if (read_match(&connection, sizeof(connection), data, "conntrack", 3) &&
	    connection.match_flags & XT_CONNTRACK_STATE)
		return at_best(!(connection.state_mask & state) !=
				       !(connection.invert_flags & XT_CONNTRACK_STATE),
			       (connection.match_flags & ~XT_CONNTRACK_STATE_ALIAS) ==
				       XT_CONNTRACK_STATE);
	if (packet->port && read_match(&udp, sizeof(udp), data, "udp", 0))
		return at_best((udp.dpts[0] <= packet->port && packet->port <= udp.dpts[1]) ==
				       !(udp.invflags & XT_UDP_INV_DSTPT),
			       udp.spts[0] == 0 && udp.spts[1] == UINT16_MAX);
	if (packet->port && read_match(&ports, sizeof(ports), data, "multiport", 1) &&
	    ports.flags == XT_MULTIPORT_DESTINATION)
		return truth_of(has_port(&ports, packet->port) == !ports.invert);
	return TRUTH_PERHAPS;
}

enum fate xtables_target(const struct nlattr *data)
{
	const char *name = nested_text(data, NFTA_TARGET_NAME);

	if (strcmp(name, "REJECT") == 0)
		return FATE_DROPPED;
	if (strcmp(name, "MASQUERADE") == 0 || strcmp(name, "SNAT") == 0 ||
	    strcmp(name, "NETMAP") == 0)
		return FATE_TRANSLATED;
	return strcmp(name, "NFQUEUE") == 0 ? FATE_ANY : FATE_GOES_ON;
}
