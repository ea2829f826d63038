/* A Rosenpass server with one peer, whose datagrams and events are kept for a test to look at. */
#pragma once

#include "rosenpass/handshake/message.h"
#include "rosenpass/rosenpass.h"

struct key_pair {
	struct mceliece_public public;
	struct mceliece_secret secret;
	struct rp_key *key; /* Kept for the whole program, so that it is hashed once. */
};

/* Makes @pair->key for a pair whose bytes are there. */
void key_pair_adopt(struct key_pair *pair);
/* One of three pairs that are the same in every run. */
struct key_pair *key_pair(size_t number);

struct party_setup {
	struct key_pair *ours, *theirs;
	enum rp_profile profile;
	struct sym_key psk;
	const char *label; /* Or NULL. */
	struct path path;  /* To the peer. */
	struct rng *rng;
};

struct party {
	struct party_setup setup;
	struct wire wire;
	struct rp_server *server;
	struct rp_peer *peer;
	struct instant now;
	uint64_t job_ns; /* How far each job moves @now. */

	size_t jobs;
	size_t sent;	      /* Datagrams. */
	struct rp_frame last; /* The last of them. */
	struct endpoint last_to;
	size_t events[RP_EVENT_EVIDENCE + 1];
	struct sym_key key; /* Of the last RP_EVENT_KEY. */
};

/* An IPv4 path that differs for each @number. */
struct path party_path(uint32_t number);

/* Leaves the party attached and its keys hashed, at a time of 0. */
void party_init(struct party *party, const struct party_setup *setup);
void party_fini(struct party *party);

/* Runs jobs until there is none. */
void party_work(struct party *party);
/* Runs every timer and job up to @until_ns. */
void party_wait(struct party *party, uint64_t until_ns);

/* Begins an exchange. Returns its InitHello. */
struct rp_frame party_greet(struct party *party);
/* Hands over a datagram in a buffer of exactly its size, and runs no job. Returns the reason for
 * which it was counted as dropped, or RP_OK. */
enum rp_verdict party_post(struct party *party, const struct rp_frame *frame, struct path from);
/* The same from the peer's path, with the jobs that follow. */
enum rp_verdict party_take(struct party *party, const struct rp_frame *frame);
/* The same, and it must be answered. Returns the answer. */
struct rp_frame party_answer(struct party *party, const struct rp_frame *frame);

/* Gives @frame the mac that @receiver expects in @profile, whatever else it holds. */
void party_sign(struct rp_frame *frame, const struct party *receiver, enum rp_profile profile);

/* Two parties that are each other's peers. */
struct couple {
	struct party alice, bob;
};

/* With a psk drawn from @rng. */
void couple_init(struct couple *couple, enum rp_profile profile, struct rng *rng);
void couple_fini(struct couple *couple);

/* Runs an exchange until @initiator has its key. Returns its InitConf, which is not delivered. */
struct rp_frame party_confirm(struct party *initiator, struct party *responder);
/* Runs a whole exchange, and returns the same. */
struct rp_frame party_exchange(struct party *initiator, struct party *responder);
