/* request_compact(): sorts the blocks by key to learn each one's fate, and the prefixes by value to
 * learn who holds each in the end. The model is touched only when nothing more can fail. */
#include "config/request/model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define NOBODY SIZE_MAX

/* A peer is named by the index of the block that created it, so one that is removed and added
 * again is two peers. */
struct fate {
	size_t peer; /* That this block applies to, or NOBODY. */
	size_t heir; /* The block that ends up with this one's host-only fields. */

	/* Of a block that created a peer: */
	bool survives;
	size_t first_claim; /* Earlier ones were wiped by replace_allowed_ips. */

	size_t slot; /* Of an heir: its place in the result, or NOBODY. */
};

/* One allowed_ip line. */
struct claim {
	const struct request_prefix *entry;
	size_t peer;
	size_t order;
};

struct compaction {
	struct request *model;
	struct fate *fates;
	struct claim *claims;
	size_t claim_count;
	struct request result; /* Only its blocks. */
};

/* Follows the @count blocks of one key. A device makes no peer of its @own key. */
static void follow_key(struct compaction *c, const size_t *blocks, size_t count, bool own)
{
	size_t peer = NOBODY;

	for (size_t i = 0; i < count; i++) {
		const struct request_peer *block = &c->model->peers[blocks[i]];

		if (block->remove)
			peer = NOBODY;
		else if (peer == NOBODY && !block->update_only && !own)
			peer = blocks[i];
		c->fates[blocks[i]] = (struct fate){.peer = peer, .slot = NOBODY};
	}
	if (peer != NOBODY)
		c->fates[peer].survives = true;
	for (size_t i = 0; i < count; i++)
		c->fates[blocks[i]].heir = peer != NOBODY ? peer : blocks[0];
}

