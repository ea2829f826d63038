/* node_apply(): first get everything that can fail, then commit with steps that cannot. */
#include "daemon/node/handover.h"
#include "daemon/node/node.h"
#include "daemon/node/peer.h"
#include "daemon/node/settings.h"
#include "daemon/node/ways.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* What a request needs beyond what the node has. Committing takes from it, and leaves in its place
 * what is to be freed. */
struct change {
	struct peer **spares; /* For each block, a peer if the block may have to create one. */
	struct settings_list settings;
	struct rp_identity *identity;
};

static void change_fini(struct change *change, const struct request *request)
{
	for (size_t i = 0; change->spares && i < request->peer_count; i++)
		peer_free(change->spares[i]);
	free(change->spares);
	settings_fini(&change->settings);
	rp_identity_unref(change->identity);
}

static int prepare_settings(struct node *node, struct change *change, const struct request *request)
{
	if (request->rosenpass_secret) {
		struct rp_key *key;
		int error = public_keys_claim(&node->public_keys, &key, &request->rosenpass_public);

		if (error)
			return error;
		change->identity = rp_identity_new(key, request->rosenpass_secret);
		if (!change->identity)
			return -ENOMEM;
	}
	return settings_init(&change->settings, request, &node->public_keys);
}

static int prepare_peers(struct node *node, struct change *change, const struct request *request)
{
	size_t peer_count = request->replace_peers ? 0 : node->peer_count;
	size_t prefix_count = 0;
	bool removals = false;

	if (request->peer_count == 0)
		return 0;
	change->spares = calloc(request->peer_count, sizeof(struct peer *));
	if (!change->spares)
		return -ENOMEM;

	for (size_t i = 0; i < request->peer_count; i++) {
		const struct request_peer *block = &request->peers[i];
		bool is_new = request->replace_peers || !peer_find(node, &block->public_key);

		prefix_count += block->prefix_count;
		removals |= block->remove;
		/* After a removal, even a peer that exists now may have to be made again. */
		if (block->remove || block->update_only || !(is_new || removals))
			continue;
		if (is_new && ++peer_count > PEERS_MAX)
			return -EINVAL;
		change->spares[i] = peer_new(&block->public_key);
		if (!change->spares[i])
			return -ENOMEM;
	}
	return wg_device_reserve_prefixes(node->wireguard, prefix_count);
}

static bool same_identity(const struct rp_identity *a, const struct rp_identity *b)
{
	return a && b ? rp_identity_equal(a, b) : a == b;
}

static void commit_settings(struct node *node, struct change *change, const struct instant *now)
{
	bool new_identity = !same_identity(change->identity, rp_server_identity(node->rosenpass));
	struct settings_list old = node->settings;
	struct peer *peer;

	settings_inherit(&change->settings, &old, new_identity);
	node->settings = change->settings;
	change->settings = old;

	TAILQ_FOREACH (peer, &node->peers, link) {
		const struct settings *next =
			settings_find(&node->settings, wg_peer_key(peer->wireguard));

		if (!next || next->exchange != peer->exchange)
			handover_stop(peer, now);
	}
	if (new_identity) {
		rp_server_set_identity(node->rosenpass, change->identity);
		change->identity = NULL;
	}
	TAILQ_FOREACH (peer, &node->peers, link)
		peer_adopt(peer, settings_find(&node->settings, wg_peer_key(peer->wireguard)), now);
}

static void remove_peer(struct peer *peer, const struct instant *now)
{
	if (peer)
		handover_stop(peer, now);
	peer_free(peer);
}

static void commit_private_key(struct node *node, const struct dh_secret *secret,
			       const struct instant *now)
{
	struct peer *peer;

	wg_device_set_identity(node->wireguard, secret, now);
	if (node_public_key(node))
		remove_peer(peer_find(node, node_public_key(node)), now);
	TAILQ_FOREACH (peer, &node->peers, link)
		peer_wake(peer, now);
}

