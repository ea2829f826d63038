#include "daemon/wgctl/files/addresses.h"

#include "config/value/values.h"
#include "daemon/wgctl/files/interface_dir.h"

#include <stdlib.h>

bool address_is_ours(const struct config *config, const struct ip_addr *address)
{
	for (size_t i = 0; i < config->addresses.count; i++)
		if (ip_addr_compare(&config->addresses.items[i].addr, address) == 0)
			return true;
	return false;
}

bool prefixes_cover(const struct config_prefixes *list, const struct ip_prefix *prefix)
{
	for (size_t i = 0; i < list->count; i++)
		if (ip_prefix_covers(&list->items[i], prefix))
			return true;
	return false;
}

int address_check_free(const struct config *config, const struct ip_prefix *prefix,
		       const struct config_peer *self, struct error *why)
{
	if (prefix->len == ip_prefix_of_host(&prefix->addr).len &&
	    address_is_ours(config, &prefix->addr)) {
		error_set(why, "%s is our own address", ip_addr_format(&prefix->addr).text);
		return -EINVAL;
	}
	for (size_t i = 0; i < config->peer_count; i++) {
		const struct config_peer *peer = &config->peers[i];

		for (size_t j = 0; peer != self && j < peer->allowed_ips.count; j++) {
			const struct ip_prefix *held = &peer->allowed_ips.items[j];

			if (!ip_prefix_covers(held, prefix) && !ip_prefix_covers(prefix, held))
				continue;
			error_set(why, "%s overlaps %s of the peer %s",
				  ip_prefix_format(prefix).text, ip_prefix_format(held).text,
				  dir_peer_label(peer).text);
			return -EINVAL;
		}
	}
	return 0;
}

/* The first address past @prefix. False if there is none. */
static bool step_past(struct ip_addr *out, const struct ip_prefix *prefix)
{
	*out = ip_prefix_network(prefix).addr;
	for (unsigned bit = prefix->len; bit-- > 0;) {
		const uint8_t mask = (uint8_t)(0x80 >> bit % 8);

		out->bytes[bit / 8] ^= mask;
		if (out->bytes[bit / 8] & mask)
			return true;
	}
	return false;
}

static int gather_taken(struct config_prefixes *taken, const struct config *config,
			const struct ip_prefix *subnet)
{
	int result = 0;

	for (size_t i = 0; !result && i < config->addresses.count; i++) {
		const struct ip_prefix ours = ip_prefix_of_host(&config->addresses.items[i].addr);

		result = prefixes_add(taken, &ours);
	}
	for (size_t i = 0; i < config->peer_count; i++) {
		const struct config_prefixes *list = &config->peers[i].allowed_ips;

		for (size_t j = 0; !result && j < list->count; j++)
			if (ip_prefix_covers(subnet, &list->items[j]))
				result = prefixes_add(taken, &list->items[j]);
	}
	return result;
}

static bool first_gap(struct ip_addr *out, const struct config_prefixes *sorted,
		      const struct ip_prefix *subnet)
{
	const struct ip_prefix network = ip_prefix_network(subnet);
	struct ip_prefix candidate = ip_prefix_of_host(&network.addr);
	/* A subnet of two has no network or broadcast address (RFC 3021, RFC 6164). */
	const bool has_ends = subnet->len + 1 < candidate.len;

	if (has_ends)
		candidate.addr.bytes[ip_addr_len(&candidate.addr) - 1] |= 1;
	for (size_t i = 0; i < sorted->count; i++)
		if (ip_prefix_covers(&sorted->items[i], &candidate) &&
		    !step_past(&candidate.addr, &sorted->items[i]))
			return false;
	*out = candidate.addr;

	struct ip_prefix after = candidate;

	if (has_ends && out->family == AF_INET && !step_past(&after.addr, &candidate))
		return false;
	return ip_prefix_covers(subnet, &candidate) && ip_prefix_covers(subnet, &after);
}

int address_next_free(struct ip_addr *out, const struct config *config,
		      const struct ip_prefix *subnet)
{
	struct config_prefixes taken = {0}, sorted = {0};
	int result = gather_taken(&taken, config, subnet);

	if (!result)
		result = prefixes_sorted(&sorted, &taken);
	if (!result && !first_gap(out, &sorted, subnet))
		result = -ENOSPC;
	free(taken.items);
	free(sorted.items);
	return result;
}
