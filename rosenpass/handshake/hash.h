/* Rosenpass's keyed hash, and the tree of labels that separates its uses. */
#pragma once

#include "rosenpass/handshake/profile.h"

/* One hash function with its labels. */
struct rp_suite {
	enum rp_hash hash;
	struct sym_key mac, cookie, cookie_value, cookie_key, peer_id, biscuit_ad, ck_init;
	struct sym_key mix, handshake_encryption, responder_encryption, user;
};

/* @out may be @key. */
void rp_keyed_hash(enum rp_hash hash, struct sym_key *out, const struct sym_key *key,
		   const void *in, size_t len);

void rp_suite_init(struct rp_suite *suite, enum rp_hash hash);

/* The label of an output key. @path is "organization,label,...", or "" for WireGuard's. */
struct sym_key rp_output_label(const struct rp_suite *suite, const char *path);
