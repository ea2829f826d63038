#include "daemon/wgctl/doctor/host/routing.h"

#include "base/net/prefix_map.h"
#include "daemon/wgctl/cli/fields.h"
#include "tun/kernel/network/route.h"
#include "tun/kernel/network/rule.h"
#include "tun/kernel/network/settings.h"

#include <errno.h>
#include <limits.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>

#define NOTES_MAX 10

struct inquiry {
	struct findings *findings;
	const struct subject *subject;
	struct netlink netlink;
	uint32_t ifindex;
	struct buffer routes, rules;
	struct prefix_map owners; /* To the index of their peer. */
	struct prefix_map excluded;
	json_t *misrouted; /* The keys of the peers that have had their finding. */
	size_t note_count;
	bool lacks_ipv6;
};

static void inquiry_fini(struct inquiry *q)
{
	netlink_close(&q->netlink);
	buffer_fini(&q->routes);
	buffer_fini(&q->rules);
	prefix_map_fini(&q->owners);
	prefix_map_fini(&q->excluded);
	json_decref(q->misrouted);
}

static const json_t *peer_of(const struct inquiry *q, const struct prefix_entry *owner)
{
	return json_array_get(interface_peers(q->subject->status), owner->value);
}

static bool is_full(const struct inquiry *q, sa_family_t family)
{
	return prefix_map_covers(&q->owners, &(struct ip_prefix){.addr.family = family});
}

/* An ordinary address near the beginning of @prefix, or with @is_late near its end. */
static struct ip_prefix sample_of(const struct ip_prefix *prefix, bool is_late)
{
	struct ip_prefix host = ip_prefix_of_host(&prefix->addr);

	for (unsigned bit = MAX(prefix->len, 3); is_late && bit < host.len; bit++)
		host.addr.bytes[bit / 8] |= (uint8_t)(0x80 >> bit % 8);
	if (prefix->len < host.len - 1)
		host.addr.bytes[host.len / 8 - 1] ^= 1;
	if (prefix->len <= 2)
		host.addr.bytes[0] |= is_late ? 0x40 >> prefix->len : 0x20;
	return host;
}

static struct error describe_route(const struct route *route)
{
	char link[IF_NAMESIZE] = "no link";
	struct error out;

	if_indextoname(route->ifindex, link);
	error_set(&out, "the route %s%s%s dev %s", ip_prefix_format(&route->to).text,
		  route->gateway.family ? " via " : "",
		  route->gateway.family ? ip_addr_format(&route->gateway).text : "", link);
	if (route->table != RT_TABLE_MAIN)
		error_set(&out, "%s in table %u", out.text, route->table);
	return out;
}

/* The rule of another program's that sends @host to @table, or that refuses it if @table is 0. */
static const struct rule *find_rule(const struct inquiry *q, const struct ip_prefix *host,
				    uint32_t table)
{
	BUFFER_FOREACH (const struct rule, rule, &q->rules)
		if (rule->family == host->addr.family && rule->priority < RULE_MAIN_PRIORITY &&
		    !rule->is_selective && rule->protocol != RTPROT_KERNEL &&
		    (!rule->to.len || ip_prefix_covers(&rule->to, host)) &&
		    (table ? rule->table == table && !rule->skips_default
			   : rule->action >= FR_ACT_BLACKHOLE))
			return rule;
	return NULL;
}

static void report(struct inquiry *q, const struct prefix_entry *owner,
		   const struct ip_prefix *host, const struct rule *rule, const char *fate)
{
	const json_t *peer = peer_of(q, owner);
	struct error because = {""};

	if (json_object_get(q->misrouted, field_text(peer, "public_key")))
		return;
	json_object_set_new(q->misrouted, field_text(peer, "public_key"), json_true());
	if (q->subject->config.table != CONFIG_TABLE_AUTO) {
		findings_note(q->findings, peer,
			      "Table is not auto, and an ordinary packet for %s takes %s",
			      ip_addr_format(&host->addr).text, fate);
		return;
	}
	if (rule)
		error_set(&because, ", because of the rule with priority %u", rule->priority);
	findings_add(q->findings, peer, "misrouted", CAUSED_BY(OTHER_ROUTE),
		     "a packet for %s, in %s, would not enter the tunnel but take %s%s",
		     ip_addr_format(&host->addr).text, ip_prefix_format(&owner->prefix).text, fate,
		     because.text);
	findings_obstruct(q->findings);
}

