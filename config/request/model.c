#include "config/request/model.h"

#include "crypto/init.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* All that a request may need, allocated before anything changes. */
struct spares {
	TAILQ_HEAD(, model_peer) peers;
	struct model_prefixes prefixes;
};

void model_init(struct model *model)
{
	*model = (struct model){0};
	TAILQ_INIT(&model->peers);
	rng_fill(crypto_rng(), &model->hash_key, sizeof(model->hash_key));
}

static uint64_t hash_of_key(const struct model *model, const struct dh_public *key)
{
	return short_hash(&model->hash_key, key, sizeof(*key));
}

static uint64_t hash_of_prefix(const struct model *model, const struct ip_prefix *prefix)
{
	return short_hash(&model->hash_key, &prefix->addr, sizeof(prefix->addr)) + prefix->len;
}

struct model_peer *model_find(const struct model *model, const struct dh_public *key)
{
	struct table_entry *e = table_first(&model->by_key, hash_of_key(model, key));

	for (; e; e = table_next(e)) {
		struct model_peer *peer = CONTAINER_OF(e, struct model_peer, entry);

		if (memcmp(&peer->public_key, key, sizeof(*key)) == 0)
			return peer;
	}
	return NULL;
}

struct model_prefix *model_find_prefix(const struct model *model, const struct ip_prefix *prefix)
{
	struct table_entry *e = table_first(&model->by_prefix, hash_of_prefix(model, prefix));

	for (; e; e = table_next(e)) {
		struct model_prefix *held = CONTAINER_OF(e, struct model_prefix, entry);

		if (ip_prefix_compare(&held->prefix, prefix) == 0)
			return held;
	}
	return NULL;
}

static void remove_prefix(struct model *model, struct model_prefix *held)
{
	TAILQ_REMOVE(&held->holder->prefixes, held, link);
	table_remove(&model->by_prefix, &held->entry);
	free(held);
}

static void remove_prefixes(struct model *model, struct model_peer *peer)
{
	for (struct model_prefix *held = TAILQ_FIRST(&peer->prefixes), *next; held; held = next) {
		next = TAILQ_NEXT(held, link);
		remove_prefix(model, held);
	}
}

static void remove_peer(struct model *model, struct model_peer *peer)
{
	if (!peer)
		return;
	remove_prefixes(model, peer);
	TAILQ_REMOVE(&model->peers, peer, link);
	table_remove(&model->by_key, &peer->entry);
	secret_free(peer, sizeof(*peer));
}

static void remove_peers(struct model *model)
{
	for (struct model_peer *peer = TAILQ_FIRST(&model->peers), *next; peer; peer = next) {
		next = TAILQ_NEXT(peer, link);
		remove_peer(model, peer);
	}
}

void model_clear(struct model *model)
{
	remove_peers(model);
	table_fini(&model->by_key);
	table_fini(&model->by_prefix);
	model_init(model);
}

static bool get_spares(struct spares *spares, const struct request_peer *block)
{
	struct model_peer *peer = calloc(1, sizeof(*peer));

	if (!peer)
		return false;
	TAILQ_INSERT_TAIL(&spares->peers, peer, link);
	for (size_t i = 0; i < block->prefix_count; i++) {
		struct model_prefix *held = malloc(sizeof(*held));

		if (!held)
			return false;
		TAILQ_INSERT_TAIL(&spares->prefixes, held, link);
	}
	return true;
}

static void spares_fini(struct spares *spares)
{
	for (struct model_peer *peer = TAILQ_FIRST(&spares->peers), *next; peer; peer = next) {
		next = TAILQ_NEXT(peer, link);
		free(peer);
	}
	for (struct model_prefix *held = TAILQ_FIRST(&spares->prefixes), *next; held; held = next) {
		next = TAILQ_NEXT(held, link);
		free(held);
	}
}

static struct model_peer *add_peer(struct model *model, struct spares *spares,
				   const struct dh_public *key)
{
	struct model_peer *peer = TAILQ_FIRST(&spares->peers);

	TAILQ_REMOVE(&spares->peers, peer, link);
	peer->public_key = *key;
	TAILQ_INIT(&peer->prefixes);
	TAILQ_INSERT_TAIL(&model->peers, peer, link);
	table_insert(&model->by_key, &peer->entry, hash_of_key(model, key));
	return peer;
}

