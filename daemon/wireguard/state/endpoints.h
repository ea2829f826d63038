/* Where peers are (WireGuard paper, section 2.1), and which peer is at an endpoint or has a key.
 * wireguard.h declares wg_device_find(). */
#pragma once

#include "daemon/wireguard/state/state.h"

/* The one way to change a peer's remote endpoint. A zeroed @path removes it. */
void wg_endpoints_set(struct wg_peer *peer, const struct path *path);

/* An authentic, fresh message of the peer's came by @from. */
void wg_endpoints_heard(struct wg_peer *peer, const struct path *from, const struct instant *now);

/* The peer at @endpoint, or NULL. One socket is one peer; if several are set to one endpoint, only
 * the first is listed, which keeps the table's chains short. */
struct wg_peer *wg_endpoints_find(const struct wg_device *device, const struct endpoint *endpoint);

/* For a new path, or a new MTU. */
void wg_endpoints_forget_limit(struct wg_peer *peer);
