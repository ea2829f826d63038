/* reader_finish(): from one peer for each section to what the file means as a whole. */
#include "base/net/prefix_map.h"
#include "config/file/index.h"
#include "config/file/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int refuse(struct reader *reader, unsigned line, const char *cause)
{
	reader->line = line;
	error_set(&reader->why, "%s", cause);
	return -EINVAL;
}

/* Gives @first what a @later section of the same key says, and leaves there what it displaces. A
 * section without Rosenpass keys cannot turn Rosenpass off. */
static void merge(struct config_peer *first, struct config_peer *later)
{
	if (later->name)
		SWAP(first->name, later->name);
	first->list_line = MAX(first->list_line, later->list_line);
	first->marked_classical |= later->marked_classical;
	if (later->names_preshared_key)
		first->preshared_key = later->preshared_key;
	if (later->names_keepalive)
		first->keepalive_s = later->keepalive_s;
	if (later->hybrid)
		first->hybrid = later->hybrid;
	first->is_disabled |= later->is_disabled;
	if (later->is_restricted)
		SWAP(first->destinations, later->destinations);
	first->is_restricted |= later->is_restricted;
	if (later->expires)
		first->expires = later->expires;
	if (later->invited_until)
		first->invited_until = later->invited_until;
	if (later->endpoint.host)
		SWAP(first->endpoint, later->endpoint);
	if (later->tcp_endpoint.host)
		SWAP(first->tcp_endpoint, later->tcp_endpoint);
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
static size_t *find_firsts(const struct config *config)
{
	CLEANUP(config_index_fini) struct config_index index;
	size_t *firsts = config_index_init(&index, config) == 0
				 ? calloc(config->peer_count + 1, sizeof(*firsts))
				 : NULL;
	const struct config_peer *first = NULL;

	for (size_t i = 0; firsts && i < index.count; i++) {
		const struct config_peer *peer = index.peers[i];

		if (peer->has_public_key &&
		    (!first || memcmp(&first->public_key, &peer->public_key, KEY_LEN) != 0))
			first = peer;
		firsts[peer - config->peers] =
			(size_t)((peer->has_public_key ? first : peer) - config->peers);
	}
	return firsts;
}

static int merge_peers(struct reader *reader)
{
	struct config *config = reader->config;
	size_t *places = find_firsts(config);
	size_t kept = 0;

	if (!places)
		return -ENOMEM;
	for (size_t i = 0; i < config->peer_count; i++) {
		struct config_peer *peer = &config->peers[i];

		if (places[i] != i) {
			places[i] = places[places[i]];
			merge(&config->peers[places[i]], peer);
			peer_keys_fini(peer);
		} else if ((places[i] = kept++) != i) {
			config->peers[places[i]] = *peer;
			secret_wipe(peer, sizeof(*peer));
		}
	}
	config->peer_count = kept;
	for (size_t i = 0; i < config->section_count; i++)
		if (config->sections[i].peer != CONFIG_INTERFACE)
			config->sections[i].peer = places[config->sections[i].peer];
	BUFFER_FOREACH (struct claim, claim, &reader->claims)
		claim->peer = places[claim->peer];
	free(places);
	return 0;
}

static void find_own_key(struct config *config)
{
	struct dh_public ours;

	if (!config->has_private_key)
		return;
	dh_derive_public(&ours, &config->private_key);
	for (size_t i = 0; i < config->peer_count; i++)
		config->peers[i].is_own = memcmp(&config->peers[i].public_key, &ours, KEY_LEN) == 0;
}

static int compare_places(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return (a->order > b->order) - (a->order < b->order);
}

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	const int order = ip_prefix_compare(&a->prefix, &b->prefix);

	return order ? order : compare_places(a, b);
}

static void note_loss(struct config *config, const struct claim *claim, unsigned later_line,
		      bool to_other_peer)
{
	struct config_loss *loss = &config->peers[claim->peer].loss;

	if (!loss->line || claim->line < loss->line)
		*loss = (struct config_loss){claim->prefix, claim->line, later_line, to_other_peer};
}

/* Plays the claims to one prefix, from @claim on, as a device would. Returns the first after them.
 */
