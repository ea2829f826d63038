#include "daemon/wireguard/action/responder.h"

#include "daemon/wireguard/action/handshake.h"
#include "daemon/wireguard/state/endpoints.h"
#include "daemon/wireguard/state/lifetime.h"
#include "daemon/wireguard/state/timers.h"

static int compare(const struct noise_timestamp *a, const struct noise_timestamp *b)
{
	return memcmp(a, b, sizeof(*a));
}

/* An initiation by UDP does not show that UDP works both ways, so a stream may win the peer back.
 */
static void hear(struct wg_peer *peer, const struct wg_waiting *waiting, const struct instant *now)
{
	peer->left_stream_ns = TIME_NEVER;
	wg_endpoints_heard(peer, &waiting->from, now);
	peer->left_stream_ns = TIME_NEVER;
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
	hear(peer, waiting, now);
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
	hear(peer, waiting, now);
}

static bool is_twin(const struct wg_answer *answer)
{
	return answer->waiting.message.kind == WG_CLASSICAL &&
	       noise_timestamp_is_marked(&answer->timestamp) &&
	       answer->peer->hybrid != WG_HYBRID_NEVER;
}

/* Whether an authentic initiation that is no twin is to be answered, and under which key. */
static enum wg_verdict judge(const struct wg_answer *answer, struct wg_psk psks[WG_MAX_PSKS],
			     const struct instant *now)
{
	const struct wg_peer *peer = answer->peer;

	if (compare(&answer->timestamp, &peer->greatest_timestamp) <= 0)
		return WG_DROP_OLD_TIMESTAMP;
	if (!wg_takes_kind(peer, answer->waiting.message.kind))
		return WG_DROP_WRONG_KIND;
	if (age_ns(peer->initiation_taken_ns, now) < INITIATION_GAP_NS)
		return WG_DROP_TOO_SOON;
	return peer->device->policy->psks(peer->owner, psks, now) ? WG_OK : WG_DROP_NO_PSK;
}

static enum wg_verdict authenticate(const struct wg_device *device, struct wg_answer *answer)
{
	const struct wg_fields *message = &answer->waiting.message;
	const enum wg_verdict verdict =
		noise_read_static(&answer->noise, message, &device->identity);
	struct wg_peer *peer =
		verdict == WG_OK ? wg_device_find(device, &answer->noise.remote_static) : NULL;

	if (!peer)
		return verdict == WG_OK ? WG_DROP_UNKNOWN_PEER : verdict;
	answer->peer = peer;
	answer->static_shared = peer->static_shared;
	if (!peer->has_static_shared &&
	    !dh_agree(&answer->static_shared, &device->identity.secret, &peer->key))
		return WG_DROP_WEAK_KEY;
	return noise_read_timestamp(&answer->noise, &answer->timestamp, message,
				    &answer->static_shared);
}

static void draft(struct wg_answer *answer)
{
	answer->has_draft = true;
	answer->response =
		(struct wg_fields){.kind = answer->waiting.message.kind, .type = {WG_MSG_RESPONSE}};
	answer->verdict =
		noise_write_response(&answer->noise, &answer->response, answer->peer->device->rng);
}

void wg_responder_prepare(const struct wg_device *device, struct wg_answer *answer,
			  const struct instant *now)
{
	struct wg_psk psks[WG_MAX_PSKS];

	answer->has_draft = false;
	answer->verdict = authenticate(device, answer);
	if (answer->verdict == WG_OK && !is_twin(answer) && judge(answer, psks, now) == WG_OK)
		draft(answer);
}

static enum wg_verdict respond(struct wg_answer *answer, const struct wg_psk *psk,
			       const struct instant *now)
{
	const struct wg_fields *initiation = &answer->waiting.message;
	struct wg_peer *peer = answer->peer;
	WIPED(noise_keys) keys = {0};

	if (!answer->has_draft)
		draft(answer);
	if (answer->verdict != WG_OK)
		return answer->verdict;
	noise_finish_response(&keys, &answer->response, &answer->noise, psk->key);

	struct wg_session *session = wg_handshake_new_session(&keys, initiation);

	if (!session)
		return WG_DROP_NO_MEMORY;

	bool unconfirmed = peer->slots.at[WG_SLOT_NEXT] != NULL;
	uint32_t index = wg_index_draw(&peer->device->indices, peer->device->rng);

	session->is_with_wgd =
		initiation->kind == WG_HYBRID && noise_timestamp_is_marked(&answer->timestamp);
	wg_lifetime_add_session(peer, session, index, psk, now);
	record_initiation(peer, &answer->timestamp, &answer->waiting, now);
	peer->rx_bytes += wg_fields_len(initiation);
	/* A peer that calls again has not heard us, so this is no answer to what we have sent. */
	if (!unconfirmed)
		wg_timers_anything_received(peer, now);

	store_le32(answer->response.response.sender, index);
	store_le32(answer->response.response.receiver, session->remote_index);
	wg_handshake_send(peer, &answer->response, false, now);
	wg_timers_aside_sent(peer, now);
	/* The response has put off the retry that would have said so. */
	if (unconfirmed && peer->timers.due_ns[WG_TIMER_RETRY] != TIME_NEVER &&
	    age_ns(peer->initiation_sent_ns, now) >= REKEY_TIMEOUT_NS)
		wg_tell(peer, WG_EVENT_UNANSWERED, now);
	if (unconfirmed)
		wg_tell(peer, WG_EVENT_UNCONFIRMED, now);
	return WG_OK;
}

enum wg_verdict wg_responder_commit(struct wg_answer *answer, const struct instant *now)
{
	struct wg_peer *peer = answer->peer;
	struct wg_psk psks[WG_MAX_PSKS];

	if (answer->verdict != WG_OK)
		return answer->verdict;
	peer->static_shared = answer->static_shared;
	peer->has_static_shared = true;
	if (compare(&answer->timestamp, &peer->greatest_timestamp) < 0) {
		peer->old_timestamp_ns = now->ns;
		wg_tell(peer, WG_EVENT_OLD_TIMESTAMP, now);
		return WG_DROP_OLD_TIMESTAMP;
	}
	if (is_twin(answer))
		return take_twin(peer, &answer->timestamp, &answer->waiting, now);

	const enum wg_verdict verdict = judge(answer, psks, now);

	if (verdict == WG_DROP_WRONG_KIND)
		wg_tell(peer, WG_EVENT_WRONG_KIND, now);
	if (verdict == WG_DROP_NO_PSK) {
		record_initiation(peer, &answer->timestamp, &answer->waiting, now);
		wg_tell(peer, WG_EVENT_KEYLESS, now);
	}
	return verdict == WG_OK ? respond(answer, &psks[0], now) : verdict;
}
