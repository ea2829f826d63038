#include "rosenpass/handshake/biscuit.h"

#include "base/bytes.h"

#include <assert.h>

/* The top bit of a biscuit's nonce names the slot of its key. */
#define SLOT_SHIFT 7

struct plaintext {
	struct sym_key pidi;
	uint8_t number[12]; /* Little-endian. We never get past the first eight bytes. */
	struct sym_key ck;
};
DEFINE_WIPE(plaintext)
static_assert(XAEAD_NONCE_LEN + sizeof(struct plaintext) + AEAD_TAG_LEN == RP_BISCUIT_LEN,
	      "Rosenpass whitepaper, Biscuit");

struct sym_key rp_biscuit_ad(const struct rp_key *spkr, enum rp_hash hash,
			     const uint8_t sidi[RP_SID_LEN], const uint8_t sidr[RP_SID_LEN])
{
	struct sym_key ad;

	rp_keyed_hash(hash, &ad, rp_key_digest(spkr, hash, RP_DIGEST_BISCUIT_AD), sidi, RP_SID_LEN);
	rp_keyed_hash(hash, &ad, &ad, sidr, RP_SID_LEN);
	return ad;
}

static const struct sym_key *sealing_key(struct rp_biscuit_jar *jar, struct rng *rng,
					 const struct instant *now)
{
	struct rp_biscuit_key *slot = &jar->slots[jar->newest];

	if (slot->expires_ns <= now->ns + (RP_BISCUIT_OPEN_NS - RP_BISCUIT_SEAL_NS)) {
		jar->newest ^= 1;
		slot = &jar->slots[jar->newest];
		rng_fill(rng, &slot->key, sizeof(slot->key));
		slot->expires_ns = now->ns + RP_BISCUIT_OPEN_NS;
	}
	return &slot->key;
}

void rp_biscuit_seal(struct rp_biscuit_jar *jar, uint8_t out[RP_BISCUIT_LEN],
		     struct rp_biscuit *biscuit, const struct sym_key *ad, struct rng *rng,
		     const struct instant *now)
{
	const struct sym_key *key = sealing_key(jar, rng, now);
	WIPED(plaintext) plain = {.pidi = biscuit->pidi, .ck = biscuit->ck};

	biscuit->number = ++jar->last_number;
	store_le64(plain.number, biscuit->number);
	rng_fill(rng, out, XAEAD_NONCE_LEN);
	out[0] = (uint8_t)((out[0] & ~(1U << SLOT_SHIFT)) | jar->newest << SLOT_SHIFT);
	xaead_seal(out + XAEAD_NONCE_LEN, key, out, &plain, sizeof(plain), ad, sizeof(*ad));
}

bool rp_biscuit_open(const struct rp_biscuit_jar *jar, struct rp_biscuit *out,
		     const uint8_t in[RP_BISCUIT_LEN], const struct sym_key *ad,
		     const struct instant *now)
{
	const struct rp_biscuit_key *slot = &jar->slots[in[0] >> SLOT_SHIFT];
	WIPED(plaintext) plain;

	/* This also refuses an empty slot, whose key of zeros everybody knows. */
	if (slot->expires_ns <= now->ns)
		return false;
	if (!xaead_open(&plain, &slot->key, in, in + XAEAD_NONCE_LEN, sizeof(plain), ad,
			sizeof(*ad)))
		return false;
	out->pidi = plain.pidi;
	out->number = load_le64(plain.number);
	out->ck = plain.ck;
	return true;
}

void rp_biscuit_expire(struct rp_biscuit_jar *jar, const struct instant *now)
{
	for (size_t i = 0; i < ARRAY_LEN(jar->slots); i++)
		if (jar->slots[i].expires_ns && jar->slots[i].expires_ns <= now->ns)
			secret_wipe(&jar->slots[i], sizeof(jar->slots[i]));
}

uint64_t rp_biscuit_deadline_ns(const struct rp_biscuit_jar *jar)
{
	uint64_t deadline_ns = TIME_NEVER;

	for (size_t i = 0; i < ARRAY_LEN(jar->slots); i++)
		if (jar->slots[i].expires_ns)
			deadline_ns = MIN(deadline_ns, jar->slots[i].expires_ns);
	return deadline_ns;
}

struct rp_biscuit_mark rp_biscuit_floor(const struct rp_biscuit_jar *jar)
{
	return (struct rp_biscuit_mark){.number = jar->last_number};
}

enum rp_biscuit_age rp_biscuit_spend(struct rp_biscuit_mark *mark, uint64_t number)
{
	if (number > mark->number) {
		*mark = (struct rp_biscuit_mark){.number = number, .spent = true};
		return RP_BISCUIT_FRESH;
	}
	return number == mark->number && mark->spent ? RP_BISCUIT_REPEATED : RP_BISCUIT_OLD;
}
