#include "daemon/wgctl/doctor/firewall/gateway.h"

#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/doctor/firewall/trial.h"
#include "daemon/wgctl/doctor/peers/forwarding.h"
#include "daemon/wgctl/files/addresses.h"
#include "daemon/wgctl/files/interface_dir.h"
#include "tun/kernel/network/route.h"

#include <fnmatch.h>
#include <linux/netfilter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For one family. */
struct role {
	struct findings *findings;
	const struct config *config;
	struct ruleset *ruleset;
	struct netlink *netlink;
	sa_family_t family;
	struct link_state tunnel, uplink; /* The second has the index 0 if there is none. */
	uint32_t uplink_len;		  /* Of the route by which it was chosen. */

	size_t peers, callers; /* Those with this family, and of them those without an endpoint. */
	struct ip_addr exit_client; /* Of a peer that was told to send us everything, or none. */
	bool serves_beyond;	    /* Some peer was told of a network that is not the tunnel's. */
};

static void prescribe_gateway(const struct role *role, const char *word)
{
	findings_prescribe_setting(role->findings, role->config->path, "gateway", word);
}

/* That of the default route, or else of the widest. */
static void note_uplink(const struct route *route, void *context)
{
	struct role *role = context;

	if (route->table == RT_TABLE_MAIN && route->type == RTN_UNICAST &&
	    route->to.addr.family == role->family && route->ifindex &&
	    route->ifindex != role->tunnel.ifindex && route->to.len < role->uplink_len) {
		role->uplink.ifindex = route->ifindex;
		role->uplink_len = route->to.len;
	}
}

static void note_destination(struct role *role, const struct ip_addr *client,
			     const struct ip_prefix *to)
{
	struct route route;

	if (to->addr.family != role->family || prefixes_cover(&role->config->addresses, to))
		return;
	if (!to->len)
		role->exit_client = *client;
	role->serves_beyond =
		role->serves_beyond || to->len < ip_prefix_of_host(&to->addr).len ||
		route_find(role->netlink, &route, &to->addr, &(struct ip_addr){0}, 0) < 0 ||
		route.type != RTN_LOCAL;
}

static void note_peer(struct role *role, const struct config_peer *peer)
{
	const struct ip_prefix *own = NULL;
	struct config_prefixes routes = {0};

	for (size_t i = 0; !own && i < peer->allowed_ips.count; i++)
		if (peer->allowed_ips.items[i].addr.family == role->family)
			own = &peer->allowed_ips.items[i];
	if (!own || peer->invited_until)
		return;
	role->peers++;
	role->callers += !config_peer_is_dialled(peer);
	if (peer->client_notes[CLIENT_ROUTES] &&
	    value_prefixes(&routes, peer->client_notes[CLIENT_ROUTES], &(struct error){0}))
		routes.count = 0;

	const struct config_prefixes *wanted = peer->is_restricted ? &peer->destinations : &routes;

	for (size_t i = 0; i < wanted->count; i++)
		note_destination(role, &own->addr, &wanted->items[i]);
	free(routes.items);
}

static bool sets_up_nat(const struct config *config, sa_family_t family)
{
	for (size_t kind = CONFIG_PRE_UP; kind <= CONFIG_POST_UP; kind++) {
		for (size_t i = 0; i < config->hooks[kind].count; i++) {
			const char *hook = config->hooks[kind].items[i];
			bool v6 = strstr(hook, "ip6"), v4 = !v6 || strstr(hook, "iptables");

			if ((strcasestr(hook, "masquerade") || strcasestr(hook, "snat")) &&
			    (family == AF_INET ? v4 : v6))
				return true;
		}
	}
	return false;
}

/* Why this host is taken to be a gateway, or NULL. */
static const char *find_sign(const struct role *role)
{
	if (role->config->gateway)
		return role->peers ? "Gateway is set" : NULL;
	if (sets_up_nat(role->config, role->family))
		return "a hook sets up NAT";
	if (role->config->gateway_line)
		return NULL;
	if (role->serves_beyond)
		return "a peer routes other networks to this host";
	return role->callers > 1 ? "several peers meet at this host" : NULL;
}

static bool has_chain(const struct role *role, const struct chain *chain, const char *name)
{
	return ruleset_find(role->ruleset, chain, name) != NULL;
}

static bool is_ufws(const struct role *role, const struct chain *chain)
{
	return has_chain(role, chain, "ufw-user-input") ||
	       has_chain(role, chain, "ufw6-user-input");
}

/* iptables names its base chains in capitals. */
static const char *iptables_for(const struct chain *chain)
{
	if (chain->family == NFPROTO_INET ||
	    (strcmp(chain->name, "INPUT") != 0 && strcmp(chain->name, "FORWARD") != 0))
		return NULL;
	return chain->family == NFPROTO_IPV4 ? "iptables" : "ip6tables";
}

