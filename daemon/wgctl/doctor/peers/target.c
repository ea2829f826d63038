#include "daemon/wgctl/doctor/peers/target.h"

#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/files/addresses.h"

#include <ifaddrs.h>
#include <string.h>

static struct ip_addr address_of(const struct sockaddr *address)
{
	return endpoint_from_socket((const union socket_addr *)(const void *)address).addr;
}

struct subnets subnets_of(const char *device)
{
	struct subnets out = {0};
	struct ifaddrs *all;

	if (getifaddrs(&all) < 0)
		return out;
	for (struct ifaddrs *at = all; at && out.count < SUBNETS_MAX; at = at->ifa_next) {
		if (!at->ifa_addr || !at->ifa_netmask || strcmp(at->ifa_name, device) != 0 ||
		    (at->ifa_addr->sa_family != AF_INET && at->ifa_addr->sa_family != AF_INET6))
			continue;

		struct ip_addr mask = address_of(at->ifa_netmask);
		struct ip_prefix *prefix = &out.items[out.count++];

		prefix->addr = address_of(at->ifa_addr);
		for (size_t i = 0; i < sizeof(mask.bytes); i++)
			prefix->len += (uint8_t)__builtin_popcount(mask.bytes[i]);
	}
	freeifaddrs(all);
	return out;
}

/* The peer with the longest prefix that holds @address. */
static const json_t *owner_of(const json_t *interface, const struct ip_addr *address)
{
	struct ip_prefix wanted = ip_prefix_of_host(address), prefix;
	const json_t *peer, *owner = NULL;
	int longest = -1;
	size_t i;

	json_array_foreach (interface_peers(interface), i, peer) {
		for (size_t n = 0; peer_allowed_ip(&prefix, peer, n); n++) {
			if (prefix.len > longest && ip_prefix_covers(&prefix, &wanted)) {
				longest = prefix.len;
				owner = peer;
			}
		}
	}
	return owner;
}

/* Whether we have an address to send to @address from, and it is not that very one. */
static bool can_ping(const struct subnets *ours, const struct ip_addr *address)
{
	bool same_family = false;

	for (size_t i = 0; i < ours->count; i++) {
		if (ip_addr_compare(&ours->items[i].addr, address) == 0)
			return false;
		same_family |= ours->items[i].addr.family == address->family;
	}
	return same_family;
}

/* A host that has joined has a single address, and its hub's subnet only as a route. */
static struct ip_prefix subnet_round(struct ip_prefix ours, const json_t *peer)
{
	struct ip_prefix prefix;

	for (size_t i = 0;
	     ours.len == ip_prefix_of_host(&ours.addr).len && peer_allowed_ip(&prefix, peer, i);
	     i++)
		if (ip_prefix_covers(&prefix, &ours) && ip_prefix_is_private(&prefix))
			ours.len = prefix.len;
	/* A full tunnel has only a default route. These are the usual lengths. */
	if (ours.len == ip_prefix_of_host(&ours.addr).len && ip_prefix_is_private(&ours))
		ours.len = ours.addr.family == AF_INET ? 24 : 64;
	return ours;
}

bool target_find(struct ip_addr *out, const json_t *interface, const json_t *peer,
		 const struct subnets *ours)
{
	struct ip_prefix prefix;

	for (size_t i = 0; peer_allowed_ip(&prefix, peer, i); i++) {
		*out = prefix.addr;
		if (prefix.len == ip_prefix_of_host(out).len && can_ping(ours, out))
			return true;
	}
	for (size_t i = 0; i < ours->count; i++) {
		const struct ip_prefix subnet = subnet_round(ours->items[i], peer);

		*out = ip_prefix_network(&subnet).addr;
		out->bytes[ip_addr_len(out) - 1] |= 1;
		if (!can_ping(ours, out))
			out->bytes[ip_addr_len(out) - 1] ^= 3;
		if (subnet.len < ip_prefix_of_host(out).len && can_ping(ours, out) &&
		    owner_of(interface, out) == peer)
			return true;
	}
	return false;
}
