#include "daemon/wireguard/action/peer.h"

#include "daemon/wireguard/action/initiator.h"
#include "daemon/wireguard/action/send.h"
#include "daemon/wireguard/state/endpoints.h"
#include "daemon/wireguard/state/lifetime.h"
#include "daemon/wireguard/state/timers.h"

#include <stdlib.h>

struct wg_peer *wg_peer_new(const struct dh_public *key, void *owner)
{
	struct wg_peer *peer = malloc(sizeof(*peer));

	if (!peer)
		return NULL;
	*peer = (struct wg_peer){
		.key = *key,
		.owner = owner,
		.heard_ns = TIME_NEVER,
		.left_stream_ns = TIME_NEVER,
		.handshake_sent_ns = TIME_NEVER,
		.initiation_sent_ns = TIME_NEVER,
		.initiation_taken_ns = TIME_NEVER,
		.old_timestamp_ns = TIME_NEVER,
		.foreign_source_ns = TIME_NEVER,
	};
	TAILQ_INIT(&peer->prefixes);
	wg_staged_init(&peer->staged);
	return peer;
}

void wg_peer_attach(struct wg_peer *peer, struct wg_device *device)
{
	peer->device = device;
	LIST_INSERT_HEAD(&device->peers, peer, link);
	table_insert(&device->by_key, &peer->by_key, wg_hash_of_key(device, &peer->key));
	wg_timers_stop(peer);
}

void wg_peer_free(struct wg_peer *peer)
{
	if (peer && peer->device) {
		wg_send_discard(peer, WG_DROP_NO_ROUTE);
		wg_peer_stop(peer);
		wg_peer_clear_prefixes(peer);
		wg_endpoints_set(peer, &(struct path){0});
		table_remove(&peer->device->by_key, &peer->by_key);
		LIST_REMOVE(peer, link);
		free(peer->half);
	}
	secret_free(peer, sizeof(*peer));
}

/* By the timer, because each may cost an initiation, and thousands of peers can start at once. */
static void keepalive_soon(struct wg_peer *peer, const struct instant *now)
{
	wg_timers_arm(peer, WG_TIMER_PERSIST, now->ns);
}

void wg_peer_start(struct wg_peer *peer, const struct instant *now)
{
	if (peer->keepalive_s)
		keepalive_soon(peer, now);
	else
		wg_peer_flush(peer, now);
}

void wg_peer_stop(struct wg_peer *peer)
{
	for (enum wg_slot slot = 0; slot < WG_SLOT_COUNT; slot++)
		wg_lifetime_end_session(peer, slot);
	wg_lifetime_end_all_pending(peer);
	wg_send_discard(peer, WG_DROP_LINK_DOWN);
	wg_pieces_drop(&peer->device->pieces, &peer->partials);
	wg_endpoints_forget_limit(peer);
	wg_timers_stop(peer);
	peer->handshake_sent_ns = TIME_NEVER;
}

void wg_peer_forget_identity(struct wg_peer *peer)
{
	for (enum wg_slot slot = 0; slot < WG_SLOT_COUNT; slot++) {
		if (peer->slots.at[slot])
			peer->slots.at[slot]->barred = true;
	}
	wg_lifetime_end_all_pending(peer);
	dh_shared_wipe(&peer->static_shared);
	peer->has_static_shared = false;
	peer->handshake_sent_ns = TIME_NEVER;
}

void *wg_peer_owner(const struct wg_peer *peer)
{
	return peer->owner;
}

const struct dh_public *wg_peer_key(const struct wg_peer *peer)
{
	return &peer->key;
}

void wg_peer_set_path(struct wg_peer *peer, const struct path *path)
{
	wg_endpoints_set(peer, path);
}

void wg_peer_set_endpoint(struct wg_peer *peer, const struct endpoint *endpoint)
{
	wg_peer_set_path(peer, &(struct path){.remote = *endpoint});
}

void wg_peer_redirect(struct wg_peer *peer, const struct path *path, const struct instant *now)
{
	wg_endpoints_set(peer, path);
	peer->left_stream_ns = TIME_NEVER;
	if (peer->timers.due_ns[WG_TIMER_RETRY] == TIME_NEVER)
		return;
	peer->timers.offers = 0;
	wg_initiator_begin(peer, now);
}

void wg_peer_forget_endpoint(struct wg_peer *peer)
{
	wg_endpoints_set(peer, &(struct path){0});
	wg_send_discard(peer, WG_DROP_NO_ENDPOINT);
	wg_lifetime_end_all_pending(peer);
	wg_timers_arm(peer, WG_TIMER_RETRY, TIME_NEVER);
}

void wg_peer_give_up(struct wg_peer *peer)
{
	wg_send_discard(peer, WG_DROP_GAVE_UP);
}

void wg_peer_forget_source(struct wg_peer *peer)
{
	path_forget_source(&peer->path);
}

void wg_peer_set_keepalive(struct wg_peer *peer, uint16_t interval_s, const struct instant *now)
{
	if (interval_s && !peer->keepalive_s && peer->device->up)
		keepalive_soon(peer, now);
	peer->keepalive_s = interval_s;
}