static const char *family_word(const struct chain *chain)
{
	return chain->family == NFPROTO_INET   ? "inet"
	       : chain->family == NFPROTO_IPV4 ? "ip"
					       : "ip6";
}

static void blame(const struct role *role, const struct chain *chain, const char *symptom,
		  const char *what)
{
	findings_add(role->findings, NULL, symptom, CAUSED_BY(FIREWALL),
		     "%s are dropped by the chain %s of the table %s %s", what, chain->name,
		     family_word(chain), chain->table);
}

static void check_port(const struct role *role, uint8_t protocol, uint16_t port)
{
	const struct trial_packet call = {.family = role->family,
					  .hook = NF_INET_LOCAL_IN,
					  .in = &role->uplink,
					  .protocol = protocol,
					  .port = port};
	const struct chain *chain =
		port && role->uplink.ifindex ? trial_find_barrier(role->ruleset, &call) : NULL;
	const char *word = protocol == IPPROTO_UDP ? "udp" : "tcp";
	struct error what;

	if (!chain)
		return;
	error_set(&what, "calls by %s to port %u/%s", role->uplink.name, port, word);
	blame(role, chain, "port_blocked", what.text);
	if (is_ufws(role, chain))
		findings_prescribe(role->findings, "ufw allow %u/%s", port, word);
	else if (strcmp(chain->table, "firewalld") == 0)
		findings_prescribe(
			role->findings,
			"firewall-cmd --permanent --add-port=%u/%s && firewall-cmd --reload", port,
			word);
	else if (!is_shell_word(chain->table) || !is_shell_word(chain->name))
		return;
	else if (iptables_for(chain))
		findings_prescribe(role->findings, "%s -t %s -I INPUT -p %s --dport %u -j ACCEPT",
				   iptables_for(chain), chain->table, word, port);
	else
		findings_prescribe(role->findings, "nft insert rule %s %s %s %s dport %u accept",
				   family_word(chain), chain->table, chain->name, word, port);
}

static void prescribe_forwarding(const struct role *role, const struct chain *chain)
{
	const char *link = role->tunnel.name, *iptables = iptables_for(chain);
	const char *place = has_chain(role, chain, "DOCKER-USER") ? "DOCKER-USER" : chain->name;

	if (fnmatch("wgd-*/gateway", chain->table, 0) == 0)
		prescribe_gateway(role, "route");
	else if (!is_shell_word(link) || !is_shell_word(chain->table) ||
		 !is_shell_word(chain->name))
		return;
	else if (is_ufws(role, chain))
		findings_prescribe(role->findings, "ufw route allow in on %s", link);
	else if (strcmp(chain->table, "firewalld") == 0)
		findings_prescribe(role->findings,
				   "for o in --new-zone=%s '--zone=%s --add-interface=%s' "
				   "'--zone=%s --add-service=ssh' --new-policy=%s-out "
				   "'--policy=%s-out --add-ingress-zone=%s' '--policy=%s-out "
				   "--add-egress-zone=ANY' '--policy=%s-out --set-target=ACCEPT'; "
				   "do firewall-cmd --permanent $o; done; firewall-cmd --reload",
				   link, link, link, link, link, link, link, link, link);
	else if (iptables)
		findings_prescribe(role->findings,
				   "%s -t %s -I %s -i %s -j ACCEPT && %s -t %s -I %s -o %s -m "
				   "conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT",
				   iptables, chain->table, place, link, iptables, chain->table,
				   place, link);
	else
		findings_prescribe(role->findings,
				   "nft 'insert rule %s %s %s iifname \"%s\" accept; insert rule "
				   "%s %s %s oifname \"%s\" ct state established,related accept'",
				   family_word(chain), chain->table, chain->name, link,
				   family_word(chain), chain->table, chain->name, link);
}

/* A firewall that lets peers out, and keeps them apart, may well be meant so. */
static void check_passage(const struct role *role)
{
	const bool goes_out = role->uplink.ifindex && (role->serves_beyond || role->callers < 2 ||
						       role->config->gateway == CONFIG_GATEWAY_NAT);
	const struct link_state *far = goes_out ? &role->uplink : &role->tunnel;
	const struct trial_packet call = {.family = role->family,
					  .hook = NF_INET_FORWARD,
					  .in = &role->tunnel,
					  .out = far,
					  .protocol = IPPROTO_TCP};
	const struct trial_packet answer = {.family = role->family,
					    .hook = NF_INET_FORWARD,
					    .in = far,
					    .out = &role->tunnel,
					    .protocol = IPPROTO_TCP,
					    .is_answer = true};
	const struct chain *chain = trial_find_barrier(role->ruleset, &call);
	struct error what;

	if (!chain)
		chain = trial_find_barrier(role->ruleset, &answer);
	if (!chain)
		return;
	error_set(&what, "IPv%d packets between %s and %s", role->family == AF_INET ? 4 : 6,
		  role->tunnel.name, goes_out ? far->name : "itself");
	blame(role, chain, "forwarding_blocked", what.text);
	prescribe_forwarding(role, chain);
}

