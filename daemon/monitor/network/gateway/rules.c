#include "daemon/monitor/network/gateway/rules.h"

#include "tun/kernel/network/link.h"
#include "tun/kernel/network/settings.h"

#include <linux/netfilter/nf_conntrack_common.h>
#include <netinet/ip_icmp.h>
#include <string.h>

#define PRIORITY_FILTER 0

static void if_tunnel(struct nft_batch *batch, const struct gateway_rules *rules, uint32_t key,
		      bool equal)
{
	nft_if_meta(batch, key, equal, rules->link_name, strlen(rules->link_name) + 1);
}

static void if_link(struct nft_batch *batch, uint32_t key, uint32_t ifindex)
{
	nft_if_meta(batch, key, true, &ifindex, sizeof(ifindex));
}

/* With br_netfilter, what a bridge merely switches comes by here too. What is to be routed has the
 * address of the bridge, or of one of its ports. */
static void let_switch(struct nft_batch *batch, const struct gateway_rules *rules, uint32_t bridge)
{
	BUFFER_FOREACH (const struct link_state, link, rules->links) {
		if (link->ifindex != bridge && link->master != bridge)
			continue;
		nft_rule(batch);
		if_link(batch, NFT_META_IIF, bridge);
		nft_if_frame_is_for(batch, link->address);
		nft_then(batch, NF_DROP);
	}
	nft_rule(batch);
	if_link(batch, NFT_META_IIF, bridge);
	if_link(batch, NFT_META_OIF, bridge);
	nft_then(batch, NF_ACCEPT);
}

/* Drops what would not be forwarded without us, unless it has to do with a gateway. */
static void keep_links_apart(struct nft_batch *batch, const struct gateway_rules *rules)
{
	const bool is_ipv4 = batch->family == NFPROTO_IPV4;

	nft_chain(batch, "apart", NF_INET_FORWARD, PRIORITY_FILTER);
	nft_accept_number(batch, NFT_META_IIFGROUP, GATEWAY_GROUP);
	nft_accept_number(batch, NFT_META_OIFGROUP, GATEWAY_GROUP);
	BUFFER_FOREACH (const struct link_state, link, rules->links) {
		if (is_ipv4 && !forwarding_has_opened(rules->opened, link))
			continue;
		if (!is_ipv4 &&
		    setting_read(setting_of(AF_INET6, link->name, "force_forwarding")) > 0)
			nft_accept_number(batch, NFT_META_IIF, link->ifindex);
		if (link->is_bridge)
			let_switch(batch, rules, link->ifindex);
		if (is_ipv4) {
			nft_rule(batch);
			if_link(batch, NFT_META_IIF, link->ifindex);
			nft_then(batch, NF_DROP);
		}
	}
	if (!is_ipv4) {
		nft_rule(batch);
		nft_then(batch, NF_DROP);
	}
}

/* Linux forwards IPv4's link-local addresses, although RFC 3927 forbids it. A cloud's service at
 * one of these would give a peer the host's own credentials. */
static void keep_local_services(struct nft_batch *batch, const struct gateway_rules *rules)
{
	static const struct ip_prefix places[] = {
		{{AF_INET, {169, 254}}, 16},
		{{AF_INET6, {0xfd, 0x00, 0x0e, 0xc2, [14] = 0x02, 0x54}}, 128},
		{{AF_INET6, {0xfd, 0x20, 0x00, 0xce, [14] = 0x02, 0x54}}, 128},
	};

	nft_chain(batch, "local", NF_INET_FORWARD, PRIORITY_FILTER);
	nft_accept_text(batch, NFT_META_OIFNAME, rules->link_name);
	for (size_t i = 0; i < ARRAY_LEN(places); i++) {
		if ((places[i].addr.family == AF_INET) != (batch->family == NFPROTO_IPV4))
			continue;
		nft_rule(batch);
		if_tunnel(batch, rules, NFT_META_IIFNAME, true);
		nft_if_destination_within(batch, &places[i]);
		nft_then(batch, NF_DROP);
	}
}

/* An exit's neighbours on the internet could otherwise route to its peers. */
static void refuse_strangers(struct nft_batch *batch, const struct gateway_rules *rules)
{
	const sa_family_t family = batch->family == NFPROTO_IPV4 ? AF_INET : AF_INET6;

	nft_chain(batch, "strangers", NF_INET_FORWARD, PRIORITY_FILTER);
	nft_accept_text(batch, NFT_META_IIFNAME, rules->link_name);
	nft_rule(batch);
	nft_if_connection(batch, NFT_CT_STATE,
			  NF_CT_STATE_BIT(IP_CT_ESTABLISHED) | NF_CT_STATE_BIT(IP_CT_RELATED));
	nft_then(batch, NF_ACCEPT);
	nft_rule(batch);
	nft_if_connection(batch, NFT_CT_STATUS, IPS_DST_NAT);
	nft_then(batch, NF_ACCEPT);
	for (size_t i = 0; i < IP_PRIVATE_RANGES; i++) {
		if (ip_private_ranges[i].addr.family != family)
			continue;
		nft_rule(batch);
		nft_if_source_within(batch, &ip_private_ranges[i]);
		nft_then(batch, NF_ACCEPT);
	}
	nft_rule(batch);
	if_tunnel(batch, rules, NFT_META_OIFNAME, true);
	nft_then(batch, NF_DROP);
}

static void masquerade(struct nft_batch *batch, const struct gateway_rules *rules)
{
	nft_nat_chain(batch, "hide");
	nft_rule(batch);
	if_tunnel(batch, rules, NFT_META_IIFNAME, true);
	if_tunnel(batch, rules, NFT_META_OIFNAME, false);
	nft_then_masquerade(batch);
}

/* To the kernel two peers are neighbours on one link, and it would tell them to talk directly. */
static void drop_redirects(struct nft_batch *batch, const struct gateway_rules *rules)
{
	nft_chain(batch, "redirects", NF_INET_LOCAL_OUT, PRIORITY_FILTER);
	nft_rule(batch);
	nft_if_protocol(batch, IPPROTO_ICMP);
	nft_if_field(batch, 0, 1, ICMP_REDIRECT, ICMP_REDIRECT);
	if_tunnel(batch, rules, NFT_META_OIFNAME, true);
	nft_then(batch, NF_DROP);
}

void gateway_rules_write(struct nft_batch *batch, const struct gateway_rules *rules)
{
	const bool is_ipv4 = batch->family == NFPROTO_IPV4;

	nft_table(batch, false);
	if (is_ipv4 ? rules->opened->ipv4.len : rules->opened->ipv6)
		keep_links_apart(batch, rules);
	keep_local_services(batch, rules);
	if (rules->masquerades) {
		refuse_strangers(batch, rules);
		masquerade(batch, rules);
	}
	if (is_ipv4)
		drop_redirects(batch, rules);
}