/* A narrower route is no fault if it leads to a connected network, to an endpoint or nowhere. A
 * full tunnel has weighed those of the main table itself, and leaves private space to whoever
 * routes it. */
static bool is_expected(const struct inquiry *q, const struct prefix_entry *owner,
			const struct route *route, const struct rule *rule)
{
	const char *endpoint = field_text(peer_of(q, owner), "endpoint");
	const struct addr_text to = ip_addr_format(&route->to.addr);

	if (route->to.len <= owner->prefix.len)
		return false;
	if (owner->prefix.len <= 1 && is_full(q, route->to.addr.family))
		return !rule || !route->has_gateway || ip_prefix_is_private(&route->to);
	return (route->protocol == RTPROT_KERNEL && !route->has_gateway) ||
	       (route->to.len == ip_prefix_of_host(&route->to.addr).len &&
		strstr(endpoint, to.text));
}

/* @within is the other program's route that @host was taken from, or NULL. */
static void follow(struct inquiry *q, const struct ip_prefix *host, const struct route *within)
{
	const struct prefix_entry *owner = prefix_map_match(&q->owners, host);
	const struct prefix_entry *excluded = prefix_map_match(&q->excluded, host);
	struct route route;

	if (!owner || (excluded && excluded->prefix.len >= owner->prefix.len) ||
	    !subject_covers(q->subject, peer_of(q, owner)) ||
	    (host->addr.family == AF_INET6 && q->lacks_ipv6))
		return;
	if (route_find_entry(&q->netlink, &route, &host->addr, 0) < 0) {
		if (!within)
			report(q, owner, host, find_rule(q, host, 0), "no route at all");
		return;
	}

	const struct rule *rule = find_rule(q, host, route.table);
	const bool is_public = route.has_gateway && !ip_prefix_is_private(&route.to);

	if (route.type != RTN_UNICAST)
		return;
	if (route.ifindex != q->ifindex && !is_expected(q, owner, &route, rule))
		report(q, owner, host, rule, describe_route(&route).text);
	else if (within && route.ifindex != q->ifindex && is_public && q->note_count++ < NOTES_MAX)
		findings_note(q->findings, NULL, "%s goes round the tunnel",
			      describe_route(&route).text);
	else if (within && route.ifindex == q->ifindex && within->has_gateway &&
		 route.to.len < within->to.len && q->note_count++ < NOTES_MAX)
		findings_note(q->findings, NULL,
			      "%s has lost to the tunnel; if it is yours, put it in ExcludedIPs%s",
			      describe_route(within).text,
			      q->subject->config.kill_switch ? ""
							     : ", or add it with \"proto static\"");
}

/* Where a packet goes can change only where some route or rule begins, so those are tried too. */
static void follow_all(struct inquiry *q)
{
	struct ip_prefix host;

	PREFIX_MAP_FOREACH (owner, &q->owners) {
		for (int is_late = 0; is_late <= 1; is_late++) {
			host = sample_of(&owner->prefix, is_late);
			follow(q, &host, NULL);
		}
	}
	BUFFER_FOREACH (const struct route, route, &q->routes) {
		host = sample_of(&route->to, false);
		follow(q, &host, route);
	}
	BUFFER_FOREACH (const struct rule, rule, &q->rules) {
		if (!rule->to.len)
			continue;
		host = sample_of(&rule->to, false);
		follow(q, &host, NULL);
	}
}

