#include "daemon/wireguard/state/lifetime.h"

#include "daemon/wireguard/state/timers.h"

static void arm_wipe(struct wg_peer *peer)
{
	uint64_t due_ns = TIME_NEVER;

	for (enum wg_kind kind = 0; kind < WG_KIND_COUNT; kind++) {
		if (peer->pending[kind].index.peer)
			due_ns = MIN(due_ns, peer->pending[kind].expires_ns);
	}
	for (enum wg_slot slot = 0; slot < WG_SLOT_COUNT; slot++) {
		if (peer->slots.at[slot])
			due_ns = MIN(due_ns, peer->slots.at[slot]->expires_ns);
	}
	wg_timers_arm(peer, WG_TIMER_WIPE, due_ns);
}

static void destroy(struct wg_device *device, struct wg_session *session)
{
	if (session)
		wg_index_remove(&device->indices, &session->index);
	secret_free(session, sizeof(*session));
}

void wg_lifetime_add_session(struct wg_peer *peer, struct wg_session *session, uint32_t index,
			     const struct wg_psk *psk, const struct instant *now)
{
	session->born_ns = now->ns;
	session->expires_ns = MIN(now->ns + REJECT_AFTER_TIME_NS, psk->expires_ns);
	session->psk_id = psk->id;
	session->has_psk = !secret_is_zero(psk->key, KEY_LEN);
	session->index.is_session = true;
	wg_index_add(&peer->device->indices, &session->index, index, peer);
	destroy(peer->device, wg_slots_add(&peer->slots, session, now));
	arm_wipe(peer);
}

void wg_lifetime_add_pending(struct wg_peer *peer, enum wg_kind kind,
			     const struct noise_initiator *noise, uint32_t index,
			     uint64_t expires_ns)
{
	struct wg_pending *pending = &peer->pending[kind];

	wg_lifetime_end_pending(peer, kind);
	pending->noise = *noise;
	pending->expires_ns = expires_ns;
	wg_index_add(&peer->device->indices, &pending->index, index, peer);
	arm_wipe(peer);
}

void wg_lifetime_end_session(struct wg_peer *peer, enum wg_slot slot)
{
	destroy(peer->device, peer->slots.at[slot]);
	peer->slots.at[slot] = NULL;
}

void wg_lifetime_end_pending(struct wg_peer *peer, enum wg_kind kind)
{
	wg_index_remove(&peer->device->indices, &peer->pending[kind].index);
	secret_wipe(&peer->pending[kind], sizeof(peer->pending[kind]));
}

void wg_lifetime_end_all_pending(struct wg_peer *peer)
{
	wg_lifetime_end_pending(peer, WG_CLASSICAL);
	wg_lifetime_end_pending(peer, WG_HYBRID);
}

void wg_lifetime_expire(struct wg_peer *peer, const struct instant *now)
{
	bool had_current = peer->slots.at[WG_SLOT_CURRENT] != NULL;

	for (enum wg_slot slot = 0; slot < WG_SLOT_COUNT; slot++) {
		if (!wg_session_is_live(peer->slots.at[slot], now))
			wg_lifetime_end_session(peer, slot);
	}
	for (enum wg_kind kind = 0; kind < WG_KIND_COUNT; kind++) {
		if (peer->pending[kind].expires_ns <= now->ns)
			wg_lifetime_end_pending(peer, kind);
	}
	arm_wipe(peer);
	if (had_current && !peer->slots.at[WG_SLOT_CURRENT])
		wg_tell(peer, WG_EVENT_EXPIRED, now);
}
