/* What a change of the device does to each of its peers. wireguard.h declares the rest of peer.c.
 */
#pragma once

#include "daemon/wireguard/state/state.h"

/* The link has come up, or there is a private key at last. */
void wg_peer_start(struct wg_peer *peer, const struct instant *now);
/* The link has gone down. Configuration, endpoint, statistics and the greatest timestamp stay. */
void wg_peer_stop(struct wg_peer *peer);
/* Our private key has changed. Sessions go on receiving, and the next packet starts a handshake. */
void wg_peer_forget_identity(struct wg_peer *peer);
