/* reader_finish(): from one peer for each section to what the file means as a whole. */
#include "config/file/reader.h"
#include "config/request/model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SWAP(a, b)                        \
	do {                              \
		__typeof__(a) held = (a); \
		(a) = (b);                \
		(b) = held;               \
	} while (0)

static int refuse(struct reader *reader, unsigned line, const char *cause)
{
	reader->line = line;
	error_set(&reader->why, "%s", cause);
	return -EINVAL;
}

/* Gives @first what a @later section of the same key says, and leaves there what it displaces. A
 * section without Rosenpass keys cannot turn Rosenpass off. */
static void merge(struct config_peer *first, struct config_peer *later,
		  const struct request_peer *named)
{
	if (later->name)
		SWAP(first->name, later->name);
	first->marked_classical |= later->marked_classical;
	if (named->has_preshared_key)
		first->preshared_key = later->preshared_key;
	if (named->has_keepalive)
		first->keepalive_s = later->keepalive_s;
	if (later->endpoint.host)
		SWAP(first->endpoint, later->endpoint);
	if (!later->rosenpass_key.file.text)
		return;
	SWAP(first->rosenpass_key, later->rosenpass_key);
	SWAP(first->rosenpass_endpoint, later->rosenpass_endpoint);
	SWAP(first->key_out, later->key_out);
	SWAP(first->label, later->label);
	first->profile = later->profile;
	first->optional = later->optional;
}

/* For each section, the first that has the same key. To be freed; NULL without memory. */
static size_t *find_firsts(const struct reader *reader)
{
	const struct config_peer *peers = reader->config->peers;
	size_t *order = request_order_by_key(&reader->blocks);
	size_t *firsts = order ? calloc(reader->config->peer_count + 1, sizeof(*firsts)) : NULL;
	size_t first = SIZE_MAX;

	for (size_t i = 0; firsts && i < reader->config->peer_count; i++) {
		const size_t at = order[i];

		if (peers[at].has_public_key &&
		    (first == SIZE_MAX ||
		     memcmp(&peers[first].public_key, &peers[at].public_key, KEY_LEN) != 0))
			first = at;
		firsts[at] = peers[at].has_public_key ? first : at;
	}
	free(order);
	return firsts;
}

/* Counts in @listed how many prefixes the file gives each peer that remains. */
static int merge_peers(struct reader *reader, size_t *listed)
{
	struct config *config = reader->config;
	size_t *places = find_firsts(reader);
	size_t kept = 0;

	if (!places)
		return -ENOMEM;
	for (size_t i = 0; i < config->peer_count; i++) {
		struct config_peer *peer = &config->peers[i];

		if (places[i] != i) {
			places[i] = places[places[i]];
			merge(&config->peers[places[i]], peer, &reader->blocks.peers[i]);
			config_peer_fini(peer);
		} else if ((places[i] = kept++) != i) {
			config->peers[places[i]] = *peer;
			secret_wipe(peer, sizeof(*peer));
		}
		listed[places[i]] += reader->blocks.peers[i].prefix_count;
	}
	config->peer_count = kept;
	for (size_t i = 0; i < config->section_count; i++)
		if (config->sections[i].peer != CONFIG_INTERFACE)
			config->sections[i].peer = places[config->sections[i].peer];
	free(places);
	return 0;
}

/* A peer gets what a device would give it. Compact blocks are in the order of the merged peers. */
static int settle_prefixes(struct reader *reader, const size_t *listed)
{
	if (request_compact(&reader->blocks))
		return -ENOMEM;
	for (size_t i = 0; i < reader->config->peer_count; i++) {
		const struct request_peer *block = &reader->blocks.peers[i];
		struct config_peer *peer = &reader->config->peers[i];

		peer->lost_prefixes = block->prefix_count != listed[i];
		for (size_t j = 0; j < block->prefix_count; j++)
			if (prefixes_add(&peer->allowed_ips, &block->prefixes[j].prefix))
				return -ENOMEM;
	}
	return 0;
}