/* Adding a prefix takes it from any other peer. Removing one takes it only from this peer. */
static void apply_prefix(struct model *model, struct spares *spares, struct model_peer *peer,
			 const struct request_prefix *change)
{
	struct model_prefix *held = model_find_prefix(model, &change->prefix);

	if (held && (!change->remove || held->holder == peer))
		remove_prefix(model, held);
	if (change->remove)
		return;
	held = TAILQ_FIRST(&spares->prefixes);
	TAILQ_REMOVE(&spares->prefixes, held, link);
	*held = (struct model_prefix){.holder = peer, .prefix = change->prefix};
	TAILQ_INSERT_TAIL(&peer->prefixes, held, link);
	table_insert(&model->by_prefix, &held->entry, hash_of_prefix(model, &held->prefix));
}

static void apply_endpoint(struct model_peer *peer, const struct request_peer *block)
{
	if (block->call && endpoint_is_set(&block->endpoint)) {
		peer->heard = block->endpoint;
	} else if (block->forget_endpoint || endpoint_is_set(&block->endpoint)) {
		peer->endpoint = block->endpoint;
		peer->heard = (struct endpoint){0};
	}
}

static bool is_own(const struct model *model, const struct dh_public *key)
{
	return memcmp(key, &model->public_key, sizeof(*key)) == 0 &&
	       !secret_is_zero(&model->private_key, KEY_LEN);
}

static void apply_block(struct model *model, struct spares *spares,
			const struct request_peer *block)
{
	struct model_peer *peer = model_find(model, &block->public_key);

	if (block->remove) {
		remove_peer(model, peer);
		return;
	}
	if (!peer && (block->update_only || is_own(model, &block->public_key)))
		return;
	if (!peer)
		peer = add_peer(model, spares, &block->public_key);
	if (block->has_preshared_key)
		peer->preshared_key = block->preshared_key;
	if (block->has_keepalive)
		peer->keepalive_s = block->keepalive_s;
	if (block->has_hybrid)
		peer->needs_hybrid = block->needs_hybrid;
	apply_endpoint(peer, block);
	if (block->replace_prefixes)
		remove_prefixes(model, peer);
	for (size_t i = 0; i < block->prefix_count; i++)
		apply_prefix(model, spares, peer, &block->prefixes[i]);
}

/* A device has no peer with its own key. */
static void set_private_key(struct model *model, const struct dh_secret *key)
{
	model->private_key = *key;
	model->public_key = (struct dh_public){0};
	if (secret_is_zero(key, KEY_LEN))
		return;
	dh_derive_public(&model->public_key, key);
	remove_peer(model, model_find(model, &model->public_key));
}

int model_apply(struct model *model, const struct request *request)
{
	struct spares spares;

	TAILQ_INIT(&spares.peers);
	TAILQ_INIT(&spares.prefixes);
	for (size_t i = 0; i < request->peer_count; i++) {
		if (!request->peers[i].remove && !get_spares(&spares, &request->peers[i])) {
			spares_fini(&spares);
			return -ENOMEM;
		}
	}

	if (request->has_private_key)
		set_private_key(model, &request->private_key);
	if (request->has_listen_port)
		model->listen_port = request->listen_port;
	if (request->has_fwmark)
		model->fwmark = request->fwmark;
	if (request->replace_peers)
		remove_peers(model);
	for (size_t i = 0; i < request->peer_count; i++)
		apply_block(model, &spares, &request->peers[i]);
	spares_fini(&spares);
	return 0;
}

int model_to_request(struct request *out, const struct model *model)
{
	const struct model_peer *peer;
	const struct model_prefix *held;

	*out = (struct request){
		.has_private_key = true,
		.has_listen_port = model->listen_port != 0,
		.listen_port = model->listen_port,
		.has_fwmark = true,
		.fwmark = model->fwmark,
	};
	out->private_key = model->private_key;
	TAILQ_FOREACH (peer, &model->peers, link) {
		struct request_peer *block = request_add_peer(out, &peer->public_key);

		if (!block)
			return -ENOMEM;
		block->has_preshared_key = block->has_keepalive = true;
		block->preshared_key = peer->preshared_key;
		block->keepalive_s = peer->keepalive_s;
		block->has_hybrid = block->needs_hybrid = peer->needs_hybrid;
		block->endpoint = peer->endpoint;
		TAILQ_FOREACH (held, &peer->prefixes, link)
			if (!request_add_prefix(block, &held->prefix, false))
				return -ENOMEM;
	}
	return 0;
}

int model_add_calls(struct request *out, const struct model *model)
{
	const struct model_peer *peer;

	TAILQ_FOREACH (peer, &model->peers, link) {
		if (!endpoint_is_set(&peer->heard))
			continue;

		struct request_peer *block = request_add_peer(out, &peer->public_key);

		if (!block)
			return -ENOMEM;
		block->update_only = block->call = true;
		block->endpoint = peer->heard;
	}
	return 0;
}
