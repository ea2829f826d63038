/* From the interface to the network (WireGuard paper, section 5.4.6): route, pad, seal the batch,
 * send it. A packet that finds no session is staged, and asks for one. wireguard.h declares
 * the steps of a batch, and wg_peer_flush(). */
#pragma once

#include "daemon/wireguard/state/state.h"

/* A zeroed struct sends a frame as it is, by the peer's path. */
struct wg_sending {
	const struct path *path;
	size_t len; /* To pad it to. */
};

/* As wg_peer_send_frame(), but under any of the peer's sessions. Accepts NULL for that. */
bool wg_send_frame(struct wg_peer *peer, struct wg_session *session,
		   const struct channel_frame *frame, const struct wg_sending *how,
		   const struct instant *now);

/* Flushes, with an empty packet if nothing else is staged. */
void wg_send_keepalive(struct wg_peer *peer, const struct instant *now);
/* Drops what is staged or paced, and counts it under @reason. */
void wg_send_discard(struct wg_peer *peer, enum wg_verdict reason);
