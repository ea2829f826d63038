/* The part of the simulator that stands in for the monitor: files, keys, starts and reloads.
 */
#include "tests/sim/sim.h"
#include "tests/support/test.h"

#include "base/bytes.h"
#include "crypto/blake2b.h"
#include "rosenpass/handshake/key.h"
#include "rosenpass/handshake/message.h"

#include <errno.h>
#include <stdlib.h>

#define GHOSTS_MAX 4096

struct key_pair {
	struct mceliece_public public;
	struct mceliece_secret secret;
	struct key_id id;
	struct rp_digests digests;
};

static struct key_pair *pairs[SIM_HOSTS_MAX];

/* A pair takes as long to make as ten rotations, so all worlds of a program share them. */
static struct key_pair *key_pair(size_t number)
{
	struct seeded seeded;

	if (!pairs[number]) {
		pairs[number] = sim_alloc(sizeof(struct key_pair));
		seeded_init(&seeded, number);
		mceliece_generate(&pairs[number]->public, &pairs[number]->secret, &seeded.rng);
		store_le64(pairs[number]->id.bytes, number);
	}
	return pairs[number];
}

typeof(blake2b_of) __real_blake2b_of, __wrap_blake2b_of;

/* Whole keys would take two thirds of a long run's time. Their starts tell them apart as well. */
void __wrap_blake2b_of(uint8_t out[BLAKE2B_HASH_LEN], const void *key, size_t key_len,
		       const void *in, size_t len)
{
	__real_blake2b_of(out, key, key_len, in,
			  len == sizeof(struct mceliece_public) ? 1024 : len);
}

typeof(rp_key_hash) __real_rp_key_hash, __wrap_rp_key_hash;

/* A node hashes its keys at each start, which would be most of the work of a run with many. So the
 * results are remembered here. The node still gets only those that it asks for. */
void __wrap_rp_key_hash(struct rp_digests *out, const struct rp_key *key, unsigned set,
			const struct rp_suite suites[RP_HASH_COUNT])
{
	for (size_t i = 0; i < SIM_HOSTS_MAX; i++) {
		if (!pairs[i] || key->bytes != &pairs[i]->public)
			continue;
		__real_rp_key_hash(out, &(struct rp_key){key->bytes, .digests = pairs[i]->digests},
				   set, suites);
		pairs[i]->digests = *out;
		out->set = key->digests.set | set;
		return;
	}
	__real_rp_key_hash(out, key, set, suites);
}

void sim_sign(const struct sim *sim, size_t host, enum rp_profile profile, uint8_t *bytes,
	      size_t len)
{
	const struct rp_digests *digests = &key_pair(sim->hosts[host].key_pair)->digests;
	const enum rp_hash hash = rp_profile_hash(profile);
	const size_t mac_at = len - RP_MAC_LEN - RP_COOKIE_LEN;
	struct sym_key mac;

	rp_keyed_hash(hash, &mac, &digests->of[hash][RP_DIGEST_MAC], bytes, mac_at);
	memcpy(bytes + mac_at, &mac, RP_MAC_LEN);
}

static void keep_bytes(const struct mceliece_public *bytes)
{
	(void)bytes;
}

void sim_pair(struct sim *sim, size_t a, size_t b)
{
	struct sim_section section = {.present = true, .endpoint = true, .rosenpass = true};

	sim->hosts[a].peers[b] = sim->hosts[b].peers[a] = section;
	sim->hosts[a].peers[b].key_pair = b;
	sim->hosts[b].peers[a].key_pair = a;
}

struct request_peer sim_block(struct sim *sim, size_t host, size_t peer,
			      struct request_prefix *prefix)
{
	const struct sim_section *section = &sim->hosts[host].peers[peer];
	struct request_peer block = {
		.public_key = sim->hosts[peer].public,
		.remove = !section->present,
		.has_preshared_key = true,
		.has_keepalive = true,
		.keepalive_s = section->keepalive_s,
		.replace_prefixes = true,
		.prefixes = prefix,
		.prefix_count = 1,
	};

	*prefix = (struct request_prefix){.prefix = {{AF_INET, {10, 0, 0, (uint8_t)peer}}, 32}};
	memset(&block.preshared_key, section->psk, sizeof(block.preshared_key));
	if (section->endpoint)
		block.endpoint = sim_endpoint(peer, SIM_PORT);
	return block;
}

static struct request_settings settings_of(const struct sim_section *section)
{
	return (struct request_settings){
		.hybrid = section->hybrid,
		.rosenpass = true,
		.key = key_pair(section->key_pair)->id,
		.profile = section->profile,
		.optional = section->optional,
		.key_out = true, /* The oracle wants every key. */
		.has_endpoint = section->rosenpass_endpoint,
		.label = section->label,
		.name = section->name,
		.fault = section->fault,
	};
}

static int offer(struct node *node, size_t number)
{
	return node_offer_key(node, &key_pair(number)->id, &key_pair(number)->public, keep_bytes);
}

/* The file of a host, as a request with its storage. */
struct file {
	struct request request;
	struct request_prefix prefixes[SIM_HOSTS_MAX];
	struct request_settings *settings;
};

