/* IP addresses, prefixes and UDP endpoints as plain values. A zeroed struct means "none". */
#pragma once

#include "base/compiler.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct ip_addr {
	sa_family_t family; /* AF_INET, AF_INET6, or AF_UNSPEC for none. */
	uint8_t bytes[16];  /* Network order. Those past the family's length are zero. */
};

struct ip_prefix {
	struct ip_addr addr;
	uint8_t len; /* In bits. */
};

/* Has no padding, so it may be hashed as bytes. */
struct endpoint {
	struct ip_addr addr;
	uint16_t port;
	uint32_t scope_id; /* Interface index of a link-local IPv6 address, else 0. */
};

union socket_addr {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Room for the longest endpoint, "[address%scope]:port". Returned by value. */
struct addr_text {
	char text[INET6_ADDRSTRLEN + sizeof("[%4294967295]:65535")];
};

/* The subnet that every IPv6 link has (RFC 4291, section 2.5.6). */
extern const struct ip_prefix ip_link_local;

static inline size_t ip_addr_len(const struct ip_addr *addr)
{
	return addr->family == AF_INET ? 4 : 16;
}

/* The prefix that holds @addr alone. */
static inline struct ip_prefix ip_prefix_of_host(const struct ip_addr *addr)
{
	return (struct ip_prefix){*addr, (uint8_t)(8 * ip_addr_len(addr))};
}

static inline bool endpoint_is_set(const struct endpoint *endpoint)
{
	return endpoint->addr.family != AF_UNSPEC;
}

/* Makes an address from the 4 or 16 bytes of @family at @bytes. */
struct ip_addr ip_addr_from(sa_family_t family, const void *bytes);
MUST_USE bool ip_addr_parse(struct ip_addr *out, const char *text);
struct addr_text ip_addr_format(const struct ip_addr *addr);
bool ip_addr_is_loopback(const struct ip_addr *addr);

/* Orders IPv4 before IPv6, then by value. */
int ip_addr_compare(const struct ip_addr *a, const struct ip_addr *b);

/* Reads "address[/length]" and keeps the host bits. Returns 0, -ERANGE if the length is too long
 * for the family (@out->addr is then set), or -EINVAL. */
MUST_USE int ip_prefix_parse(struct ip_prefix *out, const char *text);
struct addr_text ip_prefix_format(const struct ip_prefix *prefix);
/* @prefix with its host bits cleared. */
struct ip_prefix ip_prefix_network(const struct ip_prefix *prefix);
/* Whether every address of @inner lies in @outer. Host bits are ignored. */
bool ip_prefix_covers(const struct ip_prefix *outer, const struct ip_prefix *inner);
/* The ranges that the internet does not route, and whether @prefix lies within one. */
#define IP_PRIVATE_RANGES 7
extern const struct ip_prefix ip_private_ranges[IP_PRIVATE_RANGES];
bool ip_prefix_is_private(const struct ip_prefix *prefix);
/* Orders by address, then by length. */
int ip_prefix_compare(const struct ip_prefix *a, const struct ip_prefix *b);

bool ip_prefixes_equal(const struct ip_prefix *a, size_t a_count, const struct ip_prefix *b,
		       size_t b_count);

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b);
/* "a.b.c.d:port" or "[v6]:port", with any scope as a number. */
struct addr_text endpoint_format(const struct endpoint *endpoint);
/* @in must be of family AF_INET or AF_INET6. */
struct endpoint endpoint_from_socket(const union socket_addr *in);
/* The same for what another process says. False if it is of neither family. */
MUST_USE bool endpoint_from_stranger(struct endpoint *out, const void *socket_addr);
/* Returns the length of the address written. */
socklen_t endpoint_to_socket(const struct endpoint *endpoint, union socket_addr *out);
