/* The Rosenpass handshake as functions of their arguments alone, in the order of the whitepaper and
 * with its names for the steps.
 *
 * Each advances a chain in place, and one that fails leaves it useless: work on a copy. The caller
 * fills in the session ids and the biscuit of a message before the step that completes it. */
#pragma once

#include "rosenpass/handshake/key.h"
#include "rosenpass/handshake/message.h"

struct rp_chain {
	const struct rp_suite *suite;
	struct sym_key ck;
};
DEFINE_WIPE(rp_chain)

/* The static keys of an exchange, with the digests that each needs. */
struct rp_parties {
	enum mceliece_form form;
	const struct rp_identity *us;
	const struct rp_key *them; /* These two are not needed by rp_init_hello_identify(). */
	const struct sym_key *psk;
};

/* The next five take milliseconds, and belong in jobs. */

/* IHI1 to IHI8, from a chain that has only its suite. Draws @ephemeral. */
void rp_init_hello_create(struct rp_chain *chain, struct rp_init_hello *hello,
			  struct kyber_seed *ephemeral, const struct rp_parties *parties,
			  struct rng *rng);
/* IHR1 to IHR6, from a chain that has only its suite. Anyone can claim any @pidi. */
MUST_USE bool rp_init_hello_identify(struct rp_chain *chain, struct sym_key *pidi,
				     const struct rp_init_hello *hello,
				     const struct rp_parties *parties);
/* IHR7 and IHR8. */
MUST_USE bool rp_init_hello_verify(struct rp_chain *chain, const struct rp_init_hello *hello,
				   const struct rp_parties *parties);
/* RHR3 to RHR5, which leave the chaining key that the biscuit holds. */
void rp_resp_hello_begin(struct rp_chain *chain, struct rp_resp_hello *resp,
			 const struct rp_init_hello *hello, const struct rp_parties *parties,
			 struct rng *rng);
/* RHI3 to RHI7. */
MUST_USE bool rp_resp_hello_consume(struct rp_chain *chain, const struct rp_resp_hello *resp,
				    const struct kyber_seed *ephemeral,
				    const struct rp_parties *parties);

/* RHR6 and RHR7. */
void rp_resp_hello_finish(struct rp_chain *chain, struct rp_resp_hello *resp);
/* ICI3 and ICI4. */
void rp_init_conf_create(struct rp_chain *chain, struct rp_init_conf *conf,
			 const struct rp_resp_hello *resp);
/* ICR1 to ICR4, from the chaining key that the biscuit held. */
MUST_USE bool rp_init_conf_consume(struct rp_chain *chain, const struct rp_init_conf *conf);

/* A key of the finished handshake: the output key under its label, or txkr under the suite's. */
void rp_chain_extract(const struct rp_chain *chain, struct sym_key *out,
		      const struct sym_key *label);

/* Fills in the auth of an EmptyData that has its sid and counter. */
void rp_empty_data_seal(struct rp_empty_data *ack, const struct sym_key *txkr);
/* Any counter will do: Rosenpass 0.2 counts up with each repeat. */
MUST_USE bool rp_empty_data_open(const struct rp_empty_data *ack, const struct sym_key *txkr);
