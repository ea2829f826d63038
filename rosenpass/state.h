/* The state of a server, shared by the files of this directory and by nobody else. */
#pragma once

#include "base/time/timer.h"
#include "rosenpass/answers.h"
#include "rosenpass/handshake/biscuit.h"
#include "rosenpass/handshake/cookie.h"
#include "rosenpass/handshake/handshake.h"
#include "rosenpass/rosenpass.h"

#include <assert.h>

/* A RespHello that waits for the worker. Few peers have one at a time, so it is allocated. */
struct rp_waiting_resp {
	struct rp_resp_hello resp;
	struct path from;
};

/* Our one exchange with a peer, as its initiator. Wiped whenever it ends. */
struct rp_exchange {
	enum rp_step {
		RP_STEP_NONE,
		RP_STEP_CREATE,	    /* InitHello is yet to be made. */
		RP_STEP_AWAIT_RESP, /* From here on, the server finds it by its session id. */
		RP_STEP_AWAIT_ACK,
	} step;
	enum rp_effort effort;
	uint64_t expires_ns;
	unsigned sent; /* Timed transmissions of the present message. */
	struct table_entry by_sid;

	struct rp_greeting_state {
		struct rp_chain chain;
		struct kyber_seed ephemeral; /* A 25th the size of the key that it expands to. */
		struct rp_init_hello hello;
		uint8_t mac[RP_MAC_LEN];
		struct rp_cookie_value cookie;
		bool has_cookie;
		bool hurried; /* A CookieReply has had its resend since the last timed one. */

		struct rp_waiting_resp *waiting; /* Owned, or NULL. */
		struct rate resps_from_peer, resps_from_elsewhere;
	} greeting;

	struct rp_init_conf conf;
	struct sym_key txkr;
};

TAILQ_HEAD(rp_peer_queue, rp_peer);

struct rp_peer {
	struct rp_key *key;
	enum rp_profile profile;
	char *label;
	void *owner;

	/* The rest is zero while the peer is not attached. */
	struct rp_server *server;
	struct rp_peer_report report;
	struct sym_key psk;
	struct path path;
	struct rp_known at_path, at_last_source;

	bool named; /* The key is hashed, and the server finds the peer by its ids. */
	struct rp_peer_name {
		struct table_entry entry;
		struct rp_peer *peer;
	} names[RP_HASH_COUNT];

	struct rp_peer_queue *queue; /* Where it waits for the worker, or NULL. */
	TAILQ_ENTRY(rp_peer) link;
	struct timer timer; /* When to resend or to give up. */
	struct rp_exchange exchange;

	struct rp_biscuit_mark biscuits;
	struct rp_empty_data ack; /* For a repeat of the last InitConf, while its key lives. */
	uint64_t ack_expires_ns;
};

/* One kind of job. */
struct rp_task {
	void (*run)(struct rp_job *job, struct rng *rng); /* On the worker. */
	/* Returns the task with which the job goes on, or NULL. Not called for a voided job. */
	const struct rp_task *(*finish)(struct rp_server *server, struct rp_job *job,
					const struct instant *now);
};

/* All that the worker may touch. Wiped whenever it ends. */
struct rp_job {
	const struct rp_task *task;
	struct rp_identity *us; /* These two are references. */
	struct rp_key *key;
	enum rp_profile profile;
	struct sym_key psk;
	struct rp_chain chain;
	bool authentic;

	union {
		struct {
			const struct rp_suite *suites;
			unsigned wanted;
			struct rp_digests digests;
		} hashing;
		struct {
			struct kyber_seed ephemeral;
			struct rp_init_hello hello;
			struct rp_resp_hello resp;
			struct path from;
		} initiator;
		struct {
			struct rp_greeting greeting;
			struct rp_bill bill;
			struct sym_key pidi;
			struct rp_resp_hello resp;
		} responder;
	};
};

struct rp_server {
	struct wire *wire;
	struct rng *rng;
	rp_event_fn *on_event;
	struct rp_suite suites[RP_HASH_COUNT];
	struct rp_identity *identity;

	struct table by_id[RP_HASH_COUNT], by_sid;
	struct timer_heap timers; /* Of peers. */
	struct rp_peer_queue unhashed, initiating;

	struct rp_job job; /* It has a task while it is out, and between two of its tasks. */
	bool job_out, job_void;
	struct rp_peer *job_peer; /* Whom the job is for, once that is known. */
	uint64_t job_taken_ns;

	struct rp_biscuit_jar biscuits;
	struct rp_cookie_secrets cookies;
	struct rate cookie_replies;
	struct rp_inbox inbox;
	struct rp_answers answers;
	uint64_t drops[RP_VERDICT_COUNT];
};
static_assert(sizeof(struct rp_server) < SECRET_HEAP_MAX, "the biscuit keys must be lockable");

/* Whether we have a key pair, and its digests. */
bool rp_server_is_ready(const struct rp_server *server);
/* Sends nothing if @to has no remote. */
void rp_server_send(struct rp_server *server, struct path *to, struct rp_frame *frame);

/* Makes the server's job one for @peer. */
void rp_job_assign(struct rp_server *server, struct rp_peer *peer);
struct rp_parties rp_job_parties(const struct rp_job *job);
/* Makes sure that the server's job, if it has one, comes to nothing. */
void rp_job_void(struct rp_server *server);
/* Wipes the job, which must not be out. */
void rp_job_release(struct rp_server *server);
