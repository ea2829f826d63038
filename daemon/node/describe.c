#include "daemon/node/describe.h"

#include "daemon/node/schedule.h"

/* A refused handshake is also an unanswered one a few seconds later. The refusal says more. */
#define REFUSAL_OUTWEIGHS_NS (30 * NS_PER_S)

static bool is_recent(uint64_t then_ns, const struct instant *now)
{
	return age_ns(then_ns, now) < EVIDENCE_LIFETIME_NS;
}

/* From the most telling evidence to the least. */
static enum reason why_no_key(const struct exchange *exchange, const struct peer_status *status,
			      const struct instant *now)
{
	const struct rp_peer_report *rosenpass = status->rosenpass;
	const struct held_key *unconfirmed = keyring_newest(&exchange->handover.keys, now);
	uint64_t begun_ns = MIN(exchange->handover.answering_ns,
				unconfirmed ? exchange->handover.keys.keys[0].born_ns : TIME_NEVER);
	uint64_t heard_ns = status->wireguard.heard_ns;
	bool unanswered = exchange->schedule.unanswered;
	bool trying = rosenpass->phase != RP_IDLE || status->next_exchange_ns != TIME_NEVER;

	if (is_recent(rosenpass->profile_differs_ns, now))
		return REASON_PROFILE_DIFFERS;
	if (is_recent(rosenpass->psk_differs_ns, now))
		return REASON_PSK_DIFFERS;
	if (begun_ns != TIME_NEVER)
		return age_ns(begun_ns, now) < EXCHANGE_PATIENCE_NS ? REASON_EXCHANGING
								    : REASON_EXCHANGE_UNFINISHED;
	if (unanswered && is_recent(heard_ns, now) && heard_ns >= exchange->schedule.calling_ns)
		return REASON_WIREGUARD_ONLY;
	if (trying)
		return unanswered ? REASON_EXCHANGE_UNANSWERED : REASON_EXCHANGING;
	return endpoint_is_set(&status->rosenpass_endpoint) ? REASON_IDLE : REASON_NO_ENDPOINT;
}

static enum reason why_no_session(const struct peer *peer, const struct peer_status *status,
				  const struct instant *now)
{
	bool unanswered = peer->unanswered_ns != TIME_NEVER;

	/* Every offer has a hybrid initiation, so it takes a second to show that its twin was no
	 * use. */
	if (status->wireguard.hybrid == WG_HYBRID_NEVER && peer->wrong_kinds > 1)
		return REASON_HYBRID_ONLY;
	if (status->wireguard.hybrid == WG_HYBRID_ONLY && peer->wrong_kinds)
		return REASON_CLASSICAL_ONLY;
	if (peer->refused_ns != TIME_NEVER &&
	    (!unanswered || peer->unanswered_ns < peer->refused_ns + REFUSAL_OUTWEIGHS_NS))
		return REASON_HANDSHAKE_REFUSED;
	if (is_recent(status->wireguard.old_timestamp_ns, now) &&
	    age_ns(status->wireguard.old_timestamp_ns, now) <
		    age_ns(status->wireguard.heard_ns, now))
		return REASON_OLD_TIMESTAMP;
	if (peer->lone_twins > 1)
		return REASON_HYBRID_LOST;
	if (unanswered)
		return REASON_HANDSHAKE_UNANSWERED;
	if (status->wireguard.initiating || peer->exchange)
		return REASON_HANDSHAKING;
	return endpoint_is_set(&status->wireguard.path.remote) ? REASON_IDLE : REASON_NO_ENDPOINT;
}

static enum reason why(const struct peer *peer, const struct peer_status *status,
		       const struct instant *now)
{
	const struct exchange *exchange = peer->exchange;
	const struct node *node = peer->node;

	if (peer->is_paused)
		return peer->access->is_disabled ? REASON_DISABLED : REASON_EXPIRED;
	if (peer->access->invited_until)
		return now->wall.tv_sec < peer->access->invited_until ? REASON_INVITED
								      : REASON_INVITATION_EXPIRED;
	if (peer->blocked)
		return REASON_KEY_UNUSABLE;
	if (status->layers[exchange ? LAYER_ROSENPASS : LAYER_X25519])
		return REASON_NONE;
	if (!node->up)
		return REASON_LINK_DOWN;
	if (!node->setup.keys_only && !wg_device_secret(node->wireguard))
		return REASON_NO_PRIVATE_KEY;
	if (exchange && !keyring_newest_confirmed(&exchange->handover.keys, now))
		return why_no_key(exchange, status, now);
	return why_no_session(peer, status, now);
}

