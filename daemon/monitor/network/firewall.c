#include "daemon/monitor/network/firewall.h"

#include "daemon/monitor/network/plan/plan.h"
#include "daemon/monitor/resolve/lookup.h"
#include "tun/kernel/network/nftables.h"
#include "tun/kernel/network/settings.h"

#include <linux/netfilter_arp.h>
#include <netinet/icmp6.h>
#include <string.h>
#include <unistd.h>

#define BLOCKED_SET "blocked"
#define PRIORITY_RAW (-300)
#define PRIORITY_MANGLE (-150)
#define PRIORITY_FILTER 0
#define SOURCE_PORT_AT 0
#define DESTINATION_PORT_AT 2
#define MLD2_REPORT 143

void firewall_init(struct firewall *firewall, struct state_file *state)
{
	*firewall = (struct firewall){.state = state};
	tables_init(&firewall->tables, state->name, "");
	state_file_add_number(state, "firewall", &firewall->is_set);
}

void firewall_fini(struct firewall *firewall)
{
	tables_fini(&firewall->tables);
}

int firewall_let_marks_validate(struct error *error)
{
	const int failure = setting_write(setting_of(AF_INET, "all", "src_valid_mark"), 1);

	if (failure)
		error_set(error,
			  "a default route needs net.ipv4.conf.all.src_valid_mark=1; in a "
			  "container, set that from outside. /proc/sys: %s",
			  strerror(-failure));
	return failure;
}

static sa_family_t family_of(const struct nft_batch *batch)
{
	return batch->family == NFPROTO_IPV4 ? AF_INET : AF_INET6;
}

static void hide_addresses(struct nft_batch *batch, const struct firewall_wish *wish)
{
	nft_chain(batch, "preraw", NF_INET_PRE_ROUTING, PRIORITY_RAW);
	BUFFER_FOREACH (const struct ip_prefix, address, &wish->intent->addresses) {
		if (address->addr.family != family_of(batch))
			continue;
		nft_rule(batch);
		nft_if_meta(batch, NFT_META_IIFNAME, false, wish->link_name,
			    strlen(wish->link_name) + 1);
		nft_if_destination(batch, &address->addr);
		nft_if_source_is_remote(batch);
		nft_then(batch, NF_DROP);
	}
}

static void mark_replies(struct nft_batch *batch, uint32_t mark)
{
	nft_chain(batch, "premangle", NF_INET_PRE_ROUTING, PRIORITY_MANGLE);
	nft_rule(batch);
	nft_if_protocol(batch, IPPROTO_UDP);
	nft_then_restore_mark(batch);
	nft_rule(batch);
	nft_if_protocol(batch, IPPROTO_TCP);
	nft_if_connection_mark(batch, mark);
	nft_then_restore_mark(batch);
	nft_chain(batch, "postmangle", NF_INET_POST_ROUTING, PRIORITY_MANGLE);
	nft_rule(batch);
	nft_if_meta(batch, NFT_META_MARK, true, &mark, sizeof(mark));
	nft_then_save_mark(batch);
}

/* Each tunnel's pass comes right before its own guard and has its own stamp, so it opens no other.
 */
static int32_t guard_priority(const struct firewall_wish *wish)
{
	return (int32_t)(2 * wish->serial + 2);
}

static uint32_t pass_stamp(const struct firewall_wish *wish)
{
	return LOOKUP_PRIORITY + 1 + wish->serial;
}

/* What arrives at a chain's end is on its way out in the clear. */
static void begin_exit_chain(struct nft_batch *batch, const char *name, uint32_t hook,
			     const struct firewall_wish *wish)
{
	nft_chain(batch, name, hook, guard_priority(wish));
	nft_accept_text(batch, NFT_META_OIFNAME, wish->link_name);
	nft_accept_text(batch, NFT_META_OIFNAME, "lo");
	if (wish->intent->mark)
		nft_accept_number(batch, NFT_META_MARK, wish->intent->mark);
}

/* One of four rules, from @index 0: plain DNS and encrypted DNS, each over UDP and over TCP. */
static bool begin_query_rule(struct nft_batch *batch, unsigned index)
{
	const uint16_t port = index / 2 ? 853 : 53;

	if (index >= 4)
		return false;
	nft_rule(batch);
	nft_if_protocol(batch, index % 2 ? IPPROTO_TCP : IPPROTO_UDP);
	nft_if_field(batch, DESTINATION_PORT_AT, sizeof(port), port, port);
	return true;
}

