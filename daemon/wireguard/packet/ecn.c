#include "daemon/wireguard/packet/ecn.h"

#include "base/net/checksum.h"
#include "daemon/wireguard/packet/inner.h"

#include <netinet/ip.h>

/* In both families the two bits lie in the second byte. */
static unsigned shift(const uint8_t *ip)
{
	return inner_family(ip) == AF_INET ? 0 : 4;
}

static uint8_t codepoint(const uint8_t *ip)
{
	return IPTOS_ECN(ip[1] >> shift(ip));
}

uint8_t wg_ecn_encapsulate(const uint8_t *ip)
{
	uint8_t inner = codepoint(ip);

	return inner == IPTOS_ECN_CE ? IPTOS_ECN_ECT0 : inner;
}

/* The checksum is adjusted (RFC 1624) and not recomputed, so that a damaged header stays damaged.
 */
static void mark(uint8_t *ip, uint8_t ecn)
{
	uint16_t before = load_be16(ip);

	ip[1] ^= (uint8_t)((codepoint(ip) ^ ecn) << shift(ip));
	if (inner_family(ip) != AF_INET)
		return;

	uint64_t sum =
		(uint64_t)(load_be16(&ip[10]) ^ 0xffffU) + (before ^ 0xffffU) + load_be16(ip);

	store_be16(&ip[10], (uint16_t)~checksum_fold(sum));
}

void wg_ecn_decapsulate(uint8_t *ip, uint8_t outer_tos)
{
	uint8_t outer = IPTOS_ECN(outer_tos);
	uint8_t inner = codepoint(ip);

	if (inner == IPTOS_ECN_NOT_ECT || inner == IPTOS_ECN_CE || inner == outer)
		return;
	if (outer == IPTOS_ECN_CE || outer == IPTOS_ECN_ECT1)
		mark(ip, outer);
}