static bool lacks_nat(const struct role *role)
{
	const struct ip_prefix client = ip_prefix_of_host(&role->exit_client);
	const struct trial_packet packet = {.family = role->family,
					    .hook = NF_INET_POST_ROUTING,
					    .in = &role->tunnel,
					    .out = &role->uplink,
					    .protocol = IPPROTO_TCP,
					    .source = role->exit_client};

	return client.addr.family && role->uplink.ifindex && ip_prefix_is_private(&client) &&
	       !trial_may_translate(role->ruleset, &packet);
}

static bool has_legacy_rules(sa_family_t family)
{
	FILE *names = fopen(family == AF_INET ? "/proc/net/ip_tables_names"
					      : "/proc/net/ip6_tables_names",
			    "re");
	const bool has_any = names && fgetc(names) != EOF;

	if (names)
		fclose(names);
	return has_any;
}

static void check_forwarding(const struct role *role)
{
	const char *sign = find_sign(role);
	const bool has_legacy = has_legacy_rules(role->family),
		   wants_nat = sign && !has_legacy && lacks_nat(role);

	if (!sign)
		return;
	if (forwarding_is_off(role->tunnel.name, role->family)) {
		findings_add(role->findings, NULL, "not_forwarding", CAUSED_BY(FORWARDING_OFF),
			     "%s, but %s is off", sign,
			     role->family == AF_INET ? "net.ipv4.ip_forward"
						     : "net.ipv6.conf.all.forwarding");
		if (!role->config->gateway)
			prescribe_gateway(role, wants_nat ? "nat" : "route");
	} else if (wants_nat) {
		findings_add(role->findings, NULL, "no_nat", CAUSED_BY(NO_NAT),
			     "%s uses this host as its exit, and nothing masquerades it on %s",
			     ip_addr_format(&role->exit_client).text, role->uplink.name);
		prescribe_gateway(role, "nat");
	}
	check_passage(role);
	if (has_legacy)
		findings_note(role->findings, NULL, "the rules of %s-legacy were not examined",
			      role->family == AF_INET ? "iptables" : "ip6tables");
}

/* Peers call by the family of our endpoint, which is IPv4 unless that says otherwise. */
static bool is_called(const struct role *role)
{
	const char *endpoint = role->config->public_endpoint;
	bool has_caller = false;

	for (size_t i = 0; i < role->config->peer_count; i++)
		has_caller |= !config_peer_is_dialled(&role->config->peers[i]);
	return (endpoint || has_caller) &&
	       (role->family == AF_INET6) == (endpoint && *endpoint == '[');
}

void gateway_examine(struct findings *findings, const struct subject *subject)
{
	CLEANUP(ruleset_fini) struct ruleset ruleset = {0};
	CLEANUP(netlink_close) struct netlink netlink = {0};
	struct link_state tunnel;

	if (!subject->config.path || subject->config.mode != CONFIG_TUNNEL ||
	    netlink_open(&netlink, NETLINK_ROUTE, 0) < 0 ||
	    link_by_name(&netlink, &tunnel, field_text(subject->status, "name")) < 0)
		return;

	const int failure = ruleset_read(&ruleset);

	if (failure)
		findings_note(findings, NULL, "the firewall was not examined: %s",
			      strerror(-failure));
	for (int is_ipv6 = 0; is_ipv6 <= 1; is_ipv6++) {
		struct role role = {.findings = findings,
				    .config = &subject->config,
				    .ruleset = &ruleset,
				    .netlink = &netlink,
				    .family = is_ipv6 ? AF_INET6 : AF_INET,
				    .tunnel = tunnel,
				    .uplink_len = UINT32_MAX};

		if (route_list(&netlink, note_uplink, &role) < 0 ||
		    link_by_index(&netlink, &role.uplink, role.uplink.ifindex) < 0)
			role.uplink.ifindex = 0;
		for (size_t i = 0; i < subject->config.peer_count; i++)
			note_peer(&role, &subject->config.peers[i]);
		if (is_called(&role)) {
			check_port(&role, IPPROTO_UDP, subject->config.listen_port);
			check_port(&role, IPPROTO_TCP, subject->config.tcp_port);
		}
		check_forwarding(&role);
	}
}
