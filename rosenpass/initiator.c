#include "rosenpass/initiator.h"

#include "base/bytes.h"
#include "rosenpass/peer.h"

#include <stdlib.h>

#define RESEND_FIRST_NS (500 * NS_PER_MS)
#define RESEND_MAX_NS (10 * NS_PER_S)
#define ONCE_WAIT_NS (10 * NS_PER_S)

/* A responder that has restarted cannot open its old biscuit, however often it comes. */
#define INIT_CONFS_MAX 4

/* Whoever sees our InitHello can forge RespHellos, and each is a job ahead of all others. */
#define RESP_GAP_NS (100 * NS_PER_MS)
#define RESP_BURST 4

static void set_step(struct rp_peer *peer, enum rp_step step)
{
	static const enum rp_phase phases[] = {
		[RP_STEP_NONE] = RP_IDLE,
		[RP_STEP_CREATE] = RP_GREETING,
		[RP_STEP_AWAIT_RESP] = RP_GREETING,
		[RP_STEP_AWAIT_ACK] = RP_CONFIRMING,
	};

	peer->exchange.step = step;
	peer->exchange.sent = 0;
	peer->report.phase = phases[step];
}

/* We draw our session ids, so they serve as their own hashes. */
static struct table_entry *find_sid(const struct rp_server *server, const uint8_t sid[RP_SID_LEN])
{
	return table_first(&server->by_sid, load_le32(sid));
}

/* The peer whose exchange has this @sid and is at this @step, or NULL. */
static struct rp_peer *find_waiting(const struct rp_server *server, const uint8_t sid[RP_SID_LEN],
				    enum rp_step step, const struct instant *now)
{
	struct table_entry *entry = find_sid(server, sid);
	struct rp_peer *peer = entry ? CONTAINER_OF(entry, struct rp_peer, exchange.by_sid) : NULL;

	return peer && peer->exchange.step == step && now->ns < peer->exchange.expires_ns ? peer
											  : NULL;
}

static void drop_waiting(struct rp_greeting_state *greeting)
{
	secret_free(greeting->waiting, sizeof(*greeting->waiting));
	greeting->waiting = NULL;
}

static bool job_is_ours(const struct rp_peer *peer);

void rp_peer_cancel(struct rp_peer *peer)
{
	struct rp_server *server = peer->server;

	if (peer->exchange.step == RP_STEP_NONE)
		return;
	if (peer->exchange.step != RP_STEP_CREATE)
		table_remove(&server->by_sid, &peer->exchange.by_sid);
	if (peer->named)
		rp_peer_enqueue(peer, NULL);
	if (job_is_ours(peer))
		rp_job_void(server);
	timer_set(&server->timers, &peer->timer, TIME_NEVER);
	drop_waiting(&peer->exchange.greeting);
	secret_wipe(&peer->exchange, sizeof(peer->exchange));
	set_step(peer, RP_STEP_NONE);
}

void rp_peer_begin(struct rp_peer *peer, enum rp_effort effort, const struct instant *now)
{
	struct rp_server *server = peer->server;
	struct rp_exchange *exchange = &peer->exchange;

	rp_peer_cancel(peer);
	set_step(peer, RP_STEP_CREATE);
	exchange->effort = effort;
	exchange->expires_ns = now->ns + RP_REJECT_AFTER_NS;
	timer_set(&server->timers, &peer->timer, exchange->expires_ns);
	if (peer->named)
		rp_peer_enqueue(peer, &server->initiating);
}

static void send_hello(struct rp_peer *peer)
{
	struct rp_greeting_state *greeting = &peer->exchange.greeting;
	struct rp_frame frame;

	rp_peer_frame(peer, &frame, RP_INIT_HELLO, &greeting->hello);
	memcpy(greeting->mac, rp_frame_mac(&frame), RP_MAC_LEN);
	if (greeting->has_cookie)
		rp_cookie_stamp(&frame, &peer->server->suites[RP_SHAKE256], &greeting->cookie);
	rp_server_send(peer->server, &peer->path, &frame);
}

static void send_conf(struct rp_peer *peer, struct path *to)
{
	struct rp_frame frame;

	rp_peer_frame(peer, &frame, RP_INIT_CONF, &peer->exchange.conf);
	rp_server_send(peer->server, to, &frame);
}

