#include "rosenpass/handshake/key.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct rp_key *rp_key_new(const struct mceliece_public *bytes,
			  void (*release)(const struct mceliece_public *bytes))
{
	struct rp_key *key = malloc(sizeof(*key));

	if (key)
		*key = (struct rp_key){.bytes = bytes, .release = release, .references = 1};
	return key;
}

struct rp_key *rp_key_ref(struct rp_key *key)
{
	key->references++;
	return key;
}

void rp_key_unref(struct rp_key *key)
{
	if (!key || --key->references)
		return;
	key->release(key->bytes);
	free(key);
}

struct rp_identity *rp_identity_new(struct rp_key *public, const struct mceliece_secret *secret)
{
	struct rp_identity *identity = malloc(sizeof(*identity));

	if (!identity)
		return NULL;
	identity->public = rp_key_ref(public);
	identity->references = 1;
	identity->secret = *secret;
	return identity;
}

struct rp_identity *rp_identity_ref(struct rp_identity *identity)
{
	identity->references++;
	return identity;
}

void rp_identity_unref(struct rp_identity *identity)
{
	if (!identity || --identity->references)
		return;
	rp_key_unref(identity->public);
	secret_free(identity, sizeof(*identity));
}

bool rp_identity_equal(const struct rp_identity *a, const struct rp_identity *b)
{
	return secret_equal(&a->secret, &b->secret, sizeof(a->secret)) &&
	       (a->public == b->public ||
		memcmp(a->public->bytes, b->public->bytes, MCELIECE_PUBLIC_LEN) == 0);
}

static unsigned bit(enum rp_hash hash, enum rp_digest digest)
{
	return 1U << (hash * RP_DIGEST_COUNT + digest);
}

static unsigned for_exchanges(enum rp_hash hash)
{
	return bit(hash, RP_DIGEST_ID) | bit(hash, RP_DIGEST_MAC) | bit(hash, RP_DIGEST_CK_INIT);
}

unsigned rp_digests_of_ours(void)
{
	unsigned set = bit(RP_SHAKE256, RP_DIGEST_COOKIE);

	for (enum rp_hash hash = 0; hash < RP_HASH_COUNT; hash++)
		set |= for_exchanges(hash) | bit(hash, RP_DIGEST_BISCUIT_AD);
	return set;
}

unsigned rp_digests_of_peer(enum rp_profile profile)
{
	/* Both ids, so that a peer which speaks another profile can still be named. */
	unsigned ids = bit(RP_BLAKE2B, RP_DIGEST_ID) | bit(RP_SHAKE256, RP_DIGEST_ID);

	return ids | bit(RP_SHAKE256, RP_DIGEST_COOKIE) | for_exchanges(rp_profile_hash(profile));
}

bool rp_key_has(const struct rp_key *key, unsigned set)
{
	return (key->digests.set & set) == set;
}

const struct sym_key *rp_key_digest(const struct rp_key *key, enum rp_hash hash,
				    enum rp_digest digest)
{
	assert(rp_key_has(key, bit(hash, digest)));
	return &key->digests.of[hash][digest];
}

void rp_key_hash(struct rp_digests *out, const struct rp_key *key, unsigned set,
		 const struct rp_suite suites[RP_HASH_COUNT])
{
	*out = key->digests;
	for (enum rp_hash hash = 0; hash < RP_HASH_COUNT; hash++) {
		const struct sym_key *const labels[RP_DIGEST_COUNT] = {
			[RP_DIGEST_ID] = &suites[hash].peer_id,
			[RP_DIGEST_MAC] = &suites[hash].mac,
			[RP_DIGEST_CK_INIT] = &suites[hash].ck_init,
			[RP_DIGEST_BISCUIT_AD] = &suites[hash].biscuit_ad,
			[RP_DIGEST_COOKIE] = &suites[hash].cookie_key,
		};

		for (enum rp_digest digest = 0; digest < RP_DIGEST_COUNT; digest++)
			if (set & ~out->set & bit(hash, digest))
				rp_keyed_hash(hash, &out->of[hash][digest], labels[digest],
					      key->bytes, sizeof(*key->bytes));
	}
	out->set |= set;
}
