/* The latest RespHellos, so that a repeated InitHello costs no second job. Each holds a biscuit,
 * which our biscuit key opens, so it is wiped when it expires. A full cache forgets its oldest
 * answer, and a zeroed one is empty. */
#pragma once

#include "rosenpass/inbox.h"

struct rp_peer;

#define RP_ANSWERS_MAX 64
#define RP_ANSWER_LIFETIME_NS (5 * NS_PER_S)

struct rp_answer {
	uint8_t hello_mac[RP_MAC_LEN]; /* It covers every byte of the InitHello that matters. */
	uint64_t expires_ns;
	const struct rp_peer *peer;
	uint64_t biscuit_number;
	struct rate repeats; /* To strangers. */
	struct rp_bill bill;
	struct rp_frame frame;
};

struct rp_answers {
	struct rp_answer ring[RP_ANSWERS_MAX];
	uint64_t added, expired; /* Counts: answers expire in the order in which they came. */
};

/* Makes room for an answer. The caller fills in the rest of it. */
struct rp_answer *rp_answers_add(struct rp_answers *answers, const struct rp_peer *peer,
				 const uint8_t hello_mac[RP_MAC_LEN], const struct instant *now);

/* Both return NULL if there is none. Only the first minds an answer's age. */
struct rp_answer *rp_answers_find(struct rp_answers *answers, const uint8_t hello_mac[RP_MAC_LEN],
				  const struct instant *now);
const struct rp_answer *rp_answers_with_biscuit(const struct rp_answers *answers, uint64_t number);

/* Wipes the frames that have expired. Their bills stay. */
void rp_answers_expire(struct rp_answers *answers, const struct instant *now);
uint64_t rp_answers_deadline_ns(const struct rp_answers *answers);

void rp_answers_forget(struct rp_answers *answers, const struct rp_peer *peer);
