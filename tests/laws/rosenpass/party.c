#include "tests/laws/rosenpass/party.h"

#include "base/bytes.h"
#include "rosenpass/handshake/key.h"
#include "tests/support/seeded.h"

#include <assert.h>
#include <stdlib.h>

static void keep_bytes(const struct mceliece_public *bytes)
{
	(void)bytes;
}

void key_pair_adopt(struct key_pair *pair)
{
	pair->key = rp_key_new(&pair->public, keep_bytes);
	assert(pair->key);
}

struct key_pair *key_pair(size_t number)
{
	static struct key_pair pairs[3];
	struct seeded seeded;

	assert(number < ARRAY_LEN(pairs));
	if (!pairs[number].key) {
		seeded_init(&seeded, number);
		mceliece_generate(&pairs[number].public, &pairs[number].secret, &seeded.rng);
		key_pair_adopt(&pairs[number]);
	}
	return &pairs[number];
}

struct path party_path(uint32_t number)
{
	struct path path = {.remote = {.addr.family = AF_INET, .port = 9999}};

	store_be32(path.remote.addr.bytes, 0x0a000000 + number);
	return path;
}

static void keep_datagram(struct wire *wire, struct burst *bursts, size_t count)
{
	struct party *party = CONTAINER_OF(wire, struct party, wire);
	const struct packet *packet = bursts->packets;

	assert(count == 1 && bursts->count == 1 && packet->len <= RP_FRAME_MAX_LEN);
	party->sent++;
	party->last = (struct rp_frame){.len = packet->len};
	memcpy(party->last.bytes, packet->data, packet->len);
	party->last_to = bursts->path->remote;
	bursts->sent_len = packet->len;
}

static void keep_event(void *owner, const struct rp_event *event, const struct instant *now)
{
	struct party *party = owner;

	(void)now;
	party->events[event->kind]++;
	if (event->kind == RP_EVENT_KEY)
		party->key = *event->key;
}

void party_init(struct party *party, const struct party_setup *setup)
{
	const struct rp_peer_setup peer = {setup->theirs->key, setup->profile,
					   setup->label ? setup->label : ""};
	struct rp_identity *identity = rp_identity_new(setup->ours->key, &setup->ours->secret);

	*party = (struct party){.setup = *setup, .wire.send = keep_datagram};
	party->server = rp_server_new(&party->wire, setup->rng, keep_event);
	party->peer = rp_peer_new(&peer, party);
	assert(identity && party->server && party->peer);
	rp_server_set_identity(party->server, identity);
	rp_peer_attach(party->peer, party->server, &setup->psk);
	rp_peer_set_path(party->peer, &setup->path);
	party_work(party);
	party->jobs = 0;
}

void party_fini(struct party *party)
{
	rp_peer_free(party->peer);
	rp_server_free(party->server);
}

void party_work(struct party *party)
{
	for (struct rp_job *job; (job = rp_job_take(party->server, &party->now)); party->jobs++) {
		rp_job_run(job, party->setup.rng);
		party->now.ns += party->job_ns;
		rp_job_finish(party->server, job, &party->now);
	}
}

void party_wait(struct party *party, uint64_t until_ns)
{
	for (uint64_t due_ns; (due_ns = rp_server_deadline_ns(party->server)) <= until_ns;) {
		party->now.ns = MAX(party->now.ns, due_ns);
		rp_server_tick(party->server, &party->now);
		party_work(party);
	}
	party->now.ns = MAX(party->now.ns, until_ns);
}

struct rp_frame party_greet(struct party *party)
{
	size_t sent = party->sent;

	rp_peer_begin(party->peer, RP_PERSIST, &party->now);
	party_work(party);
	assert(party->sent == sent + 1);
	return party->last;
}

static enum rp_verdict hand_over(struct party *party, const struct rp_frame *frame,
				 const struct path *from, bool work)
{
	uint64_t before[RP_VERDICT_COUNT];
	uint8_t *bytes = frame->len ? malloc(frame->len) : NULL;

	for (enum rp_verdict verdict = 0; verdict < RP_VERDICT_COUNT; verdict++)
		before[verdict] = rp_server_drops(party->server, verdict);
	assert(bytes || !frame->len);
	if (bytes)
		memcpy(bytes, frame->bytes, frame->len);
	rp_server_receive(party->server,
			  &(struct datagram){{.data = bytes, .len = frame->len}, from},
			  &party->now);
	free(bytes);
	if (work)
		party_work(party);
	for (enum rp_verdict verdict = 0; verdict < RP_VERDICT_COUNT; verdict++)
		if (rp_server_drops(party->server, verdict) != before[verdict])
			return verdict;
	return RP_OK;
}

enum rp_verdict party_post(struct party *party, const struct rp_frame *frame, struct path from)
{
	return hand_over(party, frame, &from, false);
}

enum rp_verdict party_take(struct party *party, const struct rp_frame *frame)
{
	return hand_over(party, frame, &party->setup.path, true);
}

struct rp_frame party_answer(struct party *party, const struct rp_frame *frame)
{
	size_t sent = party->sent;
	enum rp_verdict verdict = party_take(party, frame);

	assert(verdict == RP_OK && party->sent == sent + 1);
	return party->last;
}

void party_sign(struct rp_frame *frame, const struct party *receiver, enum rp_profile profile)
{
	const enum rp_hash hash = rp_profile_hash(profile);
	const size_t mac_at = frame->len - RP_MAC_LEN - RP_COOKIE_LEN;
	struct sym_key mac;

	rp_keyed_hash(hash, &mac, rp_key_digest(receiver->setup.ours->key, hash, RP_DIGEST_MAC),
		      frame->bytes, mac_at);
	memcpy(frame->bytes + mac_at, &mac, RP_MAC_LEN);
}

void couple_init(struct couple *couple, enum rp_profile profile, struct rng *rng)
{
	struct party_setup setup = {key_pair(0), key_pair(1), profile, .path = party_path(1),
				    .rng = rng};

	rng_fill(rng, &setup.psk, sizeof(setup.psk));
	party_init(&couple->alice, &setup);
	setup.ours = key_pair(1);
	setup.theirs = key_pair(0);
	setup.path = party_path(0);
	party_init(&couple->bob, &setup);
}

void couple_fini(struct couple *couple)
{
	party_fini(&couple->alice);
	party_fini(&couple->bob);
}

struct rp_frame party_confirm(struct party *initiator, struct party *responder)
{
	const struct rp_frame hello = party_greet(initiator);
	const struct rp_frame resp = party_answer(responder, &hello);

	return party_answer(initiator, &resp);
}

struct rp_frame party_exchange(struct party *initiator, struct party *responder)
{
	const struct rp_frame conf = party_confirm(initiator, responder);
	const struct rp_frame ack = party_answer(responder, &conf);
	enum rp_verdict verdict = party_take(initiator, &ack);

	assert(verdict == RP_OK);
	return conf;
}