/* Counts a timed transmission, and sets the time of the next. */
static void await_answer(struct rp_peer *peer, const struct instant *now)
{
	struct rp_exchange *exchange = &peer->exchange;
	uint64_t half_ns = MIN(RESEND_FIRST_NS << MIN(exchange->sent, 8), RESEND_MAX_NS) / 2;
	uint64_t resend_ns = now->ns + half_ns + rng_below(peer->server->rng, half_ns);

	exchange->sent++;
	timer_set(&peer->server->timers, &peer->timer,
		  exchange->effort == RP_ONCE ? exchange->expires_ns
					      : MIN(resend_ns, exchange->expires_ns));
}

void rp_peer_resend(struct rp_peer *peer, const struct instant *now)
{
	if (peer->exchange.step == RP_STEP_AWAIT_RESP && peer->exchange.effort == RP_PERSIST) {
		peer->exchange.sent = 0;
		timer_set(&peer->server->timers, &peer->timer, now->ns);
	}
}

void rp_initiator_on_timer(struct rp_peer *peer, const struct instant *now)
{
	struct rp_exchange *exchange = &peer->exchange;
	bool confirming = exchange->step == RP_STEP_AWAIT_ACK;

	if (now->ns >= exchange->expires_ns || (confirming && exchange->sent == INIT_CONFS_MAX)) {
		rp_peer_cancel(peer);
		rp_peer_tell(peer, RP_EVENT_ABANDONED, now);
		return;
	}
	if (confirming) {
		send_conf(peer, &peer->path);
	} else {
		exchange->greeting.hurried = false;
		send_hello(peer);
	}
	await_answer(peer, now);
}

static void run_greeting(struct rp_job *job, struct rng *rng)
{
	const struct rp_parties parties = rp_job_parties(job);

	rp_init_hello_create(&job->chain, &job->initiator.hello, &job->initiator.ephemeral,
			     &parties, rng);
}

static const struct rp_task *finish_greeting(struct rp_server *server, struct rp_job *job,
					     const struct instant *now)
{
	struct rp_peer *peer = server->job_peer;
	struct rp_exchange *exchange = &peer->exchange;

	exchange->greeting.chain = job->chain;
	exchange->greeting.ephemeral = job->initiator.ephemeral;
	exchange->greeting.hello = job->initiator.hello;
	if (exchange->effort == RP_ONCE)
		exchange->expires_ns = now->ns + ONCE_WAIT_NS;
	table_insert(&server->by_sid, &exchange->by_sid, load_le32(job->initiator.hello.sidi));
	set_step(peer, RP_STEP_AWAIT_RESP);
	send_hello(peer);
	await_answer(peer, now);
	return NULL;
}

enum rp_verdict rp_on_cookie_reply(struct rp_server *server, const struct rp_message *message,
				   const struct instant *now)
{
	struct rp_cookie_reply reply;
	struct rp_cookie_value value;

	rp_message_read(&reply, sizeof(reply), message);
	struct rp_peer *peer = find_waiting(server, reply.sid, RP_STEP_AWAIT_RESP, now);

	if (!peer)
		return RP_DROP_UNKNOWN_SESSION;
	if (message->form != rp_profile_form(peer->profile))
		return RP_DROP_WRONG_PROFILE;

	struct rp_greeting_state *greeting = &peer->exchange.greeting;

	if (!rp_cookie_reply_open(&value, &reply, peer->key, greeting->mac))
		return RP_DROP_BAD_AUTH;
	greeting->cookie = value;
	greeting->has_cookie = true;
	/* Only once, or a responder that refuses every cookie would play ping-pong with us. */
	if (!greeting->hurried)
		send_hello(peer);
	greeting->hurried = true;
	return RP_OK;
}

enum rp_verdict rp_on_resp_hello(struct rp_server *server, const struct rp_message *message,
				 enum rp_hash hash, const struct path *from,
				 const struct instant *now)
{
	struct rp_resp_hello resp;

	rp_message_read(&resp, sizeof(resp), message);
	struct rp_peer *peer = find_waiting(server, resp.sidi, RP_STEP_AWAIT_RESP, now); /* RHI2 */

	if (!peer)
		return RP_DROP_UNKNOWN_SESSION;
	if (rp_profile_of(hash, message->form) != peer->profile)
		return RP_DROP_WRONG_PROFILE;

	struct rp_greeting_state *greeting = &peer->exchange.greeting;
	bool expected = endpoint_equal(&from->remote, &peer->path.remote);

	if (greeting->waiting)
		return RP_DROP_QUEUE_FULL;
	if (!rate_take(expected ? &greeting->resps_from_peer : &greeting->resps_from_elsewhere,
		       RESP_GAP_NS, RESP_BURST, now))
		return RP_DROP_RATE_LIMITED;
	greeting->waiting = malloc(sizeof(*greeting->waiting));
	if (!greeting->waiting)
		return RP_DROP_NO_MEMORY;
	*greeting->waiting = (struct rp_waiting_resp){resp, *from};
	rp_peer_enqueue(peer, &server->initiating);
	return RP_OK;
}

