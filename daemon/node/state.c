#include "daemon/node/state.h"

void peer_wake(struct peer *peer, const struct instant *now)
{
	timer_set(&peer->node->timers, &peer->timer, MIN(now->ns, timer_due_ns(&peer->timer)));
}

void peer_forget_source(struct peer *peer)
{
	wg_peer_forget_source(peer->wireguard);
	if (!peer->exchange)
		return;
	path_forget_source(&peer->exchange->handover.caller);
	rp_peer_forget_source(peer->exchange->rosenpass);
}

const struct held_key *exchange_key_in_use(const struct exchange *exchange,
					   const struct instant *now)
{
	const struct keyring *keys = &exchange->handover.keys;
	struct wg_peer_report session;

	if (exchange->peer->node->setup.keys_only)
		return keyring_newest(keys, now);
	wg_peer_report(exchange->peer->wireguard, &session, now);
	return session.sending ? keyring_find(keys, session.psk_id, now) : NULL;
}
