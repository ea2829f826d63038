/* The server as a whole: its identity, its peers' end, and where each datagram and timer goes. */
#include "rosenpass/initiator.h"
#include "rosenpass/peer.h"
#include "rosenpass/responder.h"
#include "rosenpass/scrub.h"

#include <assert.h>
#include <stdlib.h>

#define TIMERS_PER_TICK 32

struct rp_server *rp_server_new(struct wire *wire, struct rng *rng, rp_event_fn *on_event)
{
	struct rp_server *server = calloc(1, sizeof(*server));

	if (!server)
		return NULL;
	server->wire = wire;
	server->rng = rng;
	server->on_event = on_event;
	for (enum rp_hash hash = 0; hash < RP_HASH_COUNT; hash++)
		rp_suite_init(&server->suites[hash], hash);
	TAILQ_INIT(&server->unhashed);
	TAILQ_INIT(&server->initiating);
	rp_inbox_init(&server->inbox, rng);
	return server;
}

void rp_server_free(struct rp_server *server)
{
	if (!server)
		return;
	assert(!server->job_out);
	rp_server_set_identity(server, NULL);
	rp_inbox_fini(&server->inbox);
	for (enum rp_hash hash = 0; hash < RP_HASH_COUNT; hash++)
		table_fini(&server->by_id[hash]);
	table_fini(&server->by_sid);
	secret_free(server, sizeof(*server));
}

void rp_server_set_identity(struct rp_server *server, struct rp_identity *identity)
{
	assert(TAILQ_EMPTY(&server->unhashed) && server->by_id[RP_BLAKE2B].count == 0);
	rp_job_void(server);
	rp_inbox_clear(&server->inbox);
	secret_wipe(server->biscuits.slots, sizeof(server->biscuits.slots));
	rp_identity_unref(server->identity);
	server->identity = identity;
}

const struct rp_identity *rp_server_identity(const struct rp_server *server)
{
	return server->identity;
}

void rp_peer_detach(struct rp_peer *peer)
{
	if (!peer->server)
		return;
	rp_peer_cancel(peer);
	rp_peer_leave(peer);
}

void rp_peer_free(struct rp_peer *peer)
{
	if (!peer)
		return;
	rp_peer_detach(peer);
	rp_key_unref(peer->key);
	free(peer->label);
	free(peer);
}

bool rp_claims(uint8_t first_byte)
{
	return first_byte >= RP_INIT_HELLO && first_byte <= RP_COOKIE_REPLY;
}

/* No message names its profile, but only the right hash gives its mac. */
static bool find_hash(enum rp_hash *out, const struct rp_key *ours,
		      const struct rp_message *message)
{
	for (enum rp_hash hash = 0; hash < RP_HASH_COUNT; hash++) {
		if (rp_message_has_mac(message, hash, rp_key_digest(ours, hash, RP_DIGEST_MAC))) {
			*out = hash;
			return true;
		}
	}
	return false;
}

static enum rp_verdict receive(struct rp_server *server, const struct datagram *datagram,
			       const struct instant *now)
{
	struct rp_message message;
	enum rp_hash hash;
	enum rp_verdict verdict =
		rp_message_gate(&message, datagram->packet.data, datagram->packet.len);

	if (verdict != RP_OK)
		return verdict;
	if (!rp_server_is_ready(server))
		return RP_DROP_NO_IDENTITY;
	if (message.type == RP_COOKIE_REPLY)
		return rp_on_cookie_reply(server, &message, now);
	if (!find_hash(&hash, server->identity->public, &message))
		return RP_DROP_BAD_MAC;
	if (message.type == RP_INIT_HELLO)
		return rp_on_init_hello(server, &message, hash, datagram->from, now);
	if (message.type == RP_RESP_HELLO)
		return rp_on_resp_hello(server, &message, hash, datagram->from, now);

	/* These two use secrets here on the loop. */
	verdict = message.type == RP_INIT_CONF
			  ? rp_on_init_conf(server, &message, hash, datagram->from, now)
			  : rp_on_empty_data(server, &message, hash, now);
	secret_wipe_stack(RP_SCRUB_SYMMETRIC_LEN);
	return verdict;
}

void rp_server_receive(struct rp_server *server, const struct datagram *datagram,
		       const struct instant *now)
{
	enum rp_verdict verdict = receive(server, datagram, now);

	if (verdict != RP_OK)
		server->drops[verdict]++;
}

void rp_server_tick(struct rp_server *server, const struct instant *now)
{
	rp_biscuit_expire(&server->biscuits, now);
	rp_answers_expire(&server->answers, now);
	for (size_t i = 0; i < TIMERS_PER_TICK; i++) {
		struct timer *timer = timer_take_due(&server->timers, now->ns);

		if (!timer)
			break;
		rp_initiator_on_timer(CONTAINER_OF(timer, struct rp_peer, timer), now);
	}
}

uint64_t rp_server_deadline_ns(const struct rp_server *server)
{
	uint64_t inbox_ns = server->job_out ? TIME_NEVER : rp_inbox_deadline_ns(&server->inbox);
	uint64_t biscuits_ns = rp_biscuit_deadline_ns(&server->biscuits);
	uint64_t answers_ns = rp_answers_deadline_ns(&server->answers);

	return MIN(MIN(timer_next_ns(&server->timers), inbox_ns), MIN(biscuits_ns, answers_ns));
}

uint64_t rp_server_drops(const struct rp_server *server, enum rp_verdict reason)
{
	return server->drops[reason];
}
