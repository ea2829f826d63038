/* Rosenpass for one key pair and any number of peers, in both roles, with no I/O.
 *
 * The server resends, answers and keeps biscuit keys by itself, but begins an exchange only when
 * its owner says so: the owner knows whether a peer is worth calling.
 *
 * Whatever hashes a public key or runs a KEM is a job, which the owner may run on another thread.
 * Every function but rp_job_run() belongs to one thread. */
#pragma once

#include "base/net/packet.h"
#include "base/time/clock.h"
#include "rosenpass/handshake/key.h"
#include "rosenpass/handshake/verdict.h"

#define RP_REKEY_AFTER_RESPONDER_NS (120 * NS_PER_S)
#define RP_REKEY_AFTER_INITIATOR_NS (130 * NS_PER_S)
#define RP_REJECT_AFTER_NS (180 * NS_PER_S)

struct rp_server;
struct rp_peer;
struct rp_job;

enum rp_event_kind {
	/* An exchange gave @key. As responder (@initiator false) we know that the peer has it. */
	RP_EVENT_KEY,
	/* EmptyData: the peer has the key of the last RP_EVENT_KEY. */
	RP_EVENT_CONFIRMED,
	/* Our exchange ended without that: no RespHello in time, or four unanswered InitConfs. */
	RP_EVENT_ABANDONED,
	/* Something in rp_peer_report() that explains a failure has changed. */
	RP_EVENT_EVIDENCE,
};

struct rp_event {
	enum rp_event_kind kind;
	const struct sym_key *key; /* These three are set for RP_EVENT_KEY alone. */
	const struct path *from;
	bool initiator;
};

/* May call only the functions below that take a const peer. */
typedef void rp_event_fn(void *owner, const struct rp_event *event, const struct instant *now);

/* @wire and @rng must outlive the server. Returns NULL if memory is short. */
struct rp_server *rp_server_new(struct wire *wire, struct rng *rng, rp_event_fn *on_event);
/* Free the peers and finish any job first. Accepts NULL. */
void rp_server_free(struct rp_server *server);

/* Takes over the reference to @identity, which may be NULL, and voids all jobs and biscuits. No
 * peer may be attached. */
void rp_server_set_identity(struct rp_server *server, struct rp_identity *identity);
const struct rp_identity *rp_server_identity(const struct rp_server *server);

/* Whether a datagram that begins with this byte is Rosenpass's and not WireGuard's. */
bool rp_claims(uint8_t first_byte);
void rp_server_receive(struct rp_server *server, const struct datagram *datagram,
		       const struct instant *now);
void rp_server_tick(struct rp_server *server, const struct instant *now);
/* When to call rp_server_tick() and then rp_job_take(). */
uint64_t rp_server_deadline_ns(const struct rp_server *server);
uint64_t rp_server_drops(const struct rp_server *server, enum rp_verdict reason);

/* The most urgent job, or NULL. One job is out at a time, and each must be finished. */
struct rp_job *rp_job_take(struct rp_server *server, const struct instant *now);
/* Takes milliseconds and up to 256 KB of stack, which it wipes. Touches nothing but the job and the
 * keys that it holds. */
void rp_job_run(struct rp_job *job, struct rng *rng);
/* Acts on the result, unless the job has been voided since, and takes the job back. */
void rp_job_finish(struct rp_server *server, struct rp_job *job, const struct instant *now);

struct rp_peer_setup {
	struct rp_key *key; /* The peer takes a reference of its own. */
	enum rp_profile profile;
	const char *label; /* "organization,label,...", or "" for WireGuard's. Copied. */
};

/* Allocates a peer that belongs to no server yet, so that a change can get all of its memory before
 * it commits. Events carry @owner. */
struct rp_peer *rp_peer_new(const struct rp_peer_setup *setup, void *owner);
/* Starts the peer with @psk, zero for none. No biscuit issued before this call is good for it. */
void rp_peer_attach(struct rp_peer *peer, struct rp_server *server, const struct sym_key *psk);
/* Voids the peer's exchange, jobs and cached answers, and leaves it as rp_peer_new() made it. Does
 * nothing to a peer that is not attached. */
void rp_peer_detach(struct rp_peer *peer);
/* Detaches and frees. Accepts NULL. */
void rp_peer_free(struct rp_peer *peer);

/* Where our own messages go from now on; a zeroed path for nowhere. InitHellos from there, and from
 * the source of the last exchange, go ahead of strangers'. */
void rp_peer_set_path(struct rp_peer *peer, const struct path *path);
/* Drops the sticky source address from that path. */
void rp_peer_forget_source(struct rp_peer *peer);

enum rp_effort {
	RP_PERSIST, /* Resend InitHello for RP_REJECT_AFTER_NS. */
	RP_ONCE,    /* Send it once and wait 10 s. InitConf is resent as usual. */
};

/* Begins an exchange, in place of any of ours that is under way. It waits for keys that are not
 * hashed yet, and needs no memory. */
void rp_peer_begin(struct rp_peer *peer, enum rp_effort effort, const struct instant *now);
/* Drops our exchange, if any, without an event. */
void rp_peer_cancel(struct rp_peer *peer);

/* Repeats now the InitHello of an exchange that persists, as for a new path. */
void rp_peer_resend(struct rp_peer *peer, const struct instant *now);

enum rp_phase {
	RP_IDLE,       /* No exchange of ours is under way. */
	RP_GREETING,   /* From rp_peer_begin() until RespHello has been handled. */
	RP_CONFIRMING, /* Waiting for EmptyData. */
};

struct rp_peer_report {
	enum rp_phase phase;
	/* When the protocol wants the next exchange: 120 or 130 s and a little jitter after the
	 * last key, or soon after crossed exchanges. 0 before the first key. */
	uint64_t rekey_due_ns;
	uint8_t id[KEY_LEN]; /* The peer id; zero until the key has been hashed. */

	/* Evidence, cleared by each new key. Times are TIME_NEVER for what has not happened. */
	uint64_t hello_answered_ns;   /* We answered its InitHello, and await InitConf. */
	uint64_t psk_differs_ns;      /* An InitHello named this peer, and then its auth failed. */
	uint64_t profile_differs_ns;  /* An InitHello named this peer, in @profile_seen. */
	enum rp_profile profile_seen; /* Anyone can name a peer, so evidence is never proof. */
};

/* Valid as long as @peer is. */
const struct rp_peer_report *rp_peer_report(const struct rp_peer *peer);
