/* The part of the simulator that stands in for the host process: files, keys, starts and reloads.
 */
#include "tests/sim/sim.h"
#include "tests/support/test.h"

#include "base/bytes.h"

#include <stdlib.h>

struct key_pair {
	struct mceliece_public public;
	struct mceliece_secret secret;
	struct key_id id;
};

/* A pair takes as long to make as ten rotations, so all worlds of a program share them. */
static struct key_pair *key_pair(size_t number)
{
	static struct key_pair *pairs[SIM_HOSTS_MAX];
	struct seeded seeded;

	if (!pairs[number]) {
		pairs[number] = calloc(1, sizeof(struct key_pair));
		assert_non_null(pairs[number]);
		seeded_init(&seeded, number);
		mceliece_generate(&pairs[number]->public, &pairs[number]->secret, &seeded.rng);
		store_le64(pairs[number]->id.bytes, number);
	}
	return pairs[number];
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
		.rosenpass = true,
		.key = key_pair(section->key_pair)->id,
		.profile = section->profile,
		.optional = section->optional,
		.key_out = true, /* The oracle wants every key. */
		.has_endpoint = section->rosenpass_endpoint,
		.label = section->label,
	};
}

static int offer(struct node *node, size_t number)
{
	return node_offer_key(node, &key_pair(number)->id, &key_pair(number)->public, keep_bytes);
}

int sim_reload(struct sim *sim, size_t number)
{
	struct sim_host *host = &sim->hosts[number];
	struct request_peer blocks[SIM_HOSTS_MAX];
	struct request_prefix prefixes[SIM_HOSTS_MAX];
	struct request_settings settings[SIM_HOSTS_MAX];
	const struct request request = {
		.has_private_key = !host->keys_only,
		.private_key = host->secret,
		.peers = blocks,
		.peer_count = sim->host_count,
		.replace_settings = true,
		.rosenpass_secret = &key_pair(host->key_pair)->secret,
		.rosenpass_public = key_pair(host->key_pair)->id,
		.has_rosenpass_port = host->second_port,
	};
	const struct instant now = sim_now(host);
	int error = offer(host->node, host->key_pair);

	for (size_t i = 0; i < sim->host_count; i++) {
		const struct sim_section *section = &host->peers[i];

		blocks[i] = sim_block(sim, number, i, &prefixes[i]);
		if (!section->present || !section->rosenpass)
			continue;
		settings[i] = settings_of(section);
		blocks[i].settings = &settings[i];
		if (section->rosenpass_endpoint)
			blocks[i].rosenpass_endpoint = sim_endpoint(i, SIM_SECOND_PORT);
		error = error ? error : offer(host->node, section->key_pair);
	}
	oracle_enter(host);
	return error ? error : node_apply(host->node, &request, &now);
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

void sim_start(struct sim *sim, size_t number)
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
	assert_non_null(host->node);
	assert_int_equal(sim_reload(sim, number), 0);
	sim_set_link(sim, number, true);
}

struct peer_status sim_status(struct sim *sim, size_t host, size_t peer)
{
	const struct instant now = sim_now(&sim->hosts[host]);
	struct peer_status status;

	assert_true(node_find_peer(sim->hosts[host].node, &sim->hosts[peer].public, &status, &now));
	return status;
}
