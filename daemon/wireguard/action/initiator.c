#include "daemon/wireguard/action/initiator.h"

#include "daemon/wireguard/action/handshake.h"
#include "daemon/wireguard/state/endpoints.h"
#include "daemon/wireguard/state/lifetime.h"
#include "daemon/wireguard/state/timers.h"

/* The least time between two initiations of ours: the responder's gap, which also exceeds the grain
 * of a timestamp, and a margin for the network. */
#define INITIATION_PACE_NS (INITIATION_GAP_NS + 5 * NS_PER_MS)

static void send_initiation(struct wg_peer *peer, enum wg_kind kind, bool in_parts,
			    uint64_t expires_ns, const struct instant *now)
{
	struct wg_device *device = peer->device;
	const struct timespec stamp = stamps_read(&device->stamps, now);
	struct noise_timestamp timestamp = noise_timestamp(&stamp);
	struct wg_fields message = {.kind = kind, .type = {WG_MSG_INITIATION}};
	WIPED(noise_initiator) noise = {0};

	if (peer->hybrid != WG_HYBRID_NEVER)
		noise_timestamp_mark(&timestamp);
	if (noise_write_initiation(&noise, &message, &device->identity.public, &peer->key,
				   &peer->static_shared, &timestamp, device->rng) != WG_OK)
		return;

	uint32_t index = wg_index_draw(&device->indices, device->rng);

	store_le32(message.initiation.sender, index);
	peer->initiation_sent_ns = now->ns;
	wg_lifetime_add_pending(peer, kind, &noise, index, expires_ns);
	peer->pending[kind].is_in_parts = in_parts;
	wg_handshake_send(peer, &message, in_parts, now);
}

/* If it is only too soon, arms @timer to ask again. */
static bool may_begin(struct wg_peer *peer, enum wg_timer timer, const struct instant *now)
{
	const struct wg_device *device = peer->device;

	if (!device->up || !device->has_identity || !endpoint_is_set(&peer->path.remote))
		return false;
	if (!device->policy->may_initiate(peer->owner, now)) {
		wg_timers_persist(peer, now); /* No retry will follow, so this must ask again. */
		wg_tell(peer, WG_EVENT_KEY_WANTED, now);
		return false;
	}
	if (age_ns(peer->initiation_sent_ns, now) < INITIATION_PACE_NS) {
		wg_timers_arm(peer, timer, peer->initiation_sent_ns + INITIATION_PACE_NS);
		return false;
	}
	if (!peer->has_static_shared)
		peer->has_static_shared =
			dh_agree(&peer->static_shared, &device->identity.secret, &peer->key);
	if (!peer->has_static_shared) /* A low-order point. Each packet would cost a DH. */
		peer->handshake_sent_ns = now->ns;
	return peer->has_static_shared;
}

/* Later tries are mostly the twin alone. That spares an absent peer's path, and still gets another
 * wgd to call back. */
static bool try_has_hybrid(struct wg_peer *peer, const struct instant *now)
{
	if (age_ns(peer->initiation_sent_ns, now) >= 2 * REKEY_TIMEOUT_NS)
		peer->timers.offers = 0;

	const unsigned number = ++peer->timers.offers;

	return peer->hybrid != WG_HYBRID_NEVER &&
	       (number <= HYBRID_FIRST_TRIES ||
		(number - HYBRID_FIRST_TRIES) % HYBRID_TRY_GAP == 0);
}

void wg_initiator_begin(struct wg_peer *peer, const struct instant *now)
{
	if (!may_begin(peer, WG_TIMER_INITIATE, now))
		return;
	/* Steady traffic gets here just ahead of the jittered retry, and so must do its work. */
	if (age_ns(peer->initiation_sent_ns, now) >= REKEY_TIMEOUT_NS &&
	    peer->timers.due_ns[WG_TIMER_RETRY] != TIME_NEVER) {
		path_forget_source(&peer->path);
		wg_tell(peer, WG_EVENT_UNANSWERED, now);
	}
	wg_lifetime_end_all_pending(peer);
	wg_timers_initiation_sent(peer, now);

	const uint64_t retry_ns = peer->timers.due_ns[WG_TIMER_RETRY];

	if (try_has_hybrid(peer, now))
		send_initiation(peer, WG_HYBRID, false, retry_ns, now);
	send_initiation(peer, WG_CLASSICAL, false, retry_ns, now);
	wg_tell(peer, WG_EVENT_CALLING, now);
}

