#include "rosenpass/answers.h"

#include <string.h>

struct rp_answer *rp_answers_add(struct rp_answers *answers, const struct rp_peer *peer,
				 const uint8_t hello_mac[RP_MAC_LEN], const struct instant *now)
{
	struct rp_answer *answer = &answers->ring[answers->added++ % RP_ANSWERS_MAX];

	if (answers->added - answers->expired > RP_ANSWERS_MAX)
		answers->expired++;
	*answer = (struct rp_answer){.peer = peer, .expires_ns = now->ns + RP_ANSWER_LIFETIME_NS};
	memcpy(answer->hello_mac, hello_mac, RP_MAC_LEN);
	return answer;
}

struct rp_answer *rp_answers_find(struct rp_answers *answers, const uint8_t hello_mac[RP_MAC_LEN],
				  const struct instant *now)
{
	for (struct rp_answer *a = answers->ring; a < answers->ring + RP_ANSWERS_MAX; a++)
		if (now->ns < a->expires_ns && secret_equal(a->hello_mac, hello_mac, RP_MAC_LEN))
			return a;
	return NULL;
}

const struct rp_answer *rp_answers_with_biscuit(const struct rp_answers *answers, uint64_t number)
{
	for (const struct rp_answer *a = answers->ring; a < answers->ring + RP_ANSWERS_MAX; a++)
		if (a->biscuit_number == number)
			return a;
	return NULL;
}

uint64_t rp_answers_deadline_ns(const struct rp_answers *answers)
{
	if (answers->expired == answers->added)
		return TIME_NEVER;
	return answers->ring[answers->expired % RP_ANSWERS_MAX].expires_ns;
}

void rp_answers_expire(struct rp_answers *answers, const struct instant *now)
{
	while (rp_answers_deadline_ns(answers) <= now->ns)
		secret_wipe(&answers->ring[answers->expired++ % RP_ANSWERS_MAX].frame,
			    sizeof(struct rp_frame));
}

void rp_answers_forget(struct rp_answers *answers, const struct rp_peer *peer)
{
	for (struct rp_answer *a = answers->ring; a < answers->ring + RP_ANSWERS_MAX; a++)
		if (a->peer == peer)
			memset(a, 0, sizeof(*a));
}
