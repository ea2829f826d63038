/* The only addresses that a restricted peer may exchange packets with. Each call takes a packet
 * that has its fixed IP header. Every fragment has the addresses, so each is judged by itself. */
#pragma once

#include "base/net/addr.h"

struct wg_destinations {
	bool is_set;		       /* Or else any address will do. */
	const struct ip_prefix *items; /* In order, and none within another. */
	size_t count;
};

bool wg_destinations_allow_from_peer(const struct wg_destinations *list, const uint8_t *ip,
				     size_t len);
/* Also lets through any host's ICMP error about a packet that the peer was allowed to send. */
bool wg_destinations_allow_to_peer(const struct wg_destinations *list, const uint8_t *ip,
				   size_t len);
