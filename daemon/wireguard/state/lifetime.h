/* How a peer's sessions and its pending initiations begin and end. Each is in the index table for
 * as long as it lives, and is wiped the moment it expires: sooner than the paper's 540 s. */
#pragma once

#include "daemon/wireguard/state/state.h"

/* Both take a free @index. The first takes over @session, which is from malloc() and has its role,
 * keys and remote index set. The second takes the place of a pending initiation of its kind. */
void wg_lifetime_add_session(struct wg_peer *peer, struct wg_session *session, uint32_t index,
			     const struct wg_psk *psk, const struct instant *now);
void wg_lifetime_add_pending(struct wg_peer *peer, enum wg_kind kind,
			     const struct noise_initiator *noise, uint32_t index,
			     uint64_t expires_ns);

/* All accept that there is none. */
void wg_lifetime_end_session(struct wg_peer *peer, enum wg_slot slot);
void wg_lifetime_end_pending(struct wg_peer *peer, enum wg_kind kind);
void wg_lifetime_end_all_pending(struct wg_peer *peer);

/* Ends whatever is overdue. */
void wg_lifetime_expire(struct wg_peer *peer, const struct instant *now);