static bool same_key(const struct dh_public *a, const struct dh_public *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

static bool find_fates(struct compaction *c)
{
	const struct request *model = c->model;
	const bool has_own =
		model->has_private_key && !secret_is_zero(&model->private_key, KEY_LEN);
	size_t *order = request_order_by_key(model);
	struct dh_public own = {0};

	if (!order)
		return false;
	if (has_own)
		dh_derive_public(&own, &model->private_key);
	for (size_t start = 0, end = 0; start < model->peer_count; start = end) {
		const struct dh_public *key = &model->peers[order[start]].public_key;

		while (end < model->peer_count &&
		       same_key(key, &model->peers[order[end]].public_key))
			end++;
		follow_key(c, &order[start], end - start, has_own && same_key(key, &own));
	}
	free(order);
	return true;
}

static bool gather_claims(struct compaction *c)
{
	size_t total = 0;

	for (size_t i = 0; i < c->model->peer_count; i++)
		total += c->model->peers[i].prefix_count;
	c->claims = calloc(total + 1, sizeof(*c->claims));
	if (!c->claims)
		return false;

	for (size_t i = 0; i < c->model->peer_count; i++) {
		const struct request_peer *block = &c->model->peers[i];
		const size_t peer = c->fates[i].peer;

		if (peer == NOBODY)
			continue;
		if (block->replace_prefixes)
			c->fates[peer].first_claim = c->claim_count;
		for (size_t j = 0; j < block->prefix_count; j++, c->claim_count++)
			c->claims[c->claim_count] =
				(struct claim){&block->prefixes[j], peer, c->claim_count};
	}
	return true;
}

static int by_order(const void *a, const void *b)
{
	const struct claim *x = a, *y = b;

	return (x->order > y->order) - (x->order < y->order);
}

static int by_prefix(const void *a, const void *b)
{
	const struct claim *x = a, *y = b;

	return ip_prefix_compare(&x->entry->prefix, &y->entry->prefix);
}

static int by_prefix_then_order(const void *a, const void *b)
{
	int order = by_prefix(a, b);

	return order ? order : by_order(a, b);
}

/* Keeps the claims that hold in the end, oldest first. */
static void settle_claims(struct compaction *c)
{
	const struct claim *holder = NULL;
	size_t kept = 0;

	qsort(c->claims, c->claim_count, sizeof(*c->claims), by_prefix_then_order);
	for (size_t i = 0; i < c->claim_count; i++) {
		const struct claim *claim = &c->claims[i];

		if (!claim->entry->remove)
			holder = claim;
		else if (holder && holder->peer == claim->peer)
			holder = NULL;
		if (i + 1 < c->claim_count && by_prefix(claim, claim + 1) == 0)
			continue;
		if (holder && c->fates[holder->peer].survives &&
		    holder->order >= c->fates[holder->peer].first_claim)
			c->claims[kept++] = *holder;
		holder = NULL;
	}
	c->claim_count = kept;
	qsort(c->claims, kept, sizeof(*c->claims), by_order);
}

static bool add_block(struct compaction *c, size_t heir)
{
	const bool live = c->fates[heir].survives;
	struct request_peer *block =
		request_add_peer(&c->result, &c->model->peers[heir].public_key);

	if (!block)
		return false;
	block->has_preshared_key = block->has_keepalive = block->replace_prefixes = live;
	block->update_only = !live;
	c->fates[heir].slot = c->result.peer_count - 1;
	return true;
}

static bool build_result(struct compaction *c)
{
	for (size_t i = 0; i < c->model->peer_count; i++)
		if (c->fates[i].survives && !add_block(c, i))
			return false;
	for (size_t i = 0; i < c->model->peer_count; i++) {
		const size_t heir = c->fates[i].heir;

		if (c->model->peers[i].settings && c->fates[heir].slot == NOBODY &&
		    !add_block(c, heir))
			return false;
	}
	for (size_t i = 0; i < c->claim_count; i++) {
		const struct claim *claim = &c->claims[i];

		if (!request_add_prefix(&c->result.peers[c->fates[claim->peer].slot],
					&claim->entry->prefix, false))
			return false;
	}
	return true;
}

static void pass_on(struct request_peer *heir, struct request_peer *block, bool applies)
{
	if (applies && block->has_preshared_key)
		heir->preshared_key = block->preshared_key;
	if (applies && block->has_keepalive)
		heir->keepalive_s = block->keepalive_s;
	if (applies && endpoint_is_set(&block->endpoint))
		heir->endpoint = block->endpoint;
	if (endpoint_is_set(&block->rosenpass_endpoint))
		heir->rosenpass_endpoint = block->rosenpass_endpoint;
	if (block->settings) {
		struct request_settings *outdated = heir->settings;

		heir->settings = block->settings;
		block->settings = outdated;
	}
}

static void commit(struct compaction *c)
{
	struct request *model = c->model;

	for (size_t i = 0; i < model->peer_count; i++) {
		const struct fate *fate = &c->fates[i];
		const size_t slot = c->fates[fate->heir].slot;

		if (slot != NOBODY)
			pass_on(&c->result.peers[slot], &model->peers[i],
				fate->peer == fate->heir && c->fates[fate->heir].survives);
		request_peer_fini(&model->peers[i]);
	}
	free(model->peers);
	model->peers = c->result.peers;
	model->peer_count = c->result.peer_count;
	model->peer_capacity = c->result.peer_capacity;
	model->replace_peers = false;
	c->result = (struct request){0};

	for (size_t i = 0; i < model->peer_count; i++)
		if (!model->peers[i].settings || !model->peers[i].settings->has_endpoint)
			model->peers[i].rosenpass_endpoint = (struct endpoint){0};
}

int request_compact(struct request *model)
{
	struct compaction c = {.model = model,
			       .fates = calloc(model->peer_count + 1, sizeof(struct fate))};
	bool ready = c.fates && find_fates(&c) && gather_claims(&c);

	if (ready) {
		settle_claims(&c);
		ready = build_result(&c);
	}
	if (ready)
		commit(&c);
	request_fini(&c.result);
	free(c.claims);
	free(c.fates);
	return ready ? 0 : -ENOMEM;
}