static void set_preshared_key(struct peer *peer, const struct sym_key *key,
			      const struct instant *now)
{
	struct exchange *exchange = peer->exchange;

	if (secret_equal(&peer->preshared_key, key, sizeof(*key)))
		return;
	peer->preshared_key = *key;
	if (exchange) { /* Hand-over rule 6. A classical peer's sessions go on. */
		handover_stop(peer, now);
		wg_peer_revoke_psk(peer->wireguard, CLASSICAL_KEY_ID);
		handover_start(peer, exchange, now);
	}
}

static void configure_peer(struct peer *peer, const struct request_peer *block,
			   const struct instant *now)
{
	if (block->has_preshared_key)
		set_preshared_key(peer, &block->preshared_key, now);
	if (block->forget_endpoint)
		peer_forget_endpoint(peer, now);
	if (endpoint_is_set(&block->endpoint)) {
		ways_configure(peer, block, now);
		peer->has_endpoint |= !block->call;
	}
	if (block->replace_prefixes)
		wg_peer_clear_prefixes(peer->wireguard);
	for (size_t i = 0; i < block->prefix_count; i++) {
		if (block->prefixes[i].remove)
			wg_peer_remove_prefix(peer->wireguard, &block->prefixes[i].prefix);
		else
			wg_peer_add_prefix(peer->wireguard, &block->prefixes[i].prefix);
	}
	if (block->has_keepalive)
		wg_peer_set_keepalive(peer->wireguard, block->keepalive_s, now);
	wg_peer_flush(peer->wireguard, now);
	peer->call_wanted |= block->call;
	if (peer->exchange || peer->call_wanted || peer->ways.tcp)
		peer_wake(peer, now);
}

static void commit_block(struct node *node, const struct request_peer *block, struct peer **spare,
			 const struct instant *now)
{
	const struct dh_public *ours = node_public_key(node);
	struct settings *settings = settings_find(&node->settings, &block->public_key);
	struct peer *peer = peer_find(node, &block->public_key);

	if (settings && settings->exchange && endpoint_is_set(&block->rosenpass_endpoint))
		settings->exchange->endpoint = block->rosenpass_endpoint;
	if (settings && endpoint_is_set(&block->tcp_endpoint))
		settings->tcp_endpoint = block->tcp_endpoint;
	if (block->remove) {
		remove_peer(peer, now);
		return;
	}
	if (!peer) {
		if (block->update_only ||
		    (ours && memcmp(ours, &block->public_key, sizeof(*ours)) == 0))
			return;
		peer = *spare;
		*spare = NULL;
		peer_attach(peer, node, now);
	}
	if (block->has_hybrid) {
		peer->needs_hybrid = block->needs_hybrid;
		peer_choose_handshake(peer, settings, now);
	}
	configure_peer(peer, block, now);
}

static void commit(struct node *node, struct change *change, const struct request *request,
		   const struct instant *now)
{
	while (request->replace_peers && !TAILQ_EMPTY(&node->peers))
		remove_peer(TAILQ_FIRST(&node->peers), now);
	/* Before anything that can start a handshake, which must not start as a classical one. */
	if (request->replace_settings) {
		node->has_rosenpass_port = request->has_rosenpass_port;
		commit_settings(node, change, now);
	}
	if (request->has_private_key)
		commit_private_key(node, &request->private_key, now);
	for (size_t i = 0; i < request->peer_count; i++)
		commit_block(node, &request->peers[i], &change->spares[i], now);
}

int node_apply(struct node *node, const struct request *request, const struct instant *now)
{
	struct change change = {0};
	int error = request->replace_settings ? prepare_settings(node, &change, request) : 0;

	if (!error)
		error = prepare_peers(node, &change, request);
	if (!error)
		commit(node, &change, request, now);
	change_fini(&change, request);
	if (request->replace_settings)
		public_keys_settle(&node->public_keys, !error);

	/* Reserving none frees what was not needed, and cannot fail. */
	int trimmed = wg_device_reserve_prefixes(node->wireguard, 0);

	return error ? error : trimmed;
}
