#include "config/request/request.h"

#include "config/array.h"

#include <stdlib.h>
#include <string.h>

void request_peer_fini(struct request_peer *block)
{
	if (block->settings) {
		free(block->settings->name);
		free(block->settings->label);
		free(block->settings->fault);
	}
	free(block->settings);
	free(block->prefixes);
	secret_wipe(block, sizeof(*block));
}

void request_fini(struct request *request)
{
	for (size_t i = 0; i < request->peer_count; i++)
		request_peer_fini(&request->peers[i]);
	free(request->peers);
	secret_free(request->rosenpass_secret, sizeof(*request->rosenpass_secret));
	secret_wipe(request, sizeof(*request));
}

struct request_peer *request_add_peer(struct request *request, const struct dh_public *key)
{
	struct request_peer *peers = array_grow(request->peers, &request->peer_capacity,
						request->peer_count, 1, sizeof(*peers));

	if (!peers)
		return NULL;
	request->peers = peers;
	peers[request->peer_count].public_key = *key;
	return &peers[request->peer_count++];
}

bool request_add_prefix(struct request_peer *block, const struct ip_prefix *prefix, bool remove)
{
	struct request_prefix *prefixes = array_grow(block->prefixes, &block->prefix_capacity,
						     block->prefix_count, 1, sizeof(*prefixes));

	if (!prefixes)
		return false;
	block->prefixes = prefixes;
	prefixes[block->prefix_count++] =
		(struct request_prefix){ip_prefix_network(prefix), remove};
	return true;
}

static int compare_blocks(const void *a, const void *b, void *context)
{
	const struct request_peer *blocks = context;
	const size_t i = *(const size_t *)a, j = *(const size_t *)b;
	int order = memcmp(&blocks[i].public_key, &blocks[j].public_key, sizeof(struct dh_public));

	return order ? order : (i > j) - (i < j);
}

size_t *request_order_by_key(const struct request *request)
{
	size_t *order = calloc(request->peer_count + 1, sizeof(*order));

	if (!order)
		return NULL;
	for (size_t i = 0; i < request->peer_count; i++)
		order[i] = i;
	qsort_r(order, request->peer_count, sizeof(*order), compare_blocks, request->peers);
	return order;
}
