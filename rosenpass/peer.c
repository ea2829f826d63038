#include "rosenpass/peer.h"

#include "base/bytes.h"

#include <assert.h>
#include <stdlib.h>

/* Keeps two ends that got their keys at one instant from starting the next exchange at one. */
#define REKEY_JITTER_NS (500 * NS_PER_MS)

/* After crossed exchanges each end holds the other's key as its newest, and must exchange again.
 * The end with the lower id goes first, and the other only if no key has come a second later. */
#define CROSSED_FIRST_NS (100 * NS_PER_MS)
#define CROSSED_SECOND_NS (1300 * NS_PER_MS)
#define CROSSED_JITTER_NS (200 * NS_PER_MS)

static_assert(sizeof(struct rp_peer) + sizeof(struct rp_key) < 4096, "a hub has thousands");

static void clear_evidence(struct rp_peer_report *report)
{
	report->hello_answered_ns = report->psk_differs_ns = report->profile_differs_ns =
		TIME_NEVER;
}

struct rp_peer *rp_peer_new(const struct rp_peer_setup *setup, void *owner)
{
	struct rp_peer *peer = calloc(1, sizeof(*peer));
	char *label = peer ? strdup(setup->label) : NULL;

	if (!label) {
		free(peer);
		return NULL;
	}
	peer->key = rp_key_ref(setup->key);
	peer->profile = setup->profile;
	peer->label = label;
	peer->owner = owner;
	clear_evidence(&peer->report);
	return peer;
}

void rp_peer_attach(struct rp_peer *peer, struct rp_server *server, const struct sym_key *psk)
{
	assert(!peer->server);
	peer->server = server;
	peer->psk = *psk;
	peer->biscuits = rp_biscuit_floor(&server->biscuits);
	if (rp_key_has(peer->key, rp_digests_of_peer(peer->profile)))
		rp_peer_name(peer);
	else
		rp_peer_enqueue(peer, &server->unhashed);
}

void rp_peer_leave(struct rp_peer *peer)
{
	struct rp_server *server = peer->server;

	rp_peer_enqueue(peer, NULL);
	if (server->job_peer == peer)
		rp_job_void(server);
	rp_answers_forget(&server->answers, peer);
	rp_inbox_know(&server->inbox, &peer->at_path, &(struct endpoint){0});
	rp_inbox_know(&server->inbox, &peer->at_last_source, &(struct endpoint){0});
	for (enum rp_hash hash = 0; peer->named && hash < RP_HASH_COUNT; hash++)
		table_remove(&server->by_id[hash], &peer->names[hash].entry);

	const size_t kept_len = offsetof(struct rp_peer, server);

	secret_wipe((uint8_t *)peer + kept_len, sizeof(*peer) - kept_len);
	clear_evidence(&peer->report);
}

static const struct sym_key *id_of(const struct rp_key *key, enum rp_hash hash)
{
	return rp_key_digest(key, hash, RP_DIGEST_ID);
}

/* An id is a hash already, and no stranger chooses what is in the table. */
static uint64_t hash_id(const struct sym_key *id)
{
	return load_le64(id->bytes);
}

void rp_peer_name(struct rp_peer *peer)
{
	struct rp_server *server = peer->server;

	for (enum rp_hash hash = 0; hash < RP_HASH_COUNT; hash++) {
		peer->names[hash].peer = peer;
		table_insert(&server->by_id[hash], &peer->names[hash].entry,
			     hash_id(id_of(peer->key, hash)));
	}
	memcpy(peer->report.id, id_of(peer->key, rp_profile_hash(peer->profile)), KEY_LEN);
	peer->named = true;
	rp_peer_enqueue(peer, peer->exchange.step == RP_STEP_CREATE ? &server->initiating : NULL);
}

struct rp_peer *rp_peer_find(const struct rp_server *server, enum rp_hash hash,
			     const struct sym_key *id)
{
	struct table_entry *entry = table_first(&server->by_id[hash], hash_id(id));

	for (; entry; entry = table_next(entry)) {
		struct rp_peer *peer = CONTAINER_OF(entry, struct rp_peer_name, entry)->peer;

		if (secret_equal(id_of(peer->key, hash), id, sizeof(*id)))
			return peer;
	}
	return NULL;
}

void rp_peer_enqueue(struct rp_peer *peer, struct rp_peer_queue *queue)
{
	if (peer->queue == queue)
		return;
	if (peer->queue)
		TAILQ_REMOVE(peer->queue, peer, link);
	if (queue)
		TAILQ_INSERT_TAIL(queue, peer, link);
	peer->queue = queue;
}

void rp_peer_set_path(struct rp_peer *peer, const struct path *path)
{
	peer->path = *path;
	rp_inbox_know(&peer->server->inbox, &peer->at_path, &path->remote);
}

void rp_peer_forget_source(struct rp_peer *peer)
{
	path_forget_source(&peer->path);
}

const struct rp_peer_report *rp_peer_report(const struct rp_peer *peer)
{
	return &peer->report;
}

void rp_peer_frame(const struct rp_peer *peer, struct rp_frame *out, enum rp_type type,
		   const void *payload)
{
	rp_frame_write(out, type, payload, peer->profile,
		       rp_key_digest(peer->key, rp_profile_hash(peer->profile), RP_DIGEST_MAC));
}

void rp_peer_tell(const struct rp_peer *peer, enum rp_event_kind kind, const struct instant *now)
{
	peer->server->on_event(peer->owner, &(struct rp_event){.kind = kind}, now);
}

static uint64_t rekey_delay_ns(const struct rp_peer *peer, enum rp_role role)
{
	const struct rp_server *server = peer->server;
	const struct sym_key *our_id =
		id_of(server->identity->public, rp_profile_hash(peer->profile));

	if (role == RP_CROSSED)
		return rng_below(server->rng, CROSSED_JITTER_NS) +
		       (memcmp(our_id, peer->report.id, KEY_LEN) < 0 ? CROSSED_FIRST_NS
								     : CROSSED_SECOND_NS);
	return rng_below(server->rng, REKEY_JITTER_NS) +
	       (role == RP_INITIATOR ? RP_REKEY_AFTER_INITIATOR_NS : RP_REKEY_AFTER_RESPONDER_NS);
}

void rp_peer_go_live(struct rp_peer *peer, const struct rp_chain *chain, enum rp_role role,
		     const struct path *from, const struct instant *now)
{
	const struct sym_key label = rp_output_label(chain->suite, peer->label);
	WIPED(sym_key) osk;
	const struct rp_event event = {
		.kind = RP_EVENT_KEY,
		.key = &osk,
		.from = from,
		.initiator = role == RP_INITIATOR,
	};

	rp_chain_extract(chain, &osk, &label);
	clear_evidence(&peer->report);
	peer->report.rekey_due_ns = now->ns + rekey_delay_ns(peer, role);
	rp_inbox_know(&peer->server->inbox, &peer->at_last_source, &from->remote);
	peer->server->on_event(peer->owner, &event, now);
}
