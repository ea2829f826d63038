#include "config/request/request.h"

#include "config/array.h"

#include <stdlib.h>
#include <string.h>

bool access_copy(struct access *out, const struct access *access)
{
	const size_t len = access->destination_count * sizeof(*access->destinations);

	*out = *access;
	out->destinations = len ? malloc(len) : NULL;
	if (out->destinations)
		memcpy(out->destinations, access->destinations, len);
	return out->destinations || !len;
}

void request_peer_fini(struct request_peer *block)
{
	if (block->settings) {
		free(block->settings->access.destinations);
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

static bool block_only_removes(const struct request_peer *block)
{
	if (block->remove)
		return true;
	for (size_t i = 0; i < block->prefix_count; i++)
		if (!block->prefixes[i].remove)
			return false;
	return (block->prefix_count || block->replace_prefixes) && !block->has_preshared_key &&
	       !block->has_keepalive && !block->has_hybrid && !endpoint_is_set(&block->endpoint);
}

bool request_only_removes(const struct request *request)
{
	for (size_t i = 0; i < request->peer_count; i++)
		if (!block_only_removes(&request->peers[i]))
			return false;
	return !request->has_private_key && !request->has_listen_port && !request->has_fwmark;
}
