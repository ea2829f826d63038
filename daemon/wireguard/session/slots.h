/* Where a peer's sessions stand (WireGuard paper, section 6.3). Only the current one sends, and all
 * of them receive. A zeroed struct holds none.
 *
 * Beyond the paper, a session that a handshake pushes out goes on receiving for a moment. A change
 * of preshared key and a rekey can fall within one round trip, and the peer may still be using it.
 *
 * At most one of the previous and the next slot is filled. */
#pragma once

#include "daemon/wireguard/session/session.h"

#define RETIREMENT_NS (5 * NS_PER_S)

enum wg_slot {
	WG_SLOT_CURRENT,
	WG_SLOT_PREVIOUS,
	WG_SLOT_NEXT, /* We answered, and the initiator has yet to show that it has the keys. */
	WG_SLOT_RETIRED,
	WG_SLOT_RETIRED_EARLIER,
	WG_SLOT_COUNT,
};

struct wg_slots {
	struct wg_session *at[WG_SLOT_COUNT];
};

/* Places a new session as its role demands. Returns one for which no room is left, or NULL. */
MUST_USE struct wg_session *wg_slots_add(struct wg_slots *slots, struct wg_session *session,
					 const struct instant *now);

/* @session has carried an authentic, fresh message. Returns whether that made it current. No
 * session leaves the slots. */
MUST_USE bool wg_slots_confirm(struct wg_slots *slots, const struct wg_session *session);
