#include "daemon/wireguard/responder.h"

#include "daemon/wireguard/endpoints.h"
#include "daemon/wireguard/handshake.h"
#include "daemon/wireguard/lifetime.h"
#include "daemon/wireguard/timers.h"

static int compare(const struct noise_timestamp *a, const struct noise_timestamp *b)
{
	return memcmp(a, b, sizeof(*a));
}

/* A twin is never answered, or dropping its hybrid would be a downgrade. It only shows that the
 * peer wants a session. Its hybrid may yet come, so it leaves the greatest timestamp alone. */
static enum wg_verdict take_twin(struct wg_peer *peer, const struct noise_timestamp *timestamp,
				 const struct wg_waiting *waiting, const struct instant *now)
{
	struct wg_psk psks[WG_MAX_PSKS];

	if (compare(timestamp, &peer->greatest_timestamp) == 0)
		return WG_DROP_SPARE_TWIN;
	if (compare(timestamp, &peer->greatest_twin) <= 0)
		return WG_DROP_OLD_TIMESTAMP;
	peer->greatest_twin = *timestamp;
	wg_endpoints_heard(peer, &waiting->from, now);
	if (peer->device->policy->psks(peer->owner, psks, now) == 0) {
		wg_tell(peer, WG_EVENT_KEYLESS, now);
		return WG_DROP_NO_PSK;
	}
	peer->rx_bytes += wg_fields_len(&waiting->message);
	wg_timers_arm(peer, WG_TIMER_LONE_TWIN,
		      MIN(peer->timers.due_ns[WG_TIMER_LONE_TWIN], now->ns + TWIN_PATIENCE_NS));
	return WG_OK;
}

/* Parts that come while our own hybrid initiation is pending show that it was lost. */
static void record_initiation(struct wg_peer *peer, const struct noise_timestamp *timestamp,
			      const struct wg_waiting *waiting, const struct instant *now)
{
	peer->greatest_timestamp = *timestamp;
	peer->initiation_taken_ns = now->ns;
	if (compare(timestamp, &peer->greatest_twin) >= 0)
		wg_timers_arm(peer, WG_TIMER_LONE_TWIN, TIME_NEVER);
	if (waiting->was_in_parts)
		peer->loses_large |= now->ns < peer->pending[WG_HYBRID].expires_ns;
	else
		peer->had_lone_twin = peer->loses_large = false;
	wg_endpoints_heard(peer, &waiting->from, now);
}

/* Answers an initiation that is authentic and fresh. */
static enum wg_verdict respond(struct wg_peer *peer, const struct noise_responder *noise,
			       const struct noise_timestamp *timestamp,
			       const struct wg_waiting *waiting, const struct instant *now)
{
	struct wg_device *device = peer->device;
	struct wg_fields message = {.kind = waiting->message.kind, .type = {WG_MSG_RESPONSE}};
	struct wg_psk psks[WG_MAX_PSKS];
	WIPED(noise_keys) keys = {0};

	if (device->policy->psks(peer->owner, psks, now) == 0) {
		record_initiation(peer, timestamp, waiting, now);
		wg_tell(peer, WG_EVENT_KEYLESS, now);
		return WG_DROP_NO_PSK;
	}

	enum wg_verdict verdict =
		noise_write_response(&keys, &message, noise, psks[0].key, device->rng);

	if (verdict != WG_OK)
		return verdict;

	struct wg_session *session = wg_handshake_new_session(&keys, &waiting->message);

	if (!session)
		return WG_DROP_NO_MEMORY;

	bool unconfirmed = peer->slots.at[WG_SLOT_NEXT] != NULL;
	uint32_t index = wg_index_draw(&device->indices, device->rng);

	wg_lifetime_add_session(peer, session, index, &psks[0], now);
	record_initiation(peer, timestamp, waiting, now);
	peer->rx_bytes += wg_fields_len(&waiting->message);
	wg_timers_anything_received(peer, now);

	store_le32(message.response.sender, index);
	store_le32(message.response.receiver, session->remote_index);
	wg_handshake_send(peer, &message, false, now);
	wg_timers_aside_sent(peer, now);
	if (unconfirmed)
		wg_tell(peer, WG_EVENT_UNCONFIRMED, now);
	return WG_OK;
}

/* Decides what becomes of an initiation that is authentic. */
static enum wg_verdict judge(struct wg_peer *peer, const struct noise_responder *noise,
			     const struct noise_timestamp *timestamp,
			     const struct wg_waiting *waiting, const struct instant *now)
{
	const enum wg_kind kind = waiting->message.kind;
	const int order = compare(timestamp, &peer->greatest_timestamp);

	if (order < 0) {
		peer->old_timestamp_ns = now->ns;
		return WG_DROP_OLD_TIMESTAMP;
	}
	if (kind == WG_CLASSICAL && noise_timestamp_is_marked(timestamp) &&
	    peer->hybrid != WG_HYBRID_NEVER)
		return take_twin(peer, timestamp, waiting, now);
	if (order == 0)
		return WG_DROP_OLD_TIMESTAMP;
	if (!wg_takes_kind(peer, kind)) {
		wg_tell(peer, WG_EVENT_WRONG_KIND, now);
		return WG_DROP_WRONG_KIND;
	}
	if (age_ns(peer->initiation_taken_ns, now) < INITIATION_GAP_NS)
		return WG_DROP_TOO_SOON;
	return respond(peer, noise, timestamp, waiting, now);
}

enum wg_verdict wg_responder_take(struct wg_device *device, const struct wg_waiting *waiting,
				  const struct instant *now)
{
	const struct wg_fields *message = &waiting->message;
	WIPED(noise_responder) noise = {0};
	struct noise_timestamp timestamp;
	enum wg_verdict verdict = noise_read_static(&noise, message, &device->identity);

	if (verdict != WG_OK)
		return verdict;

	struct wg_peer *peer = wg_device_find(device, &noise.remote_static);

	if (!peer)
		return WG_DROP_UNKNOWN_PEER;

	const struct dh_shared *shared = wg_handshake_static_shared(peer);

	if (!shared)
		return WG_DROP_WEAK_KEY;
	verdict = noise_read_timestamp(&noise, &timestamp, message, shared);
	return verdict == WG_OK ? judge(peer, &noise, &timestamp, waiting, now) : verdict;
}
