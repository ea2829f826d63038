/* Giving exchanged keys to WireGuard: hand-over rules 1 to 4 and 6 of docs/rosenpass.md. */
#pragma once

#include "daemon/node/state.h"

/* Turns Rosenpass on for @peer, with no key. */
void handover_start(struct peer *peer, struct exchange *exchange, const struct instant *now);
/* Turns it off, if it is on: wipes the exchanged keys and the sessions made with them, and voids
 * jobs and biscuits. */
void handover_stop(struct peer *peer, const struct instant *now);

/* Members of struct wg_policy, for any peer. */
size_t handover_psks(void *owner, struct wg_psk out[WG_MAX_PSKS], const struct instant *now);
bool handover_may_initiate(void *owner, const struct instant *now);

void handover_on_wireguard(struct exchange *exchange, enum wg_event event,
			   const struct instant *now);
/* An rp_event_fn, whose owner is an exchange. */
void handover_on_rosenpass(void *owner, const struct rp_event *event, const struct instant *now);

/* Expires keys, takes up the newest, and gives it to the node's owner. Returns its next deadline.
 */
uint64_t handover_update(struct exchange *exchange, const struct instant *now);