static int add_section(struct file *file, struct sim *sim, size_t host, size_t peer)
{
	const struct sim_section *section = &sim->hosts[host].peers[peer];
	struct request_peer *block = &file->request.peers[peer];

	*block = sim_block(sim, host, peer, &file->prefixes[peer]);
	sim->had_hybrid_false |= section->hybrid == HYBRID_FALSE;
	if (!section->present || (!section->rosenpass && !section->hybrid))
		return 0;
	block->settings = &file->settings[peer];
	block->settings->hybrid = section->hybrid;
	if (!section->rosenpass)
		return 0;
	*block->settings = settings_of(section);
	if (section->rosenpass_endpoint && !section->unresolved)
		block->rosenpass_endpoint = sim_endpoint(peer, SIM_SECOND_PORT);
	return section->fault ? 0 : offer(sim->hosts[host].node, section->key_pair);
}

/* Nobody holds a ghost's secret, so any bytes do as its public key. The keys overlap in memory. */
static int add_ghost(struct file *file, const struct sim_host *host, size_t at)
{
	static uint8_t bytes[MCELIECE_PUBLIC_LEN + GHOSTS_MAX];
	struct request_peer *block = &file->request.peers[at];

	assert_true(at < GHOSTS_MAX);
	if (!bytes[0])
		memcpy(bytes, &key_pair(0)->public, MCELIECE_PUBLIC_LEN);
	block->endpoint = sim_outsider((uint32_t)at);
	block->call = host->ghosts_called;
	block->settings = &file->settings[at];
	block->settings->rosenpass = true;
	store_le64(block->public_key.bytes, at);
	store_le64(block->settings->key.bytes, SIM_HOSTS_MAX + at);
	return node_offer_key(host->node, &block->settings->key, (const void *)&bytes[at],
			      keep_bytes);
}

int sim_reload(struct sim *sim, size_t number)
{
	struct sim_host *host = &sim->hosts[number];
	const size_t count = sim->host_count + host->ghosts;
	struct file file = {
		.request.has_private_key = !host->keys_only,
		.request.private_key = host->secret,
		.request.peers = sim_alloc(count * sizeof(struct request_peer)),
		.request.peer_count = count,
		.request.replace_settings = true,
		.request.rosenpass_secret = &key_pair(host->key_pair)->secret,
		.request.rosenpass_public = key_pair(host->key_pair)->id,
		.request.has_rosenpass_port = host->second_port,
		.settings = sim_alloc(count * sizeof(struct request_settings)),
	};
	const struct instant now = sim_now(host);
	int error = offer(host->node, host->key_pair);

	for (size_t i = 0; i < count && !error; i++)
		error = i < sim->host_count ? add_section(&file, sim, number, i)
					    : add_ghost(&file, host, i);
	oracle_enter(host);
	if (!error)
		error = node_apply(host->node, &file.request, &now);
	free(file.request.peers);
	free(file.settings);
	return error;
}

void sim_set(struct sim *sim, size_t host, const struct request *request)
{
	const struct instant now = sim_now(&sim->hosts[host]);

	oracle_enter(&sim->hosts[host]);
	assert_int_equal(node_apply(sim->hosts[host].node, request, &now), 0);
}

void sim_set_link(struct sim *sim, size_t host, bool up)
{
	const struct instant now = sim_now(&sim->hosts[host]);

	oracle_enter(&sim->hosts[host]);
	node_set_link(sim->hosts[host].node, up, &now);
}

void sim_rekey(struct sim *sim, size_t host, size_t peer)
{
	const struct instant now = sim_now(&sim->hosts[host]);

	assert_int_equal(node_rekey(sim->hosts[host].node, &sim->hosts[peer].public, &now), 0);
}

void sim_stop(struct sim *sim, size_t number)
{
	struct sim_host *host = &sim->hosts[number];
	const struct instant now = sim_now(host);

	host->suspended = true; /* What the last job sends goes nowhere. */
	if (host->job)
		node_finish_job(host->node, host->job, &now);
	node_free(host->node);
	host->job = NULL;
	host->node = NULL;
	host->suspended = false;
	host->witness = (struct witness){0};
}

int sim_try_start(struct sim *sim, size_t number)
{
	struct sim_host *host = &sim->hosts[number];

	sim_stop(sim, number);
	host->node = node_new(&(struct node_setup){
		.wire = &host->wire,
		.rng = &sim->seeded.rng,
		.keys_only = host->keys_only,
		.on_event = sim_on_event,
		.context = host,
	});

	int error = host->node ? sim_reload(sim, number) : -ENOMEM;

	if (!error)
		sim_set_link(sim, number, true);
	return error;
}

void sim_start(struct sim *sim, size_t host)
{
	assert_int_equal(sim_try_start(sim, host), 0);
}

struct peer_status sim_status(struct sim *sim, size_t host, size_t peer)
{
	const struct instant now = sim_now(&sim->hosts[host]);
	struct peer_status status;

	assert_true(node_find_peer(sim->hosts[host].node, &sim->hosts[peer].public, &status, &now));
	return status;
}
