/*
 * The kernel's switches for forwarding, and the record of those that we have turned on.
 *
 * IPv4 has one for each link that a packet comes in by. IPv6 has only one for the whole host, and
 * turning it on also makes each link a router's, which takes no router advertisement. We undo that
 * part. Either way a host that is later made a router on purpose differs from one that we have
 * opened. From then on the switches are no longer ours, and stay as they are.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "tun/kernel/network/link.h"

#include <stdint.h>

#define SPARED_SETTINGS 3

/* What IPv6's switch would change of a link. Each value is one more than the setting, or 0 for
 * none. */
struct spared_link {
	uint32_t ifindex, values[SPARED_SETTINGS];
};

/* A zeroed struct has turned nothing on. */
struct forwarding {
	struct buffer ipv4; /* Of uint32_t: the indexes of links, in order. */
	uint32_t ipv6;
	struct buffer spared; /* Of struct spared_link, while IPv6 is being switched. */
};

/* For IPv4. */
bool forwarding_has_opened(const struct forwarding *forwarding, const struct link_state *link);

/* Each of these takes a buffer of struct link_state with all links, and an array of two that is
 * indexed by whether the family is IPv6. */

/* Brings the record up to date, and adds what is @wanted and off. Changes nothing in the kernel.
 * Returns whether it has changed the record, which must then be saved before the next calls. */
bool forwarding_claim(struct forwarding *forwarding, const struct buffer *links,
		      const bool wanted[2]);
MUST_USE bool forwarding_is_possible(const bool wanted[2], struct error *error);
/* Turns on those of the record that are @wanted. Turns the others off, and forgets them. */
MUST_USE bool forwarding_follow(struct forwarding *forwarding, const struct buffer *links,
				const bool wanted[2], struct error *error);