void wg_initiator_try_aside(struct wg_peer *peer, const struct path *path,
			    const struct instant *now)
{
	const struct path present = peer->path;

	if (peer->timers.due_ns[WG_TIMER_RETRY] != TIME_NEVER ||
	    !may_begin(peer, WG_TIMER_INITIATE, now))
		return;
	peer->path = *path;
	wg_lifetime_end_all_pending(peer);
	send_initiation(peer, peer->slots.at[WG_SLOT_CURRENT]->kind, false,
			now->ns + REKEY_TIMEOUT_NS, now);
	peer->path = present;
}

void wg_initiator_request(struct wg_peer *peer, const struct instant *now)
{
	peer->timers.retries = 0;
	peer->timers.only_calling = false;
	if (age_ns(peer->handshake_sent_ns, now) >= REKEY_TIMEOUT_NS)
		wg_initiator_begin(peer, now);
}

/* One lone twin may be just a later try, so it takes two to blame the path. */
void wg_initiator_send_parts(struct wg_peer *peer, const struct instant *now)
{
	if (peer->hybrid == WG_HYBRID_NEVER || !may_begin(peer, WG_TIMER_LONE_TWIN, now))
		return;
	peer->loses_large |= peer->had_lone_twin;
	peer->had_lone_twin = true;
	send_initiation(peer, WG_HYBRID, true, now->ns + REKEY_TIMEOUT_NS, now);
	wg_timers_aside_sent(peer, now);
	wg_tell(peer, WG_EVENT_LONE_TWIN, now);
}

/* Finds the key on offer under which the response opens. */
static enum wg_verdict open_response(struct wg_peer *peer, struct noise_keys *keys,
				     struct wg_psk *psk, const struct wg_fields *message,
				     const struct instant *now)
{
	WIPED(noise_transcript) transcript = {0};
	struct wg_psk psks[WG_MAX_PSKS];
	size_t count = peer->device->policy->psks(peer->owner, psks, now);
	enum wg_verdict verdict = noise_read_response(
		&transcript, message, &peer->pending[message->kind].noise, &peer->device->identity);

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

/* The peer whose pending initiation of this kind the response names, or NULL. */
static struct wg_peer *find_asker(const struct wg_device *device, const struct wg_fields *message,
				  const struct instant *now)
{
	const struct wg_index *index =
		wg_index_find(&device->indices, load_le32(message->response.receiver));
	const struct wg_pending *pending = index ? &index->peer->pending[message->kind] : NULL;

	return index && index == &pending->index && now->ns < pending->expires_ns ? index->peer
										  : NULL;
}

enum wg_verdict wg_initiator_take_response(struct wg_device *device, struct wg_peer **answered,
					   const struct wg_waiting *waiting,
					   const struct instant *now)
{
	const struct wg_fields *message = &waiting->message;
	struct wg_peer *peer = find_asker(device, message, now);
	WIPED(noise_keys) keys = {0};
	struct wg_psk psk;

	if (!peer)
		return WG_DROP_UNKNOWN_INDEX;

	enum wg_verdict verdict = open_response(peer, &keys, &psk, message, now);

	if (verdict != WG_OK)
		return verdict;
	if (!wg_takes_kind(peer, message->kind)) {
		wg_tell(peer, WG_EVENT_WRONG_KIND, now);
		return WG_DROP_WRONG_KIND;
	}

	struct wg_session *session = wg_handshake_new_session(&keys, message);

	if (!session)
		return WG_DROP_NO_MEMORY;
	if (message->kind == WG_CLASSICAL || !peer->pending[WG_HYBRID].is_in_parts)
		peer->had_lone_twin = peer->loses_large = false;

	wg_lifetime_end_all_pending(peer);
	wg_lifetime_add_session(peer, session, load_le32(message->response.receiver), &psk, now);
	wg_endpoints_heard(peer, &waiting->from, now);
	peer->rx_bytes += wg_fields_len(message);
	wg_timers_anything_received(peer, now);
	wg_timers_handshake_complete(peer, now);
	*answered = peer;
	return WG_OK;
}