void wg_peer_set_hybrid(struct wg_peer *peer, enum wg_hybrid hybrid, const struct instant *now)
{
	const struct wg_session *current = peer->slots.at[WG_SLOT_CURRENT];

	peer->hybrid = hybrid;
	if (hybrid != WG_HYBRID_ONLY)
		return;
	/* The peer would go on sending under it for 15 s. */
	if (wg_session_is_live(current, now) && current->kind == WG_CLASSICAL)
		wg_timers_arm(peer, WG_TIMER_INITIATE, now->ns);
	for (enum wg_slot slot = 0; slot < WG_SLOT_COUNT; slot++) {
		if (peer->slots.at[slot] && peer->slots.at[slot]->kind == WG_CLASSICAL)
			wg_lifetime_end_session(peer, slot);
	}
}

void wg_peer_set_closed(struct wg_peer *peer, bool is_closed)
{
	if (is_closed && !peer->is_closed)
		wg_send_discard(peer, WG_DROP_CLOSED);
	peer->is_closed = is_closed;
}

void wg_peer_set_destinations(struct wg_peer *peer, const struct wg_destinations *destinations)
{
	const struct wg_destinations *old = &peer->destinations;

	if (destinations->is_set &&
	    !(old->is_set &&
	      ip_prefixes_equal(old->items, old->count, destinations->items, destinations->count)))
		wg_send_discard(peer, WG_DROP_NOT_ALLOWED);
	peer->destinations = *destinations;
}

void wg_peer_add_prefix(struct wg_peer *peer, const struct ip_prefix *prefix)
{
	wg_allowed_ips_add(&peer->device->allowed_ips, &peer->prefixes, prefix);
}

void wg_peer_remove_prefix(struct wg_peer *peer, const struct ip_prefix *prefix)
{
	wg_allowed_ips_remove(&peer->device->allowed_ips, &peer->prefixes, prefix);
}

void wg_peer_clear_prefixes(struct wg_peer *peer)
{
	wg_allowed_ips_clear(&peer->device->allowed_ips, &peer->prefixes);
}

const struct ip_prefix *wg_peer_next_prefix(const struct wg_peer *peer,
					    const struct ip_prefix *previous)
{
	return wg_allowed_ips_next(&peer->prefixes, previous);
}

void wg_peer_initiate_now(struct wg_peer *peer, const struct instant *now)
{
	peer->timers.retries = peer->timers.offers = 0;
	peer->timers.only_calling = false;
	wg_initiator_begin(peer, now);
}

void wg_peer_call(struct wg_peer *peer, const struct instant *now)
{
	if (wg_session_can_send(peer->slots.at[WG_SLOT_CURRENT], now) ||
	    peer->timers.due_ns[WG_TIMER_RETRY] != TIME_NEVER)
		return;
	wg_initiator_request(peer, now);
	peer->timers.only_calling = !peer->staged.count && !peer->keepalive_s;
}

bool wg_peer_uses_psk(const struct wg_peer *peer, uint64_t id, const struct instant *now)
{
	for (enum wg_slot slot = 0; slot < WG_SLOT_COUNT; slot++) {
		const struct wg_session *session = peer->slots.at[slot];

		if (wg_session_is_live(session, now) && session->psk_id == id)
			return true;
	}
	return false;
}

void wg_peer_revoke_psk(struct wg_peer *peer, uint64_t id)
{
	for (enum wg_slot slot = 0; slot < WG_SLOT_COUNT; slot++) {
		if (peer->slots.at[slot] && peer->slots.at[slot]->psk_id == id)
			wg_lifetime_end_session(peer, slot);
	}
}

void wg_peer_report(const struct wg_peer *peer, struct wg_peer_report *out,
		    const struct instant *now)
{
	const struct wg_session *current = peer->slots.at[WG_SLOT_CURRENT];
	bool sending = wg_session_can_send(current, now);

	*out = (struct wg_peer_report){
		.path = peer->path,
		.keepalive_s = peer->keepalive_s,
		.tx_bytes = peer->tx_bytes,
		.rx_bytes = peer->rx_bytes,
		.last_handshake = peer->last_handshake,
		.staged = peer->staged.count,
		.is_paced = peer->pacer != NULL,
		.sending = sending,
		.psk_id = sending ? current->psk_id : 0,
		.is_hybrid = sending && current->kind == WG_HYBRID,
		.has_psk = sending && current->has_psk,
		.has_channel = sending && current->is_with_wgd,
		.path_mtu = sending && !path_is_stream(&peer->path) ? peer->prober.search.known : 0,
		.hybrid = peer->hybrid,
		.is_calling = peer->timers.due_ns[WG_TIMER_RETRY] != TIME_NEVER,
		.initiating = now->ns < MAX(peer->pending[WG_CLASSICAL].expires_ns,
					    peer->pending[WG_HYBRID].expires_ns),
		.heard_ns = peer->heard_ns,
		.old_timestamp_ns = peer->old_timestamp_ns,
		.foreign_source_ns = peer->foreign_source_ns,
		.foreign_source = peer->foreign_source,
		.loses_large = peer->loses_large,
	};
}
