/* The peers' handshakes: whom to answer, and with which preshared key. */
#pragma once

#include "daemon/wireguard/state/state.h"

/* An initiation that has been admitted, and the work that has been done on it. */
struct wg_answer {
	struct wg_waiting waiting;
	enum wg_verdict
		verdict; /* If it is WG_OK, the initiation is authentic, and the rest is set. */
	struct wg_peer *peer;
	struct dh_shared static_shared;
	struct noise_timestamp timestamp;
	struct noise_responder noise;
	bool has_draft; /* All of the response that needs no preshared key. */
	struct wg_fields response;
};
DEFINE_WIPE(wg_answer)

/* Does the costly part, and changes nothing but @answer. So several may run side by side. */
void wg_responder_prepare(const struct wg_device *device, struct wg_answer *answer,
			  const struct instant *now);
/* Judges it again, since those before it may have changed the peer, and acts on it. */
MUST_USE enum wg_verdict wg_responder_commit(struct wg_answer *answer, const struct instant *now);
