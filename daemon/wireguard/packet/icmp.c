#include "daemon/wireguard/packet/icmp.h"

#include "base/net/checksum.h"
#include "daemon/wireguard/packet/inner.h"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>

#define ICMP_HEADER_LEN 8
#define IPV4_ERROR_MAX 576
#define EXTENSION_UNIT 8

static bool ipv4_is_one_host(const uint8_t *address)
{
	uint32_t value = load_be32(address);

	return value != INADDR_ANY && value != INADDR_BROADCAST && !IN_MULTICAST(value);
}

static bool ipv6_is_one_host(const uint8_t *address)
{
	return address[0] != 0xff && memcmp(address, &in6addr_any, sizeof(in6addr_any)) != 0;
}

static bool is_icmp_error(uint8_t type)
{
	return type == ICMP_DEST_UNREACH || type == ICMP_SOURCE_QUENCH || type == ICMP_REDIRECT ||
	       type == ICMP_TIME_EXCEEDED || type == ICMP_PARAMETERPROB;
}

static bool ipv4_earns_error(const uint8_t *ip, size_t len)
{
	size_t header_len = 4 * (size_t)(ip[0] & 0xf);

	if (!ipv4_is_one_host(inner_source(ip)) || !ipv4_is_one_host(inner_destination(ip)) ||
	    load_be16(&ip[6]) & IP_OFFMASK)
		return false;
	return ip[9] != IPPROTO_ICMP || (header_len < len && !is_icmp_error(ip[header_len]));
}

static bool ipv6_earns_error(const uint8_t *ip, size_t len)
{
	size_t at = INNER_IPV6_HEADER_LEN;
	uint8_t next = ip[6];

	if (!ipv6_is_one_host(inner_source(ip)) || !ipv6_is_one_host(inner_destination(ip)))
		return false;
	while (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS ||
	       next == IPPROTO_FRAGMENT) {
		bool fragment = next == IPPROTO_FRAGMENT;

		if (at + EXTENSION_UNIT > len || (fragment && load_be16(&ip[at + 2]) >> 3))
			return false;
		next = ip[at];
		at += EXTENSION_UNIT * (fragment ? 1 : 1 + (size_t)ip[at + 1]);
	}
	return next != IPPROTO_ICMPV6 ||
	       (at < len && ip[at] & ICMP6_INFOMSG_MASK && ip[at] != ND_REDIRECT);
}

/* Writes the ICMP header, less its checksum, and as much of the packet as @room allows. */
static size_t quote(uint8_t *icmp, size_t room, uint8_t type, uint8_t code, const uint8_t *ip,
		    size_t len)
{
	size_t quoted = MIN(len, room - ICMP_HEADER_LEN);

	memset(icmp, 0, ICMP_HEADER_LEN);
	icmp[0] = type;
	icmp[1] = code;
	memcpy(&icmp[ICMP_HEADER_LEN], ip, quoted);
	return ICMP_HEADER_LEN + quoted;
}

static size_t ipv4_error(uint8_t *out, const uint8_t *ip, size_t len)
{
	uint8_t *icmp = &out[INNER_IPV4_HEADER_LEN];
	size_t icmp_len = quote(icmp, IPV4_ERROR_MAX - INNER_IPV4_HEADER_LEN, ICMP_DEST_UNREACH,
				ICMP_HOST_UNREACH, ip, len);

	memset(out, 0, INNER_IPV4_HEADER_LEN);
	out[0] = 0x45;
	out[1] = IPTOS_PREC_INTERNETCONTROL;
	store_be16(&out[2], (uint16_t)(INNER_IPV4_HEADER_LEN + icmp_len));
	out[8] = IPDEFTTL;
	out[9] = IPPROTO_ICMP;
	memcpy(&out[12], inner_destination(ip), 4);
	memcpy(&out[16], inner_source(ip), 4);
	checksum_ipv4_header(out);
	checksum_store(&icmp[2], checksum_sum(icmp, icmp_len));
	return INNER_IPV4_HEADER_LEN + icmp_len;
}

static size_t ipv6_error(uint8_t *out, const uint8_t *ip, size_t len)
{
	uint8_t *icmp = &out[INNER_IPV6_HEADER_LEN];
	size_t icmp_len = quote(icmp, WG_ICMP_MAX - INNER_IPV6_HEADER_LEN, ICMP6_DST_UNREACH,
				ICMP6_DST_UNREACH_ADDR, ip, len);

	store_be32(out, UINT32_C(6) << 28);
	store_be16(&out[4], (uint16_t)icmp_len);
	out[6] = IPPROTO_ICMPV6;
	out[7] = IPDEFTTL;
	memcpy(&out[8], inner_destination(ip), 16);
	memcpy(&out[24], inner_source(ip), 16);
	checksum_store(&icmp[2], checksum_pseudo(out, IPPROTO_ICMPV6, icmp_len) +
					 checksum_sum(icmp, icmp_len));
	return INNER_IPV6_HEADER_LEN + icmp_len;
}

size_t wg_icmp_unreachable(uint8_t out[WG_ICMP_MAX], const uint8_t *ip, size_t len)
{
	if (inner_family(ip) == AF_INET)
		return ipv4_earns_error(ip, len) ? ipv4_error(out, ip, len) : 0;
	return ipv6_earns_error(ip, len) ? ipv6_error(out, ip, len) : 0;
}
