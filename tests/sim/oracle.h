/* Judges every transport packet of the simulator by the keys that really protect it.
 *
 * The oracle believes nothing that a node says of its sessions. The linker routes WireGuard's KDF
 * and cipher through it, so it sees which preshared key enters each chaining key, which session
 * keys come out, and which of those seals or opens each packet. It fails the running test unless
 * that preshared key was exchanged with the packet's peer under 180 s ago and has not been revoked,
 * or is the configured one of a section that is classical or optional. It also follows the secret
 * of ML-KEM into the session keys, and demands it there unless some file has had Hybrid = false. */
#pragma once

#include "daemon/node/status.h"

struct sim_host;

/* Far more than a host can have alive. */
#define WITNESS_RING_LEN 512

/* What the oracle has seen one host do. A zeroed witness has seen nothing. */
struct witness {
	struct sym_key kem_secret,
		kem_chain; /* The last secret of ML-KEM, and the last key to come of it. */
	bool is_hybrid;	   /* That key went into the last step that took a psk. */
	bool spoils_kem;   /* Set by a test: this host gets a wrong secret from ML-KEM. */
	struct sym_key psk, chaining_key; /* Into, and out of, the last step that took a psk. */

	struct seen_key {
		struct sym_key key;
		size_t peer;
		uint64_t expires_ns;
		bool had_psk;
	} keys[WITNESS_RING_LEN];
	struct seen_session {
		struct sym_key keys[2];
		struct sym_key psk;
		bool is_hybrid;
	} sessions[WITNESS_RING_LEN];
	size_t key_count, session_count;
};

/* Call before any call of this host's node that may make a handshake or move a packet. */
void oracle_enter(struct sim_host *host);

/* @host has just exchanged @key with @peer. NULL revokes all its keys for that peer. */
void oracle_note_key(struct sim_host *host, size_t peer, const struct sym_key *key);

/* Whether the last data packet that was sealed since oracle_enter() had this layer. */
bool oracle_last_sealed(enum layer layer);
