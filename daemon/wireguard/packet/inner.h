/* The little that WireGuard reads of the IP packets that it carries, and how it pads them. */
#pragma once

#include "base/bytes.h"
#include "base/compiler.h"

#include <netinet/in.h>
#include <netinet/ip.h>
#include <stdbool.h>

#define INNER_IPV4_HEADER_LEN 20
#define INNER_IPV6_HEADER_LEN 40
#define INNER_IPV6_FRAGMENT_LEN 8
#define INNER_UDP_HEADER_LEN 8
#define INNER_PADDING_MULTIPLE 16

/* Whether @ip begins with the fixed header of IPv4 or IPv6. The next four need that. */
static inline bool inner_has_header(const uint8_t *ip, size_t len)
{
	return (len >= INNER_IPV4_HEADER_LEN && ip[0] >> 4 == 4) ||
	       (len >= INNER_IPV6_HEADER_LEN && ip[0] >> 4 == 6);
}

static inline sa_family_t inner_family(const uint8_t *ip)
{
	return ip[0] >> 4 == 4 ? AF_INET : AF_INET6;
}

static inline const uint8_t *inner_source(const uint8_t *ip)
{
	return &ip[inner_family(ip) == AF_INET ? 12 : 8];
}

static inline const uint8_t *inner_destination(const uint8_t *ip)
{
	return &ip[inner_family(ip) == AF_INET ? 16 : 24];
}

/* Where the payload would begin, if this is a UDP packet or its first fragment; or else 0. */
static inline size_t inner_udp_payload_at(const uint8_t *ip, size_t len)
{
	const size_t after_fragment = INNER_IPV6_HEADER_LEN + INNER_IPV6_FRAGMENT_LEN;

	if (inner_family(ip) == AF_INET)
		return ip[9] == IPPROTO_UDP && !(load_be16(&ip[6]) & IP_OFFMASK)
			       ? 4 * (size_t)(ip[0] & 0xf) + INNER_UDP_HEADER_LEN
			       : 0;
	if (ip[6] == IPPROTO_UDP)
		return INNER_IPV6_HEADER_LEN + INNER_UDP_HEADER_LEN;
	if (ip[6] != IPPROTO_FRAGMENT || len < after_fragment)
		return 0;

	const uint8_t *fragment = &ip[INNER_IPV6_HEADER_LEN];

	return fragment[0] == IPPROTO_UDP && load_be16(&fragment[2]) >> 3 == 0
		       ? after_fragment + INNER_UDP_HEADER_LEN
		       : 0;
}

/* The length of the packet at the start of @len bytes of plaintext, or 0 if they hold no whole one.
 */
static inline size_t inner_len(const uint8_t *ip, size_t len)
{
	if (!inner_has_header(ip, len))
		return 0;

	size_t claimed = inner_family(ip) == AF_INET
				 ? load_be16(&ip[2])
				 : INNER_IPV6_HEADER_LEN + (size_t)load_be16(&ip[4]);

	return claimed >= INNER_IPV4_HEADER_LEN && claimed <= len ? claimed : 0;
}

/* How many zeros follow a packet: up to a multiple of 16, but not past @mtu, which is not 0. */
static inline size_t inner_padding(size_t len, uint32_t mtu)
{
	size_t last_unit = len <= mtu ? len : len % mtu;

	return MIN(-last_unit % INNER_PADDING_MULTIPLE, mtu - last_unit);
}