static bool guards_queries(const struct firewall_wish *wish)
{
	BUFFER_FOREACH (const struct ip_addr, server, &wish->intent->servers)
		if (plan_carries(wish->intent, wish->others, server))
			return true;
	return false;
}

static void begin_query_chain(struct nft_batch *batch, const char *name, uint32_t hook,
			      const struct firewall_wish *wish)
{
	begin_exit_chain(batch, name, hook, wish);
	nft_accept_number(batch, NFT_META_PRIORITY, LOOKUP_PRIORITY);
	nft_accept_number(batch, NFT_META_PRIORITY, pass_stamp(wish));
	nft_accept_text(batch, NFT_META_OIFKIND, "tun");
	nft_accept_text(batch, NFT_META_OIFKIND, "wireguard");
	BUFFER_FOREACH (const struct ip_addr, server, &wish->intent->servers) {
		if (server->family != family_of(batch) ||
		    plan_carries(wish->intent, wish->others, server))
			continue;
		nft_rule(batch);
		nft_if_destination(batch, server);
		nft_then(batch, NF_ACCEPT);
	}
}

/* A resolver whose connection merely hangs keeps trying, and would get through with its old
 * question once the guard is lifted. */
static void guard_queries(struct nft_batch *batch, const struct firewall_wish *wish)
{
	begin_query_chain(batch, "dns", NF_INET_POST_ROUTING, wish);
	for (unsigned i = 0; begin_query_rule(batch, i); i++)
		nft_then(batch, NF_DROP);
	begin_query_chain(batch, "dns_tcp", NF_INET_LOCAL_OUT, wish);
	for (unsigned i = 1; begin_query_rule(batch, i); i += 2)
		nft_then_reset(batch);
}

/* The first address after @prefix. False if there is none. */
static bool end_of(struct ip_addr *out, const struct ip_prefix *prefix)
{
	*out = prefix->addr;
	for (int bit = prefix->len - 1; bit >= 0; bit--) {
		out->bytes[bit / 8] ^= (uint8_t)(0x80 >> bit % 8);
		if (out->bytes[bit / 8] & 0x80 >> bit % 8)
			return true;
	}
	return false;
}

/* Whether an address is blocked can change only where a prefix begins or ends. */
static void add_blocked_set(struct nft_batch *batch, const struct firewall_wish *wish)
{
	CLEANUP(prefix_map_fini) struct prefix_map blocked, edges = {0};
	bool was_blocked = false;

	plan_blocked(&blocked, wish->intent, wish->others);
	PREFIX_MAP_FOREACH (entry, &blocked) {
		struct ip_prefix edge = ip_prefix_of_host(&entry->prefix.addr);

		if (edge.addr.family != family_of(batch))
			continue;
		prefix_map_add(&edges, &edge, 0);
		if (end_of(&edge.addr, &entry->prefix))
			prefix_map_add(&edges, &edge, 0);
	}
	prefix_map_sort(&edges);
	nft_set(batch, BLOCKED_SET);
	PREFIX_MAP_FOREACH (edge, &edges) {
		const struct prefix_entry *match = prefix_map_match(&blocked, &edge->prefix);
		const bool is_blocked = match && match->value;

		if (is_blocked != was_blocked)
			nft_set_edge(batch, BLOCKED_SET, &edge->prefix.addr, was_blocked);
		was_blocked = is_blocked;
	}
	batch->messages.failed |= blocked.entries.failed || edges.entries.failed;
}

static void accept_icmp6(struct nft_batch *batch, uint8_t first_type, uint8_t last_type)
{
	nft_rule(batch);
	nft_if_protocol(batch, IPPROTO_ICMPV6);
	nft_if_field(batch, 0, 1, first_type, last_type);
	nft_then(batch, NF_ACCEPT);
}

static void block(struct nft_batch *batch, const struct firewall_wish *wish)
{
	const bool is_ipv4 = batch->family == NFPROTO_IPV4;
	const uint16_t dhcp_client = is_ipv4 ? 68 : 546, dhcp_server = is_ipv4 ? 67 : 547;

	add_blocked_set(batch, wish);
	begin_exit_chain(batch, "killswitch", NF_INET_POST_ROUTING, wish);
	nft_rule(batch);
	nft_if_protocol(batch, IPPROTO_UDP);
	nft_if_field(batch, SOURCE_PORT_AT, 2, dhcp_client, dhcp_client);
	nft_if_field(batch, DESTINATION_PORT_AT, 2, dhcp_server, dhcp_server);
	nft_then(batch, NF_ACCEPT);
	if (!is_ipv4) {
		accept_icmp6(batch, MLD_LISTENER_REPORT, ND_ROUTER_SOLICIT);
		accept_icmp6(batch, ND_NEIGHBOR_SOLICIT, ND_NEIGHBOR_ADVERT);
		accept_icmp6(batch, MLD2_REPORT, MLD2_REPORT);
	}
	nft_rule(batch);
	nft_if_destination_in(batch, BLOCKED_SET);
	nft_then(batch, NF_DROP);
}