static void check_loop(struct inquiry *q, const json_t *peer)
{
	const uint32_t mark = (uint32_t)field_count(q->subject->status, "fwmark");
	struct config_endpoint endpoint = {0};
	struct error unused;
	struct route route;
	const int failure = value_endpoint(&endpoint, field_text(peer, "endpoint"), &unused);
	const struct ip_prefix host = ip_prefix_of_host(&endpoint.numeric.addr);

	free(endpoint.host);
	if (failure || !endpoint_is_set(&endpoint.numeric))
		return;

	const int refusal = route_find_entry(&q->netlink, &route, &host.addr, mark);

	if (refusal == -EHOSTUNREACH) {
		findings_add(q->findings, peer, "endpoint_blocked", CAUSED_BY(OTHER_BLOCK),
			     "an unreachable route holds the datagrams for its endpoint, %s",
			     field_text(peer, "endpoint"));
		findings_obstruct(q->findings);
	}
	if (refusal || route.ifindex != q->ifindex)
		return;

	const struct prefix_entry *owner = prefix_map_match(&q->owners, &host);

	if (owner && peer_of(q, owner) != peer)
		return; /* A second hop. */
	findings_add(q->findings, peer, "routing_loop", CAUSED_BY(ROUTING_LOOP),
		     "a routing loop: datagrams for its endpoint, %s, take %s",
		     field_text(peer, "endpoint"), describe_route(&route).text);
	findings_obstruct(q->findings);
}

static void check_ipv6(struct inquiry *q)
{
	const struct ip_prefix host =
		sample_of(&(struct ip_prefix){.addr.family = AF_INET6}, false);
	struct route route;

	if (is_full(q, AF_INET) && route_find_entry(&q->netlink, &route, &host.addr, 0) == 0 &&
	    route.ifindex != q->ifindex && !prefix_map_match(&q->owners, &host) &&
	    !prefix_map_match(&q->excluded, &host))
		findings_add(q->findings, NULL, "ipv6_outside", CAUSED_BY(NO_IPV6),
			     "the tunnel carries all of IPv4, but IPv6 leaves in the clear by %s",
			     describe_route(&route).text);
}

static void note_route(const struct route *route, void *context)
{
	struct inquiry *q = context;

	if (route->type == RTN_UNICAST && route->to.len && route->ifindex != q->ifindex)
		buffer_append(&q->routes, route, sizeof(*route));
}

static bool has_ipv6(const char *link)
{
	return setting_read(setting_of(AF_INET6, link, "disable_ipv6")) == 0;
}

static void map_prefixes(struct inquiry *q)
{
	const struct config_prefixes *excluded = &q->subject->config.excluded;
	struct ip_prefix prefix;
	const json_t *peer;
	size_t i;

	json_array_foreach (interface_peers(q->subject->status), i, peer)
		for (size_t n = 0; peer_allowed_ip(&prefix, peer, n); n++)
			prefix_map_add(&q->owners, &prefix, (uint32_t)i);
	for (i = 0; i < excluded->count; i++)
		prefix_map_add(&q->excluded, &excluded->items[i], 0);
	prefix_map_sort(&q->owners);
	prefix_map_sort(&q->excluded);
}

/* Only a file with Table = auto says that the allowed prefixes are to be routed for everyone. */
void check_routing(struct findings *findings, const struct subject *subject)
{
	const char *name = field_text(subject->status, "name");
	CLEANUP(inquiry_fini)
	struct inquiry q = {findings, subject, .ifindex = if_nametoindex(name),
			    .misrouted = json_object(), .lacks_ipv6 = !has_ipv6(name)};
	const json_t *peer;
	size_t i;

	if (!field_is_true(subject->status, "up") || field_is_true(subject->status, "keys_only"))
		return;
	if (!q.ifindex || netlink_open(&q.netlink, NETLINK_ROUTE, 0) < 0 ||
	    route_list(&q.netlink, note_route, &q) < 0) {
		findings_note(findings, NULL,
			      "the routes were not checked: the link cannot be seen from this "
			      "network namespace");
		return;
	}
	if (rule_list(&q.netlink, &q.rules) < 0)
		buffer_truncate(&q.rules, 0); /* A kernel without policy routing. */
	map_prefixes(&q);
	json_array_foreach (interface_peers(subject->status), i, peer)
		if (subject_covers(subject, peer))
			check_loop(&q, peer);
	if (!subject->config.path)
		return;
	follow_all(&q);
	if (subject->config.table != CONFIG_TABLE_AUTO)
		return;
	check_ipv6(&q);
	if (q.lacks_ipv6 && is_full(&q, AF_INET6))
		findings_note(findings, NULL, "IPv6 is disabled, so the tunnel carries only IPv4");
}
