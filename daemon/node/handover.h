/* Giving exchanged keys to WireGuard: hand-over rules 1 to 4 and 6 of docs/rosenpass.md. */
#pragma once

#include "daemon/node/state.h"

/* How long an exchange may take before we say that it is failing. */
#define EXCHANGE_PATIENCE_NS (5 * NS_PER_S)
/* How long a sign of life or of a fault counts. An absent peer is called once a minute. */
#define EVIDENCE_LIFETIME_NS (90 * NS_PER_S)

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

/* The exchanged key that protects the peer now, or NULL: that of the session that sends or, with no
 * tunnel, the newest. */
const struct held_key *handover_key_in_use(const struct exchange *exchange,
					   const struct instant *now);
