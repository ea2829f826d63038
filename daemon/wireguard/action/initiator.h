/* Our own handshakes: when to initiate, with which messages, and which response to take. Unless the
 * peer is WG_HYBRID_NEVER we send an offer, which is a hybrid initiation and its classical twin. */
#pragma once

#include "daemon/wireguard/state/state.h"

/* Begins a fresh attempt, and initiates unless we sent a handshake message within REKEY_TIMEOUT. */
void wg_initiator_request(struct wg_peer *peer, const struct instant *now);
/* Initiates without regard to REKEY_TIMEOUT, if there are a link, an identity, an endpoint and the
 * policy's consent. */
void wg_initiator_begin(struct wg_peer *peer, const struct instant *now);
/* The same for a twin that came alone: one hybrid initiation, in parts, with no twin and no retry.
 */
void wg_initiator_send_parts(struct wg_peer *peer, const struct instant *now);

/* Processes a response that has been admitted. If it completes a handshake, sets @answered. */
MUST_USE enum wg_verdict wg_initiator_take_response(struct wg_device *device,
						    struct wg_peer **answered,
						    const struct wg_waiting *waiting,
						    const struct instant *now);

/* One initiation by another path, of the kind of the session that sends. It is not repeated. */
void wg_initiator_try_aside(struct wg_peer *peer, const struct path *path,
			    const struct instant *now);
