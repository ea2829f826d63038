/* Which address inside the tunnel a peer is likely to answer pings on. */
#pragma once

#include "base/net/addr.h"

#include <jansson.h>

#define SUBNETS_MAX 16

/* An interface's own addresses, with their host bits. */
struct subnets {
	struct ip_prefix items[SUBNETS_MAX];
	size_t count;
};

/* The first few addresses of @device; none if they cannot be read. */
struct subnets subnets_of(const char *device);

/* A single address among the peer's AllowedIPs. Failing that, the first address but ours of one of
 * our subnets if the tunnel routes it to this peer, since that is where a hub usually is. */
MUST_USE bool target_find(struct ip_addr *out, const json_t *interface, const json_t *peer,
			  const struct subnets *ours);