static void run_confirming(struct rp_job *job, struct rng *rng)
{
	const struct rp_parties parties = rp_job_parties(job);

	(void)rng;
	job->authentic = rp_resp_hello_consume(&job->chain, &job->initiator.resp,
					       &job->initiator.ephemeral, &parties);
}

static const struct rp_task *finish_confirming(struct rp_server *server, struct rp_job *job,
					       const struct instant *now)
{
	struct rp_peer *peer = server->job_peer;
	struct rp_exchange *exchange = &peer->exchange;

	if (!job->authentic) {
		server->drops[RP_DROP_BAD_AUTH]++;
		return NULL;
	}
	rp_peer_enqueue(peer, NULL); /* A second RespHello may be waiting. */
	drop_waiting(&exchange->greeting);
	secret_wipe(&exchange->greeting, sizeof(exchange->greeting));
	rp_init_conf_create(&job->chain, &exchange->conf, &job->initiator.resp);
	rp_chain_extract(&job->chain, &exchange->txkr, &job->chain.suite->responder_encryption);
	exchange->effort = RP_PERSIST;
	exchange->expires_ns = now->ns + RP_REJECT_AFTER_NS;
	set_step(peer, RP_STEP_AWAIT_ACK);
	send_conf(peer, &job->initiator.from);
	await_answer(peer, now);
	rp_peer_go_live(peer, &job->chain, RP_INITIATOR, &job->initiator.from, now); /* ICI7 */
	return NULL;
}

enum rp_verdict rp_on_empty_data(struct rp_server *server, const struct rp_message *message,
				 enum rp_hash hash, const struct instant *now)
{
	struct rp_empty_data ack;

	rp_message_read(&ack, sizeof(ack), message);
	struct rp_peer *peer = find_waiting(server, ack.sid, RP_STEP_AWAIT_ACK, now);

	if (!peer)
		return RP_DROP_UNKNOWN_SESSION;
	if (hash != rp_profile_hash(peer->profile))
		return RP_DROP_WRONG_PROFILE;
	if (!rp_empty_data_open(&ack, &peer->exchange.txkr))
		return RP_DROP_BAD_AUTH;
	rp_peer_cancel(peer);
	rp_peer_tell(peer, RP_EVENT_CONFIRMED, now);
	return RP_OK;
}

static const struct rp_task greeting_task = {run_greeting, finish_greeting};
static const struct rp_task confirming_task = {run_confirming, finish_confirming};

/* Whether the server's job is a step of this peer's exchange, and not an answer to the peer. */
static bool job_is_ours(const struct rp_peer *peer)
{
	const struct rp_server *server = peer->server;

	return server->job_peer == peer &&
	       (server->job.task == &greeting_task || server->job.task == &confirming_task);
}

/* IHI2. One job is out at a time, so no other exchange can take the id before this one has it. */
static void draw_sid(const struct rp_server *server, uint8_t sid[RP_SID_LEN])
{
	rng_fill(server->rng, sid, RP_SID_LEN);
	while (find_sid(server, sid))
		store_le32(sid, load_le32(sid) + 1);
}

void rp_initiator_prepare_job(struct rp_peer *peer, struct rp_job *job)
{
	struct rp_greeting_state *greeting = &peer->exchange.greeting;

	if (peer->exchange.step == RP_STEP_CREATE) {
		job->task = &greeting_task;
		job->chain.suite = &peer->server->suites[rp_profile_hash(peer->profile)];
		draw_sid(peer->server, job->initiator.hello.sidi);
		return;
	}
	job->task = &confirming_task;
	job->chain = greeting->chain;
	job->initiator.ephemeral = greeting->ephemeral;
	job->initiator.resp = greeting->waiting->resp;
	job->initiator.from = greeting->waiting->from;
	drop_waiting(greeting);
}
