#include "base/net/addr.h"

#include "base/number.h"

#include <arpa/inet.h>
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

static_assert(sizeof(struct endpoint) == 24, "endpoints are compared and hashed as bytes");

const struct ip_prefix ip_link_local = {{AF_INET6, {0xfe, 0x80}}, 64};

struct ip_addr ip_addr_from(sa_family_t family, const void *bytes)
{
	struct ip_addr addr = {.family = family};

	memcpy(addr.bytes, bytes, ip_addr_len(&addr));
	return addr;
}

bool ip_addr_parse(struct ip_addr *out, const char *text)
{
	*out = (struct ip_addr){.family = strchr(text, ':') ? AF_INET6 : AF_INET};
	return inet_pton(out->family, text, out->bytes) == 1;
}

struct addr_text ip_addr_format(const struct ip_addr *addr)
{
	struct addr_text out = {0};

	inet_ntop(addr->family, addr->bytes, out.text, sizeof(out.text));
	return out;
}

bool ip_addr_is_loopback(const struct ip_addr *addr)
{
	return addr->family == AF_INET ? addr->bytes[0] == IN_LOOPBACKNET
				       : memcmp(addr->bytes, &in6addr_loopback, 16) == 0;
}

int ip_addr_compare(const struct ip_addr *a, const struct ip_addr *b)
{
	if (a->family != b->family)
		return a->family - b->family;
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}

int ip_prefix_parse(struct ip_prefix *out, const char *text)
{
	char address[INET6_ADDRSTRLEN] = {0};
	size_t slash = strcspn(text, "/");

	if (slash >= sizeof(address))
		return -EINVAL;
	memcpy(address, text, slash);
	if (!ip_addr_parse(&out->addr, address))
		return -EINVAL;

	uint64_t bits = 8 * ip_addr_len(&out->addr);
	uint64_t len = bits;

	if (text[slash] && !number_parse(&len, text + slash + 1, UINT64_MAX))
		return -EINVAL;
	if (len > bits)
		return -ERANGE;
	out->len = (uint8_t)len;
	return 0;
}

struct addr_text ip_prefix_format(const struct ip_prefix *prefix)
{
	struct addr_text out = ip_addr_format(&prefix->addr);
	size_t used = strlen(out.text);

	snprintf(out.text + used, sizeof(out.text) - used, "/%u", prefix->len);
	return out;
}

struct ip_prefix ip_prefix_network(const struct ip_prefix *prefix)
{
	struct ip_prefix network = {.addr.family = prefix->addr.family, .len = prefix->len};
	size_t whole = prefix->len / 8;

	memcpy(network.addr.bytes, prefix->addr.bytes, whole);
	if (prefix->len % 8)
		network.addr.bytes[whole] =
			(uint8_t)(prefix->addr.bytes[whole] & 0xff00 >> prefix->len % 8);
	return network;
}

bool ip_prefix_covers(const struct ip_prefix *outer, const struct ip_prefix *inner)
{
	struct ip_prefix network = ip_prefix_network(outer);
	struct ip_prefix cut = ip_prefix_network(&(struct ip_prefix){inner->addr, outer->len});

	return outer->len <= inner->len && ip_addr_compare(&network.addr, &cut.addr) == 0;
}

const struct ip_prefix ip_private_ranges[IP_PRIVATE_RANGES] = {
	{{AF_INET, {10}}, 8}, /* RFC 1918, as are the next two. */
	{{AF_INET, {172, 16}}, 12},	{{AF_INET, {192, 168}}, 16},
	{{AF_INET, {100, 64}}, 10},	/* RFC 6598. */
	{{AF_INET, {169, 254}}, 16},	/* RFC 3927. */
	{{AF_INET6, {0xfc}}, 7},	/* RFC 4193. */
	{{AF_INET6, {0xfe, 0x80}}, 10}, /* RFC 4291. */
};

bool ip_prefix_is_private(const struct ip_prefix *prefix)
{
	for (size_t i = 0; i < IP_PRIVATE_RANGES; i++)
		if (ip_prefix_covers(&ip_private_ranges[i], prefix))
			return true;
	return false;
}

int ip_prefix_compare(const struct ip_prefix *a, const struct ip_prefix *b)
{
	int order = ip_addr_compare(&a->addr, &b->addr);

	return order ? order : a->len - b->len;
}

bool ip_prefixes_equal(const struct ip_prefix *a, size_t a_count, const struct ip_prefix *b,
		       size_t b_count)
{
	for (size_t i = 0; a_count == b_count && i < a_count; i++)
		if (ip_prefix_compare(&a[i], &b[i]) != 0)
			return false;
	return a_count == b_count;
}

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

struct addr_text endpoint_format(const struct endpoint *endpoint)
{
	char address[INET6_ADDRSTRLEN] = {0};
	struct addr_text out;

	inet_ntop(endpoint->addr.family, endpoint->addr.bytes, address, sizeof(address));
	if (endpoint->addr.family == AF_INET)
		snprintf(out.text, sizeof(out.text), "%s:%u", address, endpoint->port);
	else if (endpoint->scope_id)
		snprintf(out.text, sizeof(out.text), "[%s%%%u]:%u", address, endpoint->scope_id,
			 endpoint->port);
	else
		snprintf(out.text, sizeof(out.text), "[%s]:%u", address, endpoint->port);
	return out;
}

struct endpoint endpoint_from_socket(const union socket_addr *in)
{
	if (in->any.sa_family == AF_INET)
		return (struct endpoint){.addr = ip_addr_from(AF_INET, &in->v4.sin_addr),
					 .port = ntohs(in->v4.sin_port)};
	return (struct endpoint){.addr = ip_addr_from(AF_INET6, &in->v6.sin6_addr),
				 .port = ntohs(in->v6.sin6_port),
				 .scope_id = in->v6.sin6_scope_id};
}

bool endpoint_from_stranger(struct endpoint *out, const void *socket_addr)
{
	const union socket_addr *in = socket_addr;
	const bool is_ip = in->any.sa_family == AF_INET || in->any.sa_family == AF_INET6;

	*out = is_ip ? endpoint_from_socket(in) : (struct endpoint){0};
	return is_ip;
}

socklen_t endpoint_to_socket(const struct endpoint *endpoint, union socket_addr *out)
{
	if (endpoint->addr.family == AF_INET) {
		out->v4 = (struct sockaddr_in){.sin_family = AF_INET,
					       .sin_port = htons(endpoint->port)};
		memcpy(&out->v4.sin_addr, endpoint->addr.bytes, sizeof(out->v4.sin_addr));
		return sizeof(out->v4);
	}
	out->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
					.sin6_port = htons(endpoint->port),
					.sin6_scope_id = endpoint->scope_id};
	memcpy(&out->v6.sin6_addr, endpoint->addr.bytes, sizeof(out->v6.sin6_addr));
	return sizeof(out->v6);
}
