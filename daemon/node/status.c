#include "daemon/node/status.h"

#include "daemon/node/handover.h"
#include "daemon/node/peer.h"
#include "daemon/node/schedule.h"

#include <stdio.h>

/* A refused handshake is also an unanswered one a few seconds later. The refusal says more. */
#define REFUSAL_OUTWEIGHS_NS (30 * NS_PER_S)

static const struct {
	const char *name, *words;
} reasons[] = {
	[REASON_NONE] = {"none", ""},
	[REASON_IDLE] = {"idle", "idle: waiting for traffic, or for the peer to call"},
	[REASON_LINK_DOWN] = {"link_down", "the interface is down"},
	[REASON_NO_PRIVATE_KEY] = {"no_private_key", "the interface has no private key"},
	[REASON_NO_ENDPOINT] = {"no_endpoint",
				"no endpoint is known: waiting for the peer to call"},
	[REASON_EXCHANGING] = {"exchanging", "exchanging a Rosenpass key"},
	[REASON_EXCHANGE_UNANSWERED] = {"exchange_unanswered",
					"no answer to Rosenpass: the peer is unreachable or has no "
					"Rosenpass, or a Rosenpass key, preshared key or profile "
					"differs"},
	[REASON_EXCHANGE_UNFINISHED] =
		{"exchange_unfinished",
		 "Rosenpass exchanges begin but do not finish: datagrams are "
		 "lost in one direction"},
	[REASON_WIREGUARD_ONLY] =
		{"wireguard_only",
		 "the peer speaks WireGuard but does not answer Rosenpass: it has "
		 "none, a Rosenpass key is wrong, or those datagrams are dropped"},
	[REASON_PSK_DIFFERS] = {"psk_differs", "the peer's Rosenpass uses another preshared key"},
	[REASON_PROFILE_DIFFERS] = {"profile_differs", "the peer's Rosenpass profile differs"},
	[REASON_HANDSHAKING] = {"handshaking", "waiting for a WireGuard handshake"},
	[REASON_HANDSHAKE_UNANSWERED] = {"handshake_unanswered",
					 "no answer to WireGuard handshakes: the peer is "
					 "unreachable, or a WireGuard key is wrong"},
	[REASON_HANDSHAKE_REFUSED] = {"handshake_refused",
				      "WireGuard handshakes begin but do not finish: the preshared "
				      "keys differ, or datagrams are lost in one direction"},
};

const char *protection_name(enum protection protection)
{
	static const char *const names[] = {
		[PROTECTION_NONE] = "none",
		[PROTECTION_CLASSICAL] = "classical",
		[PROTECTION_POST_QUANTUM] = "post-quantum",
	};

	return names[protection];
}

const char *reason_name(enum reason reason)
{
	return reasons[reason].name;
}

struct reason_text reason_explain(const struct peer_status *peer)
{
	struct reason_text out;

	if (peer->reason == REASON_PROFILE_DIFFERS)
		snprintf(out.text, sizeof(out.text), "%s: it speaks %s, and %s is configured",
			 reasons[peer->reason].words,
			 rp_profile_name(peer->rosenpass->profile_seen),
			 rp_profile_name(peer->profile));
	else
		snprintf(out.text, sizeof(out.text), "%s", reasons[peer->reason].words);
	return out;
}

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

static enum reason why_no_session(const struct peer *peer, const struct peer_status *status)
{
	bool unanswered = peer->unanswered_ns != TIME_NEVER;

	if (peer->refused_ns != TIME_NEVER &&
	    (!unanswered || peer->unanswered_ns < peer->refused_ns + REFUSAL_OUTWEIGHS_NS))
		return REASON_HANDSHAKE_REFUSED;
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

	if (status->protection == (exchange ? PROTECTION_POST_QUANTUM : PROTECTION_CLASSICAL))
		return REASON_NONE;
	if (!node->up)
		return REASON_LINK_DOWN;
	if (!node->setup.keys_only && !node_private_key(node))
		return REASON_NO_PRIVATE_KEY;
	if (exchange && !keyring_newest_confirmed(&exchange->handover.keys, now))
		return why_no_key(exchange, status, now);
	return why_no_session(peer, status);
}

static void describe_exchange(const struct exchange *exchange, struct peer_status *out,
			      const struct instant *now)
{
	const struct held_key *key = handover_key_in_use(exchange, now);

	if (key)
		out->protection = PROTECTION_POST_QUANTUM;
	else
		key = keyring_newest(&exchange->handover.keys, now);
	out->rosenpass = rp_peer_report(exchange->rosenpass);
	out->profile = exchange->settings.profile;
	out->required = !exchange->settings.optional;
	out->rosenpass_endpoint = schedule_path(exchange, now).remote;
	out->exchanges = exchange->peer->exchange_count;
	out->key_born_ns = key ? key->born_ns : TIME_NEVER;
	out->next_exchange_ns = schedule_timed_ns(exchange, now);
}

void peer_status(const struct peer *peer, struct peer_status *out, const struct instant *now)
{
	*out = (struct peer_status){
		.public_key = wg_peer_key(peer->wireguard),
		.name = peer->name,
		.preshared_key = &peer->preshared_key,
		.prefixes = peer->wireguard,
	};
	wg_peer_report(peer->wireguard, &out->wireguard, now);
	if (out->wireguard.sending)
		out->protection = PROTECTION_CLASSICAL;
	if (peer->exchange)
		describe_exchange(peer->exchange, out, now);
	out->reason = why(peer, out, now);
}
