#include "daemon/wireguard/handshake.h"

#include "daemon/wireguard/endpoints.h"
#include "daemon/wireguard/lifetime.h"
#include "daemon/wireguard/timers.h"

#include <stdlib.h>

/* The least time between two initiations of ours: the responder's gap, which also exceeds the grain
 * of a timestamp, and a margin for the network. */
#define INITIATION_PACE_NS (INITIATION_GAP_NS + 5 * NS_PER_MS)

/* NULL if the peer's key is a low-order point. */
static const struct dh_shared *static_shared(struct wg_peer *peer)
{
	if (!peer->has_static_shared)
		peer->has_static_shared =
			dh_agree(&peer->static_shared, &peer->device->identity.secret, &peer->key);
	return peer->has_static_shared ? &peer->static_shared : NULL;
}

static void send_message(struct wg_peer *peer, void *message, size_t len, const struct instant *now)
{
	wg_cookie_add_macs(&peer->cookies, message, len, &peer->key, now);
	peer->handshake_sent_ns = now->ns;
	peer->tx_bytes += wire_send_one(peer->device->wire, &peer->path,
					(struct packet){message, len, WG_HANDSHAKE_TOS});
}

static void send_initiation(struct wg_peer *peer, const struct instant *now)
{
	struct wg_device *device = peer->device;
	const struct noise_timestamp timestamp = noise_timestamp(&now->wall);
	const struct dh_shared *shared = static_shared(peer);
	struct wg_initiation message = {.type = {WG_MSG_INITIATION}};
	WIPED(noise_initiator) noise = {0};

	if (!shared ||
	    noise_write_initiation(&noise, &message, &device->identity.public, &peer->key, shared,
				   &timestamp, device->rng) != WG_OK) {
		peer->handshake_sent_ns = now->ns; /* Or each packet would cost a DH. */
		return;
	}

	uint32_t index = wg_index_draw(&device->indices, device->rng);

	store_le32(message.sender, index);
	peer->initiation_sent_ns = now->ns;
	wg_timers_initiation_sent(peer, now);
	wg_lifetime_add_pending(peer, &noise, index);
	send_message(peer, &message, sizeof(message), now);
}

void wg_handshake_initiate(struct wg_peer *peer, const struct instant *now)
{
	const struct wg_device *device = peer->device;
	uint64_t since_ns = age_ns(peer->initiation_sent_ns, now);

	if (!device->up || !device->has_identity || !endpoint_is_set(&peer->path.remote))
		return;
	if (!device->policy->may_initiate(peer->owner, now)) {
		wg_timers_persist(peer, now); /* No retry will follow, so this must ask again. */
		wg_tell(peer, WG_EVENT_KEY_WANTED, now);
		return;
	}
	if (since_ns < INITIATION_PACE_NS) {
		wg_timers_arm(peer, WG_TIMER_INITIATE,
			      peer->initiation_sent_ns + INITIATION_PACE_NS);
		return;
	}
	/* Steady traffic gets here just ahead of the jittered retry, and so must do its work. */
	if (since_ns >= REKEY_TIMEOUT_NS && peer->timers.due_ns[WG_TIMER_RETRY] != TIME_NEVER) {
		path_forget_source(&peer->path);
		wg_tell(peer, WG_EVENT_UNANSWERED, now);
	}
	send_initiation(peer, now);
}

void wg_handshake_request(struct wg_peer *peer, const struct instant *now)
{
	peer->timers.retries = 0;
	peer->timers.only_calling = false;
	if (age_ns(peer->handshake_sent_ns, now) >= REKEY_TIMEOUT_NS)
		wg_handshake_initiate(peer, now);
}

static struct wg_session *session_new(const struct noise_keys *keys, bool initiator,
				      const uint8_t remote_index[4])
{
	struct wg_session *session = calloc(1, sizeof(*session));

	if (!session)
		return NULL;
	session->keys = *keys;
	session->initiator = initiator;
	session->remote_index = load_le32(remote_index);
	return session;
}

static enum wg_verdict check_freshness(struct wg_peer *peer,
				       const struct noise_timestamp *timestamp,
				       const struct instant *now)
{
	int order = memcmp(timestamp, &peer->greatest_timestamp, sizeof(*timestamp));

	if (order < 0)
		peer->old_timestamp_ns = now->ns;
	if (order <= 0)
		return WG_DROP_OLD_TIMESTAMP;
	if (age_ns(peer->initiation_taken_ns, now) < INITIATION_GAP_NS)
		return WG_DROP_TOO_SOON;
	return WG_OK;
}

static void record_initiation(struct wg_peer *peer, const struct noise_timestamp *timestamp,
			      const struct path *from, const struct instant *now)
{
	peer->greatest_timestamp = *timestamp;
	peer->initiation_taken_ns = now->ns;
	wg_endpoints_heard(peer, from, now);
}