static struct claim *settle_prefix(struct config *config, struct claim *claim,
				   const struct claim *end)
{
	const struct ip_prefix prefix = claim->prefix;
	struct claim *holder = NULL;

	for (; claim < end && ip_prefix_compare(&claim->prefix, &prefix) == 0; claim++) {
		const bool is_holders = holder && holder->peer == claim->peer;

		if (config->peers[claim->peer].is_own || (claim->withdraws && !is_holders))
			continue;
		if (holder && !is_holders)
			note_loss(config, holder, claim->line, true);
		holder = claim->withdraws ? NULL : claim;
	}
	if (holder && holder->line < config->peers[holder->peer].list_line)
		note_loss(config, holder, config->peers[holder->peer].list_line, false);
	else if (holder)
		holder->holds = true;
	return claim;
}

static int settle_prefixes(struct reader *reader)
{
	struct claim *claims = (void *)reader->claims.data;
	const size_t count = reader->claims.len / sizeof(*claims);
	int result = 0;

	if (count == 0)
		return 0;
	qsort(claims, count, sizeof(*claims), compare_claims);
	for (struct claim *claim = claims; claim < claims + count;)
		claim = settle_prefix(reader->config, claim, claims + count);
	qsort(claims, count, sizeof(*claims), compare_places);
	for (size_t i = 0; !result && i < count; i++) {
		struct config_peer *peer = &reader->config->peers[claims[i].peer];

		if (claims[i].holds)
			result = prefixes_add(&peer->allowed_ips, &claims[i].prefix);
		else
			peer->lost_prefixes = !peer->is_own;
	}
	return result;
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

static void give_endpoints_to_rosenpass(struct config *config)
{
	for (size_t i = 0; i < config->peer_count; i++) {
		struct config_peer *peer = &config->peers[i];

		if (!peer->rosenpass_endpoint.host)
			SWAP(peer->rosenpass_endpoint, peer->endpoint);
		free(peer->endpoint.host);
		peer->endpoint = (struct config_endpoint){0};
	}
}

/* The kernel routes an address's subnet to its link, so there is no other route for it to keep. */
static int check_excluded(struct reader *reader)
{
	const struct config *config = reader->config;
	CLEANUP(prefix_map_fini) struct prefix_map subnets = {0};

	for (size_t i = 0; config->excluded.count && i < config->addresses.count; i++)
		prefix_map_add(&subnets, &config->addresses.items[i], 0);
	prefix_map_sort(&subnets);
	for (size_t i = 0; i < config->excluded.count; i++) {
		if (prefix_map_match(&subnets, &config->excluded.items[i])) {
			reader->line = config->excluded_line;
			error_set(&reader->why,
				  "ExcludedIPs: %s lies within the subnet of an Address",
				  ip_prefix_format(&config->excluded.items[i]).text);
			return -EINVAL;
		}
	}
	return subnets.entries.failed ? -ENOMEM : 0;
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
			reader, config->rosenpass_port_line,
			"RosenpassListenPort needs RosenpassSecretKey and RosenpassPublicKey");
	if (config->rosenpass_port && config->rosenpass_port == config->listen_port)
		return refuse(reader, config->rosenpass_port_line,
			      "RosenpassListenPort equals ListenPort, which serves Rosenpass too; "
			      "leave it out");
	if (config->kill_switch && config->table != CONFIG_TABLE_AUTO)
		return refuse(reader, config->kill_switch_line,
			      "KillSwitch needs wgd's own routes; leave out Table");
	if (config->excluded.count && config->table != CONFIG_TABLE_AUTO)
		return refuse(reader, config->excluded_line,
			      "ExcludedIPs needs wgd's own routes; leave out Table");
	return check_excluded(reader);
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
	int result = merge_peers(reader);

	find_own_key(config);
	if (config->mode == CONFIG_KEYS_ONLY)
		give_endpoints_to_rosenpass(config);
	if (!result)
		result = settle_prefixes(reader);
	if (!result)
		result = drop_repeats(&config->addresses);
	if (!result)
		result = drop_repeats(&config->excluded);
	if (!result)
		result = check_interface(reader);
	for (size_t i = 0; !result && i < config->peer_count; i++) {
		prefixes_simplify(&config->peers[i].destinations);
		result = check_peer(reader, &config->peers[i]);
	}
	return result;
}
