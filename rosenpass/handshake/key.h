/* Static keys, and the hashes of them that can be cached.
 *
 * Both keyed hashes take their key first, so a pass over a public key can be saved only where that
 * key is a constant label. Three passes for each side of an exchange remain. */
#pragma once

#include "rosenpass/handshake/hash.h"

enum rp_digest {
	RP_DIGEST_ID,
	RP_DIGEST_MAC,
	RP_DIGEST_CK_INIT,
	RP_DIGEST_BISCUIT_AD,
	RP_DIGEST_COOKIE, /* Under SHAKE256 alone, whatever the profile. */
	RP_DIGEST_COUNT,
};

/* A set of digests has one bit for each of them under each hash. */
struct rp_digests {
	unsigned set;
	struct sym_key of[RP_HASH_COUNT][RP_DIGEST_COUNT];
};

/* A static public key with the hashes that can be cached. It is counted, because a job may outlive
 * the peer that it was made for. */
struct rp_key {
	const struct mceliece_public *bytes;
	void (*release)(const struct mceliece_public *bytes);
	size_t references;
	struct rp_digests digests; /* Grows only between jobs, so a job may read it. */
};

/* Borrows @bytes until the last reference goes, then calls @release. On failure returns NULL and
 * does not call it. */
struct rp_key *rp_key_new(const struct mceliece_public *bytes,
			  void (*release)(const struct mceliece_public *bytes));
struct rp_key *rp_key_ref(struct rp_key *key);
void rp_key_unref(struct rp_key *key); /* Accepts NULL, as does rp_identity_unref(). */

/* Our key pair. Counted, as a key is. */
struct rp_identity {
	struct rp_key *public;
	size_t references;
	struct mceliece_secret secret;
};

/* Copies @secret. Returns NULL if memory is short. */
struct rp_identity *rp_identity_new(struct rp_key *public, const struct mceliece_secret *secret);
struct rp_identity *rp_identity_ref(struct rp_identity *identity);
void rp_identity_unref(struct rp_identity *identity);
bool rp_identity_equal(const struct rp_identity *a, const struct rp_identity *b);

/* The digests that we need of our own key, and of a peer's. */
unsigned rp_digests_of_ours(void);
unsigned rp_digests_of_peer(enum rp_profile profile);

bool rp_key_has(const struct rp_key *key, unsigned set);
/* The key must have it. */
const struct sym_key *rp_key_digest(const struct rp_key *key, enum rp_hash hash,
				    enum rp_digest digest);

/* Gives @out what @key has and, at a pass each, what it lacks of @set. */
void rp_key_hash(struct rp_digests *out, const struct rp_key *key, unsigned set,
		 const struct rp_suite suites[RP_HASH_COUNT]);