/* Answers an initiation that is authentic and fresh. */
static enum wg_verdict respond(struct wg_peer *peer, const struct noise_responder *noise,
			       const struct noise_timestamp *timestamp,
			       const struct wg_waiting *waiting, const struct instant *now)
{
	struct wg_device *device = peer->device;
	struct wg_response message = {.type = {WG_MSG_RESPONSE}};
	struct wg_psk psks[WG_MAX_PSKS];
	WIPED(noise_keys) keys = {0};

	if (device->policy->psks(peer->owner, psks, now) == 0) {
		record_initiation(peer, timestamp, &waiting->from, now);
		wg_tell(peer, WG_EVENT_KEYLESS, now);
		return WG_DROP_NO_PSK;
	}

	enum wg_verdict verdict =
		noise_write_response(&keys, &message, noise, psks[0].key, device->rng);

	if (verdict != WG_OK)
		return verdict;

	struct wg_session *session = session_new(&keys, false, waiting->initiation.sender);

	if (!session)
		return WG_DROP_NO_MEMORY;

	bool unconfirmed = peer->slots.at[WG_SLOT_NEXT] != NULL;
	uint32_t index = wg_index_draw(&device->indices, device->rng);

	wg_lifetime_add_session(peer, session, index, &psks[0], now);
	record_initiation(peer, timestamp, &waiting->from, now);
	peer->rx_bytes += sizeof(waiting->initiation);
	wg_timers_anything_received(peer, now);

	store_le32(message.sender, index);
	store_le32(message.receiver, session->remote_index);
	send_message(peer, &message, sizeof(message), now);
	wg_timers_response_sent(peer, now);
	if (unconfirmed)
		wg_tell(peer, WG_EVENT_UNCONFIRMED, now);
	return WG_OK;
}

static enum wg_verdict take_initiation(struct wg_device *device, const struct wg_waiting *waiting,
				       const struct instant *now)
{
	const struct wg_initiation *message = &waiting->initiation;
	WIPED(noise_responder) noise = {0};
	struct noise_timestamp timestamp;
	enum wg_verdict verdict = noise_read_static(&noise, message, &device->identity);

	if (verdict != WG_OK)
		return verdict;

	struct wg_peer *peer = wg_device_find(device, &noise.remote_static);

	if (!peer)
		return WG_DROP_UNKNOWN_PEER;

	const struct dh_shared *shared = static_shared(peer);

	if (!shared)
		return WG_DROP_WEAK_KEY;
	verdict = noise_read_timestamp(&noise, &timestamp, message, shared);
	if (verdict == WG_OK)
		verdict = check_freshness(peer, &timestamp, now);
	if (verdict == WG_OK)
		verdict = respond(peer, &noise, &timestamp, waiting, now);
	return verdict;
}

/* Finds the key on offer under which the response opens. */
static enum wg_verdict open_response(struct wg_peer *peer, struct noise_keys *keys,
				     struct wg_psk *psk, const struct wg_response *message,
				     const struct instant *now)
{
	WIPED(noise_transcript) transcript = {0};
	struct wg_psk psks[WG_MAX_PSKS];
	size_t count = peer->device->policy->psks(peer->owner, psks, now);
	enum wg_verdict verdict = noise_read_response(&transcript, message, &peer->pending.noise,
						      &peer->device->identity);

	if (verdict != WG_OK)
		return verdict;
	for (size_t i = 0; i < count; i++) {
		*psk = psks[i];
		if (noise_try_psk(keys, message, &transcript, psk->key))
			return WG_OK;
	}
	wg_tell(peer, WG_EVENT_REFUSED, now);
	return WG_DROP_WRONG_PSK;
}

static enum wg_verdict take_response(struct wg_device *device, struct wg_peer **answered,
				     const struct wg_waiting *waiting, const struct instant *now)
{
	const struct wg_response *message = &waiting->response;
	const struct wg_index *index =
		wg_index_find(&device->indices, load_le32(message->receiver));
	WIPED(noise_keys) keys = {0};
	struct wg_psk psk;

	if (!index || index->is_session || index->peer->pending.expires_ns <= now->ns)
		return WG_DROP_UNKNOWN_INDEX;

	struct wg_peer *peer = index->peer;
	enum wg_verdict verdict = open_response(peer, &keys, &psk, message, now);

	if (verdict != WG_OK)
		return verdict;

	struct wg_session *session = session_new(&keys, true, message->sender);

	if (!session)
		return WG_DROP_NO_MEMORY;

	wg_lifetime_end_pending(peer);
	wg_lifetime_add_session(peer, session, load_le32(message->receiver), &psk, now);
	wg_endpoints_heard(peer, &waiting->from, now);
	peer->rx_bytes += sizeof(*message);
	wg_timers_anything_received(peer, now);
	wg_timers_handshake_complete(peer, now);
	*answered = peer;
	return WG_OK;
}

enum wg_verdict wg_handshake_take(struct wg_device *device, struct wg_peer **answered,
				  const struct wg_waiting *waiting, const struct instant *now)
{
	if (load_le32(waiting->type) == WG_MSG_INITIATION)
		return take_initiation(device, waiting, now);
	return take_response(device, answered, waiting, now);
}

enum wg_verdict wg_handshake_take_cookie(struct wg_device *device,
					 const struct wg_cookie_reply *reply,
					 const struct instant *now)
{
	/* A session will do: the index of a response has passed to one already. */
	const struct wg_index *index = wg_index_find(&device->indices, load_le32(reply->receiver));

	if (!index)
		return WG_DROP_UNKNOWN_INDEX;
	return wg_cookie_take_reply(&index->peer->cookies, reply, &index->peer->key, now);
}
