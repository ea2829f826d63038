/* The latest RespHellos, so that a repeated InitHello costs no second job. They hold no secret. A
 * full cache forgets its oldest answer, and a zeroed one is empty. */
#pragma once

#include "rosenpass/inbox.h"
#include "rosenpass/server.h"

#define RP_ANSWERS_MAX 64
#define RP_ANSWER_LIFETIME_NS (5 * NS_PER_S)

struct rp_answer {
	uint8_t hello_mac[RP_MAC_LEN]; /* It covers every byte of the InitHello that matters. */
	uint64_t expires_ns;
	const struct rp_peer *peer;
	uint64_t biscuit_number;
	struct rp_rate repeats; /* To strangers. */
	struct rp_bill bill;
	struct rp_frame frame;
};

struct rp_answers {
	struct rp_answer ring[RP_ANSWERS_MAX];
	uint64_t added;
};

/* Makes room for an answer. The caller fills in the rest of it. */
struct rp_answer *rp_answers_add(struct rp_answers *answers, const struct rp_peer *peer,
				 const uint8_t hello_mac[RP_MAC_LEN], const struct instant *now);

/* Both return NULL if there is none. Only the first minds an answer's age. */
struct rp_answer *rp_answers_find(struct rp_answers *answers, const uint8_t hello_mac[RP_MAC_LEN],
				  const struct instant *now);
const struct rp_answer *rp_answers_with_biscuit(const struct rp_answers *answers, uint64_t number);

void rp_answers_forget(struct rp_answers *answers, const struct rp_peer *peer);
