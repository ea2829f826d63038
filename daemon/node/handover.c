#include "daemon/node/handover.h"

#include "daemon/node/describe.h"
#include "daemon/node/schedule.h"

void handover_start(struct peer *peer, struct exchange *exchange, const struct instant *now)
{
	peer->exchange = exchange;
	exchange->peer = peer;
	exchange->handover =
		(struct handover){.take_up_ns = TIME_NEVER, .answering_ns = TIME_NEVER};
	schedule_init(&exchange->schedule);
	rp_peer_attach(exchange->rosenpass, peer->node->rosenpass, &peer->preshared_key);
	peer_wake(peer, now);
}

/* Keeps what the node's owner holds equal to our newest key. */
static void give_out(struct exchange *exchange, const struct instant *now)
{
	struct handover *h = &exchange->handover;
	const struct held_key *newest = keyring_newest(&h->keys, now);
	uint64_t given_id = h->given_key_id;

	h->given_key_id = newest && exchange->settings.key_out ? newest->id : 0;
	if (h->given_key_id && h->given_key_id != given_id)
		peer_tell(exchange->peer, NODE_EVENT_KEY, &newest->key, now);
	else if (given_id && !newest)
		peer_tell(exchange->peer, NODE_EVENT_KEY_STALE, NULL, now);
}

void handover_stop(struct peer *peer, const struct instant *now)
{
	struct exchange *exchange = peer->exchange;

	if (!exchange)
		return;

	struct keyring *keys = &exchange->handover.keys;

	for (size_t i = 0; i < keys->count; i++)
		wg_peer_revoke_psk(peer->wireguard, keys->keys[i].id);
	secret_wipe(keys, sizeof(*keys));
	give_out(exchange, now);
	rp_peer_detach(exchange->rosenpass);
	exchange->peer = NULL;
	peer->exchange = NULL;
	peer_wake(peer, now);
}

/* Rule 1: the one place that lets a session be made without an exchanged key. A blocked or paused
 * peer has neither that nor an exchange, so it is offered no key at all. */
static bool may_be_classical(const struct peer *peer, const struct instant *now)
{
	const struct exchange *exchange = peer->exchange;

	if (!exchange)
		return !peer->blocked && !peer->is_paused;
	return exchange->settings.optional && !keyring_newest(&exchange->handover.keys, now);
}

/* Rules 2 and 3. */
size_t handover_psks(void *owner, struct wg_psk out[WG_MAX_PSKS], const struct instant *now)
{
	const struct peer *peer = owner;

	if (!may_be_classical(peer, now))
		return peer->exchange ? keyring_offer(&peer->exchange->handover.keys, out, now) : 0;
	out[0] = (struct wg_psk){&peer->preshared_key, CLASSICAL_KEY_ID, TIME_NEVER};
	return 1;
}

/* Rule 4: with no confirmed key, the responder may have none that we could accept. */
bool handover_may_initiate(void *owner, const struct instant *now)
{
	const struct peer *peer = owner;

	return may_be_classical(peer, now) ||
	       (peer->exchange && keyring_newest_confirmed(&peer->exchange->handover.keys, now));
}

void handover_on_wireguard(struct exchange *exchange, enum wg_event event,
			   const struct instant *now)
{
	if (event != WG_EVENT_ESTABLISHED)
		return;

	const struct held_key *key = exchange_key_in_use(exchange, now);

	/* Nobody completes a handshake under a key that they lack. */
	if (key)
		keyring_confirm(&exchange->handover.keys, key->id);
}

static void plan_take_up(struct handover *h, enum take_up_step step, const struct instant *now)
{
	static const uint64_t delay_ns[] = {
		[TAKE_UP_AT_ONCE] = 0,
		[TAKE_UP_SOON] = NS_PER_S,
		[TAKE_UP_AGAIN] = 5 * NS_PER_S,
	};

	h->take_up_step = step;
	h->take_up_ns = now->ns + delay_ns[step];
}

