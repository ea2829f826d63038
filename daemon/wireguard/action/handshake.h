/* What the two roles of a handshake share. The cryptography is in handshake/noise.h. In either
 * role, a message changes nothing until every check has passed. */
#pragma once

#include "daemon/wireguard/state/state.h"

/* Adds the macs. Only a hybrid initiation can go @in_parts. */
void wg_handshake_send(struct wg_peer *peer, const struct wg_fields *message, bool in_parts,
		       const struct instant *now);

/* For wg_lifetime_add_session(), from the peer's @message. NULL if memory is short. */
struct wg_session *wg_handshake_new_session(const struct noise_keys *keys,
					    const struct wg_fields *message);

MUST_USE enum wg_verdict wg_handshake_take_cookie(struct wg_device *device,
						  const struct wg_cookie_reply *reply,
						  const struct instant *now);