/* Each of these begins its table and returns true, if that is needed. */
static bool make_ip(struct nft_batch *batch, const struct firewall_wish *wish)
{
	const struct intent *intent = wish->intent;
	const bool is_ipv6 = batch->family == NFPROTO_IPV6, guards = guards_queries(wish);

	if (!intent->diverts[is_ipv6] && !intent->kill_switch && !guards)
		return false;
	nft_table(batch, false);
	if (intent->is_full[is_ipv6])
		hide_addresses(batch, wish);
	if (intent->diverts[is_ipv6])
		mark_replies(batch, intent->mark);
	if (guards)
		guard_queries(batch, wish);
	if (intent->kill_switch)
		block(batch, wish);
	return true;
}

/* The reverse-path filter judges ARP too, and would find the blocked local network in the tunnel.
 */
static bool make_arp(struct nft_batch *batch, const struct firewall_wish *wish)
{
	if (!intent_blocks_all(wish->intent))
		return false;
	nft_table(batch, false);
	nft_chain(batch, "input", NF_ARP_IN, PRIORITY_FILTER);
	nft_rule(batch);
	nft_then_set_meta(batch, NFT_META_MARK, wish->intent->mark);
	return true;
}

/* The kernel removes this table the moment that we die. Until then it lets every query pass. */
static bool make_pass(struct nft_batch *batch, const struct firewall_wish *wish)
{
	if (!wish->is_working || wish->intent->is_full[0] || wish->intent->is_full[1] ||
	    !guards_queries(wish))
		return false;
	nft_table(batch, true);
	for (int is_own = 0; is_own <= 1; is_own++) {
		nft_chain(batch, is_own ? "output" : "postrouting",
			  is_own ? NF_INET_LOCAL_OUT : NF_INET_POST_ROUTING,
			  guard_priority(wish) - 1);
		nft_accept_number(batch, NFT_META_PRIORITY, LOOKUP_PRIORITY);
		for (unsigned i = 0; begin_query_rule(batch, i); i++)
			nft_then_set_meta(batch, NFT_META_PRIORITY, pass_stamp(wish));
	}
	return true;
}

static const struct {
	uint8_t family;
	bool (*make)(struct nft_batch *batch, const struct firewall_wish *wish);
} tables[TABLES_MAX] = {
	{NFPROTO_INET, make_pass},
	{NFPROTO_ARP, make_arp},
	{NFPROTO_IPV4, make_ip},
	{NFPROTO_IPV6, make_ip},
};

/* Where the kernel cannot make one of the other tables, nothing leaks for want of it. */
static bool is_vital(uint8_t family)
{
	return family == NFPROTO_IPV4 || (family == NFPROTO_IPV6 && kernel_has_ipv6());
}

/* Of netfilter's sockets, of nftables, of a family, or of one kind of rule. */
static bool is_lack(int failure)
{
	return failure == -EPROTONOSUPPORT || failure == -EOPNOTSUPP || failure == -EAFNOSUPPORT ||
	       failure == -ENOENT;
}

int firewall_follow(struct firewall *firewall, const struct firewall_wish *wish,
		    struct error *error)
{
	int result = 0;
	bool any_needed = false;

	for (size_t i = 0; i < TABLES_MAX; i++) {
		struct nft_batch batch = {.family = tables[i].family,
					  .table = firewall->tables.name};
		const bool is_needed = tables[i].make(&batch, wish);

		any_needed |= is_needed;
		if (is_needed && !firewall->is_set) {
			firewall->is_set = 1;
			state_file_write(firewall->state);
		}
		if (!is_needed)
			nft_delete_table(&batch);

		const int failure =
			firewall->is_set ? tables_write(&firewall->tables, i, &batch) : 0;

		buffer_fini(&batch.messages);
		if (failure && is_needed && is_vital(batch.family) &&
		    (!result || result == -EOPNOTSUPP)) {
			error_set(
				error,
				"cannot set up the firewall, which needs the kernel's nftables: %s",
				strerror(-failure));
			result = is_lack(failure) ? -EOPNOTSUPP : failure;
		}
	}
	if (!any_needed && firewall->is_set) {
		firewall->is_set = 0;
		state_file_write_soon(firewall->state);
	}
	return result;
}
