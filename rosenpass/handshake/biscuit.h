/* Biscuits: the responder's state of an exchange, sealed and carried by the initiator. So a
 * replayed InitHello has no state to disturb.
 *
 * A biscuit key seals for 300 s and opens for 600 s. Two overlap, so no exchange is cut short. */
#pragma once

#include "base/time/clock.h"
#include "rosenpass/handshake/key.h"
#include "rosenpass/handshake/message.h"

#define RP_BISCUIT_SEAL_NS (300 * NS_PER_S)
#define RP_BISCUIT_OPEN_NS (600 * NS_PER_S)

struct rp_biscuit {
	struct sym_key pidi;
	uint64_t number;
	struct sym_key ck; /* After RHR5. */
};
DEFINE_WIPE(rp_biscuit)

/* A zeroed jar has no keys and has issued nothing. */
struct rp_biscuit_jar {
	struct rp_biscuit_key {
		struct sym_key key;
		uint64_t expires_ns; /* 0 for an empty slot. */
	} slots[2];
	unsigned newest;
	uint64_t last_number; /* One counter serves all peers. */
};

/* What ties a biscuit to its responder and to both session ids. */
struct sym_key rp_biscuit_ad(const struct rp_key *spkr, enum rp_hash hash,
			     const uint8_t sidi[RP_SID_LEN], const uint8_t sidr[RP_SID_LEN]);

/* Gives @biscuit the next number, and seals it. */
void rp_biscuit_seal(struct rp_biscuit_jar *jar, uint8_t out[RP_BISCUIT_LEN],
		     struct rp_biscuit *biscuit, const struct sym_key *ad, struct rng *rng,
		     const struct instant *now);
MUST_USE bool rp_biscuit_open(const struct rp_biscuit_jar *jar, struct rp_biscuit *out,
			      const uint8_t in[RP_BISCUIT_LEN], const struct sym_key *ad,
			      const struct instant *now);

/* Wipes the keys that have expired. */
void rp_biscuit_expire(struct rp_biscuit_jar *jar, const struct instant *now);
uint64_t rp_biscuit_deadline_ns(const struct rp_biscuit_jar *jar);

/* Which biscuits one peer has used up. */
struct rp_biscuit_mark {
	uint64_t number;
	bool spent; /* The peer went live with @number, which is otherwise only a floor. */
};

enum rp_biscuit_age {
	RP_BISCUIT_FRESH,
	RP_BISCUIT_REPEATED, /* The very one that made the last key. */
	RP_BISCUIT_OLD,
};

/* The mark of a new peer. It voids all biscuits so far, or a peer that is removed and added again
 * would take a replay of its last InitConf. */
struct rp_biscuit_mark rp_biscuit_floor(const struct rp_biscuit_jar *jar);
/* ICR5 and ICR6: moves @mark if @number is fresh. Call only once the InitConf has authenticated. */
MUST_USE enum rp_biscuit_age rp_biscuit_spend(struct rp_biscuit_mark *mark, uint64_t number);