static void describe_exchange(const struct exchange *exchange, struct peer_status *out,
			      const struct instant *now)
{
	const struct held_key *key = exchange_key_in_use(exchange, now);

	out->layers[LAYER_ROSENPASS] = key != NULL;
	if (key) /* The configured key went into the exchange. */
		out->layers[LAYER_PRESHARED_KEY] = !secret_is_zero(out->preshared_key, KEY_LEN);
	else
		key = keyring_newest(&exchange->handover.keys, now);
	out->rosenpass = rp_peer_report(exchange->rosenpass);
	out->profile = exchange->settings.profile;
	out->required = !exchange->settings.optional;
	out->rosenpass_endpoint = schedule_path(exchange, now).remote;
	out->exchanges = exchange->peer->exchange_count;
	out->key_expired = exchange->handover.rotated_key_id &&
			   !keyring_newest_confirmed(&exchange->handover.keys, now) &&
			   !out->layers[LAYER_ROSENPASS];
	out->key_born_ns = key ? key->born_ns : TIME_NEVER;
	out->next_exchange_ns = schedule_timed_ns(exchange, now);
}

/* It is shown as the Rosenpass peer that the file makes it, of which nothing is known. */
static void describe_blocked(const struct peer *peer, struct peer_status *out)
{
	static const struct rp_peer_report nothing = {
		.hello_answered_ns = TIME_NEVER,
		.psk_differs_ns = TIME_NEVER,
		.profile_differs_ns = TIME_NEVER,
	};

	out->fault = peer->blocked->fault;
	out->rosenpass = &nothing;
	out->profile = peer->blocked->profile;
	out->required = !peer->blocked->optional;
	out->exchanges = peer->exchange_count;
	out->key_born_ns = out->next_exchange_ns = TIME_NEVER;
}

void peer_status(const struct peer *peer, struct peer_status *out, const struct instant *now)
{
	*out = (struct peer_status){
		.public_key = wg_peer_key(peer->wireguard),
		.name = peer->name,
		.preshared_key = &peer->preshared_key,
		.prefixes = peer->wireguard,
		.needs_hybrid = peer->needs_hybrid,
		.access = peer->access,
		.unanswered_ns = peer->unanswered_ns,
	};
	wg_peer_report(peer->wireguard, &out->wireguard, now);
	out->udp_endpoint =
		path_is_stream(&out->wireguard.path) ? peer->ways.udp : out->wireguard.path.remote;
	out->layers[LAYER_X25519] = out->wireguard.sending;
	out->layers[LAYER_ML_KEM] = out->wireguard.is_hybrid;
	out->layers[LAYER_PRESHARED_KEY] = out->wireguard.has_psk;
	if (peer->exchange)
		describe_exchange(peer->exchange, out, now);
	if (peer->blocked)
		describe_blocked(peer, out);
	if (peer->access->invited_until) /* Its session carries no packet. */
		memset(out->layers, 0, sizeof(out->layers));
	if (out->layers[LAYER_ML_KEM] || out->layers[LAYER_ROSENPASS])
		out->protection = PROTECTION_POST_QUANTUM;
	else if (out->layers[LAYER_X25519])
		out->protection = PROTECTION_CLASSICAL;
	out->reason = why(peer, out, now);
}

void peer_tell(const struct peer *peer, enum node_event_kind kind, const struct sym_key *key,
	       const struct instant *now)
{
	const struct node_setup *setup = &peer->node->setup;
	struct peer_status status;

	peer_status(peer, &status, now);
	setup->on_event(setup->context,
			&(struct node_event){.kind = kind, .peer = &status, .key = key});
}
