/* A hybrid initiation in two datagrams, for a path that loses it whole (docs/hybrid.md). */
#pragma once

#include "base/net/addr.h"
#include "base/time/clock.h"
#include "daemon/wireguard/packet/messages.h"

#define HALF_LIFETIME_NS NS_PER_S
/* Sources that are no peer's endpoint share these, and a new one takes the place of the oldest. */
#define STRANGERS_HALVES 64

/* A part that waits for the other. A zeroed struct holds none. */
struct wg_half {
	struct endpoint from;
	uint64_t expires_ns;
	struct wg_part part;
};

/* Fills in all but mac1. */
void wg_parts_split(struct wg_part out[2], const uint8_t message[WG_HYBRID_INITIATION_LEN]);

/* The place for a part from @from. */
struct wg_half *wg_parts_place(struct wg_half halves[STRANGERS_HALVES],
			       const struct endpoint *from);

/* If @half holds the other part, empties it, writes the whole to @out and returns true. If not,
 * puts @part there. */
MUST_USE bool wg_parts_join(struct wg_half *half, uint8_t out[WG_HYBRID_INITIATION_LEN],
			    const struct wg_part *part, const struct endpoint *from,
			    const struct instant *now);