static void hold_key(struct exchange *exchange, const struct rp_event *event,
		     const struct instant *now)
{
	struct handover *h = &exchange->handover;
	struct peer *peer = exchange->peer;
	bool in_use[KEYRING_SIZE] = {0};
	struct held_key key = {
		.key = *event->key,
		.id = ++peer->node->last_key_id,
		.born_ns = now->ns,
		.confirmed = !event->initiator,
	};

	for (size_t i = 0; i < h->keys.count; i++)
		in_use[i] = wg_peer_uses_psk(peer->wireguard, h->keys.keys[i].id, now);
	keyring_add(&h->keys, &key, in_use, now);
	sym_key_wipe(&key.key);

	peer->exchange_count++;
	h->caller = event->from->port == PORT_ROSENPASS ? *event->from : (struct path){0};
	if (!event->initiator) {
		plan_take_up(h, TAKE_UP_SOON, now);
		return;
	}
	h->own_key_id = key.id;
	if (!exchange->settings.has_endpoint)
		peer->ways.answered_by = *event->from;
}

void handover_on_rosenpass(void *owner, const struct rp_event *event, const struct instant *now)
{
	struct exchange *exchange = owner;
	struct handover *h = &exchange->handover;

	if (event->kind == RP_EVENT_KEY)
		hold_key(exchange, event, now);
	if (event->kind == RP_EVENT_CONFIRMED) {
		keyring_confirm(&h->keys, h->own_key_id);
		plan_take_up(h, TAKE_UP_AT_ONCE, now);
	}
	/* WireGuard drops waiting packets after its last retry, but without a key it makes none. */
	if (event->kind == RP_EVENT_ABANDONED && !handover_may_initiate(exchange->peer, now))
		wg_peer_give_up(exchange->peer->wireguard);
	schedule_on_rosenpass(exchange, event->kind, now);
	peer_wake(exchange->peer, now);
}

/* Rule 4: initiates until a session has the newest confirmed key. Returns the next deadline. */
static uint64_t take_up(struct exchange *exchange, const struct instant *now)
{
	struct handover *h = &exchange->handover;
	struct peer *peer = exchange->peer;
	const struct held_key *wanted = keyring_newest_confirmed(&h->keys, now);
	struct wg_peer_report session;

	wg_peer_report(peer->wireguard, &session, now);
	if (!wanted || wanted == exchange_key_in_use(exchange, now) || !peer->node->up ||
	    !endpoint_is_set(&session.path.remote) || peer->node->setup.keys_only)
		return h->take_up_ns = TIME_NEVER;
	if (h->take_up_ns == TIME_NEVER)
		plan_take_up(h, TAKE_UP_SOON, now);
	if (h->take_up_ns <= now->ns) {
		/* By the last step, an unanswered initiation is WireGuard's own to repeat. */
		if (h->take_up_step != TAKE_UP_AGAIN || !session.initiating)
			wg_peer_initiate_now(peer->wireguard, now);
		plan_take_up(h, h->take_up_step == TAKE_UP_AT_ONCE ? TAKE_UP_SOON : TAKE_UP_AGAIN,
			     now);
	}
	return h->take_up_ns;
}

static void finish_rotation(struct exchange *exchange, const struct instant *now)
{
	struct handover *h = &exchange->handover;
	const struct held_key *key = exchange_key_in_use(exchange, now);

	if (!key || !key->confirmed || key->id <= h->rotated_key_id)
		return;
	h->rotated_key_id = key->id;
	wg_peer_revoke_psk(exchange->peer->wireguard, CLASSICAL_KEY_ID);
	peer_tell(exchange->peer, NODE_EVENT_ROTATED, NULL, now);
}

/* Notes since when the peer's InitHellos have led to no key. Returns when that becomes news. */
static uint64_t watch_answers(struct exchange *exchange, const struct instant *now)
{
	struct handover *h = &exchange->handover;
	uint64_t answered_ns = rp_peer_report(exchange->rosenpass)->hello_answered_ns;

	if (age_ns(answered_ns, now) >= EVIDENCE_LIFETIME_NS)
		return h->answering_ns = TIME_NEVER;
	h->answering_ns = MIN(h->answering_ns, answered_ns);
	if (age_ns(h->answering_ns, now) < EXCHANGE_PATIENCE_NS)
		return h->answering_ns + EXCHANGE_PATIENCE_NS;
	return answered_ns + EVIDENCE_LIFETIME_NS;
}

uint64_t handover_update(struct exchange *exchange, const struct instant *now)
{
	uint64_t expiry_ns = keyring_expire(&exchange->handover.keys, now);
	uint64_t take_up_ns = take_up(exchange, now);
	uint64_t answers_ns = watch_answers(exchange, now);

	give_out(exchange, now);
	finish_rotation(exchange, now);
	return MIN(expiry_ns, MIN(take_up_ns, answers_ns));
}
