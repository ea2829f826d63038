/* The handshake between a device and its peers: when to initiate, whom to answer, and with which
 * preshared key. The cryptography is in noise.h. A message changes nothing until every check has
 * passed. */
#pragma once

#include "daemon/wireguard/state.h"

/* Begins a fresh attempt, and initiates unless we sent a handshake message within REKEY_TIMEOUT. */
void wg_handshake_request(struct wg_peer *peer, const struct instant *now);
/* Initiates without regard to REKEY_TIMEOUT, if there are a link, an identity, an endpoint and the
 * policy's consent. */
void wg_handshake_initiate(struct wg_peer *peer, const struct instant *now);

/* Processes an initiation or a response that has been admitted. If it completes a handshake of
 * ours, sets @answered to the peer. */
MUST_USE enum wg_verdict wg_handshake_take(struct wg_device *device, struct wg_peer **answered,
					   const struct wg_waiting *waiting,
					   const struct instant *now);
MUST_USE enum wg_verdict wg_handshake_take_cookie(struct wg_device *device,
						  const struct wg_cookie_reply *reply,
						  const struct instant *now);