/* Keeps the first of each address, in the file's order: the first is the link's primary one. */
static int drop_repeats(struct config_prefixes *addresses)
{
	bool *taken = calloc(addresses->count + 1, sizeof(*taken));
	struct config_prefixes sorted;
	size_t kept = 0;

	if (!taken || prefixes_sorted(&sorted, addresses)) {
		free(taken);
		return -ENOMEM;
	}
	for (size_t i = 0; i < addresses->count; i++) {
		/* The same search always ends at the same one of several equals. */
		const size_t at =
			(size_t)(prefixes_find(&sorted, &addresses->items[i]) - sorted.items);

		if (!taken[at])
			addresses->items[kept++] = addresses->items[i];
		taken[at] = true;
	}
	addresses->count = kept;
	free(sorted.items);
	free(taken);
	return 0;
}

static void leave_out_tunnel(struct config *config)
{
	config->has_private_key = false;
	secret_wipe(&config->private_key, sizeof(config->private_key));
	config->listen_port = 0;
	config->addresses.count = 0;
	config_texts_fini(&config->dns_servers);
	config_texts_fini(&config->dns_search);
	config->mtu = 0;
	config->table = CONFIG_TABLE_AUTO;
	config->table_id = 0;
	free(config->table_name);
	config->table_name = NULL;

	for (size_t i = 0; i < config->peer_count; i++) {
		struct config_peer *peer = &config->peers[i];

		if (!peer->rosenpass_endpoint.host)
			SWAP(peer->rosenpass_endpoint, peer->endpoint);
		free(peer->endpoint.host);
		peer->endpoint = (struct config_endpoint){0};
		peer->keepalive_s = 0;
		peer->optional = false;
	}
}

static int check_interface(struct reader *reader)
{
	const struct config *config = reader->config;
	const struct config_path *secret = &config->rosenpass_secret_file;
	const struct config_path *public = &config->rosenpass_key.file;

	/* Most likely it is being written, and a reload would remove every peer. */
	if (config->section_count == 0)
		return refuse(reader, 1, "the file is empty: it has no [Interface] and no [Peer]");
	if (secret->text && !public->text)
		return refuse(reader, secret->line,
			      "RosenpassSecretKey needs RosenpassPublicKey beside it");
	if (public->text && !secret->text)
		return refuse(reader, public->line,
			      "RosenpassPublicKey under [Interface] needs RosenpassSecretKey");
	if (config->mode == CONFIG_KEYS_ONLY && !secret->text)
		return refuse(reader, config->sections[0].first_line,
			      "--keys-only needs RosenpassSecretKey and RosenpassPublicKey");
	if (config->rosenpass_port && !secret->text)
		return refuse(
			reader, reader->rosenpass_port_line,
			"RosenpassListenPort needs RosenpassSecretKey and RosenpassPublicKey");
	if (config->rosenpass_port && config->rosenpass_port == config->listen_port)
		return refuse(reader, reader->rosenpass_port_line,
			      "RosenpassListenPort equals ListenPort, which serves Rosenpass too; "
			      "leave it out");
	return 0;
}

static int check_peer(struct reader *reader, const struct config_peer *peer)
{
	const struct config *config = reader->config;

	if (peer->rosenpass_key.file.text && !config->rosenpass_secret_file.text)
		return refuse(reader, peer->rosenpass_key.file.line,
			      "RosenpassPublicKey: [Interface] has no RosenpassSecretKey and "
			      "RosenpassPublicKey; `wgctl upgrade` adds them");
	if (config->rosenpass_device[0] && !peer->has_public_key)
		return refuse(reader, peer->line,
			      "[Peer] has no PublicKey, by which RosenpassDevice would know it");
	return 0;
}

int reader_finish(struct reader *reader)
{
	struct config *config = reader->config;
	size_t *listed = calloc(config->peer_count + 1, sizeof(*listed));
	int result = listed ? merge_peers(reader, listed) : -ENOMEM;

	if (!result && config->mode == CONFIG_TUNNEL)
		result = settle_prefixes(reader, listed);
	free(listed);
	if (config->mode == CONFIG_KEYS_ONLY)
		leave_out_tunnel(config);
	if (!result)
		result = drop_repeats(&config->addresses);
	if (!result)
		result = check_interface(reader);
	for (size_t i = 0; !result && i < config->peer_count; i++)
		result = check_peer(reader, &config->peers[i]);
	return result;
}
