#include "daemon/wireguard/packet/destinations.h"

#include "daemon/wireguard/packet/inner.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <stdlib.h>

#define ICMP_HEADER_LEN 8

static int compare_with(const void *host, const void *prefix)
{
	return ip_prefix_covers(prefix, host) ? 0 : ip_prefix_compare(host, prefix);
}

static bool holds(const struct wg_destinations *list, const uint8_t *ip, const uint8_t *bytes)
{
	const struct ip_addr addr = ip_addr_from(inner_family(ip), bytes);
	const struct ip_prefix host = ip_prefix_of_host(&addr);

	return list->count && bsearch(&host, list->items, list->count, sizeof(host), compare_with);
}

/* IPv4's options and IPv6's extension headers can name a further destination. */
static bool may_be_source_routed(const uint8_t *ip, size_t len)
{
	if (inner_family(ip) == AF_INET)
		return (ip[0] & 0xf) != INNER_IPV4_HEADER_LEN / 4;

	const uint8_t next = ip[6] == IPPROTO_FRAGMENT && len > INNER_IPV6_HEADER_LEN
				     ? ip[INNER_IPV6_HEADER_LEN]
				     : ip[6];

	return next == IPPROTO_HOPOPTS || next == IPPROTO_DSTOPTS || next == IPPROTO_ROUTING ||
	       next == IPPROTO_FRAGMENT || next == IPPROTO_AH;
}

bool wg_destinations_allow_from_peer(const struct wg_destinations *list, const uint8_t *ip,
				     size_t len)
{
	return !list->is_set ||
	       (holds(list, ip, inner_destination(ip)) && !may_be_source_routed(ip, len));
}

/* The packet that an ICMP error quotes, if that has its header; or NULL. */
static const uint8_t *quoted_by(const uint8_t *ip, size_t len)
{
	const bool is_v4 = inner_family(ip) == AF_INET;
	const size_t at = is_v4 ? 4 * (size_t)(ip[0] & 0xf) : INNER_IPV6_HEADER_LEN;

	if (at + ICMP_HEADER_LEN > len ||
	    !inner_has_header(&ip[at + ICMP_HEADER_LEN], len - at - ICMP_HEADER_LEN))
		return NULL;

	const uint8_t type = ip[at], *quoted = &ip[at + ICMP_HEADER_LEN];
	const bool is_error =
		is_v4 ? ip[9] == IPPROTO_ICMP && !(load_be16(&ip[6]) & IP_OFFMASK) &&
				(type == ICMP_DEST_UNREACH || type == ICMP_TIME_EXCEEDED ||
				 type == ICMP_PARAMETERPROB)
		      : ip[6] == IPPROTO_ICMPV6 && !(type & ICMP6_INFOMSG_MASK);

	return is_error && inner_family(quoted) == inner_family(ip) ? quoted : NULL;
}

bool wg_destinations_allow_to_peer(const struct wg_destinations *list, const uint8_t *ip,
				   size_t len)
{
	if (!list->is_set || holds(list, ip, inner_source(ip)))
		return true;

	const uint8_t *quoted = quoted_by(ip, len);

	return quoted && holds(list, quoted, inner_destination(quoted)) &&
	       memcmp(inner_source(quoted), inner_destination(ip),
		      inner_family(ip) == AF_INET ? 4 : 16) == 0;
}
