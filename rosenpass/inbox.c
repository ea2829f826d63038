#include "rosenpass/inbox.h"

#include <stdlib.h>
#include <string.h>

#define LOAD_LINGERS_NS NS_PER_S

/* A job is timed by the loop's clock, which may stand still or run on through a suspend. */
#define WORK_MIN_NS (250 * NS_PER_US)
#define WORK_MAX_NS (20 * NS_PER_MS)

#define IPV6_NETWORK_LEN 8

struct rp_letter {
	TAILQ_ENTRY(rp_letter) link;
	struct rp_known *known;
	struct rp_greeting greeting;
};

void rp_inbox_init(struct rp_inbox *inbox, struct rng *rng)
{
	memset(inbox, 0, sizeof(*inbox));
	rng_fill(rng, &inbox->hash_key, sizeof(inbox->hash_key));
	for (enum rp_class class = 0; class < RP_CLASS_COUNT; class ++)
		TAILQ_INIT(&inbox->queues[class].letters);
}

static void discard(struct rp_inbox *inbox, struct rp_letter *letter)
{
	struct rp_queue *queue = &inbox->queues[letter->greeting.class];

	TAILQ_REMOVE(&queue->letters, letter, link);
	queue->count--;
	if (letter->known)
		letter->known->waiting = NULL;
	free(letter);
}

void rp_inbox_clear(struct rp_inbox *inbox)
{
	for (struct rp_queue *q = inbox->queues; q < inbox->queues + RP_CLASS_COUNT; q++) {
		for (struct rp_letter *letter = TAILQ_FIRST(&q->letters), *next; letter;
		     letter = next) {
			next = TAILQ_NEXT(letter, link);
			discard(inbox, letter);
		}
	}
}

void rp_inbox_fini(struct rp_inbox *inbox)
{
	rp_inbox_clear(inbox);
	table_fini(&inbox->known);
}

static uint64_t hash_endpoint(const struct rp_inbox *inbox, const struct endpoint *endpoint)
{
	return short_hash(&inbox->hash_key, endpoint, sizeof(*endpoint));
}

void rp_inbox_know(struct rp_inbox *inbox, struct rp_known *known, const struct endpoint *endpoint)
{
	if (endpoint_equal(&known->endpoint, endpoint))
		return;
	if (known->waiting)
		discard(inbox, known->waiting);
	if (endpoint_is_set(&known->endpoint))
		table_remove(&inbox->known, &known->entry);
	*known = (struct rp_known){.endpoint = *endpoint};
	if (endpoint_is_set(endpoint))
		table_insert(&inbox->known, &known->entry, hash_endpoint(inbox, endpoint));
}

/* Of several that name one endpoint, the first stands for all. */
static struct rp_known *find_known(const struct rp_inbox *inbox, const struct endpoint *endpoint)
{
	struct table_entry *entry = table_first(&inbox->known, hash_endpoint(inbox, endpoint));

	for (; entry; entry = table_next(entry)) {
		struct rp_known *known = CONTAINER_OF(entry, struct rp_known, entry);

		if (endpoint_equal(&known->endpoint, endpoint))
			return known;
	}
	return NULL;
}

static bool within_rate(struct rate *rate, const struct instant *now)
{
	return rate_take(rate, RP_SOURCE_GAP_NS, RP_SOURCE_BURST, now);
}

struct rp_known *rp_inbox_claim(struct rp_inbox *inbox, const struct endpoint *from,
				const struct instant *now)
{
	struct rp_known *known = find_known(inbox, from);

	return known && !known->waiting && within_rate(&known->rate, now) ? known : NULL;
}

static struct rate *source_rate(struct rp_inbox *inbox, const struct ip_addr *addr)
{
	uint64_t hash =
		short_hash(&inbox->hash_key, addr->bytes, MIN(ip_addr_len(addr), IPV6_NETWORK_LEN));

	return &inbox->sources[hash % ARRAY_LEN(inbox->sources)];
}

bool rp_inbox_admit_source(struct rp_inbox *inbox, const struct endpoint *from,
			   const struct instant *now)
{
	return within_rate(source_rate(inbox, &from->addr), now);
}

bool rp_inbox_is_loaded(const struct rp_inbox *inbox, const struct instant *now)
{
	return inbox->queues[RP_CLASS_STRANGER].count >= RP_INBOX_LOADED ||
	       now->ns < inbox->loaded_until_ns;
}

enum rp_verdict rp_inbox_put(struct rp_inbox *inbox, const struct rp_greeting *greeting,
			     struct rp_known *known, const struct instant *now)
{
	struct rp_queue *queue = &inbox->queues[greeting->class];

	/* Room comes first: a flood from many sources must not use up every source's limit. */
	if (!known && queue->count == RP_INBOX_QUEUE_MAX)
		return RP_DROP_QUEUE_FULL;
	if (!known && !rp_inbox_admit_source(inbox, &greeting->from.remote, now))
		return RP_DROP_RATE_LIMITED;

	struct rp_letter *letter = malloc(sizeof(*letter));

	if (!letter)
		return RP_DROP_NO_MEMORY;
	letter->known = known;
	letter->greeting = *greeting;
	TAILQ_INSERT_TAIL(&queue->letters, letter, link);
	queue->count++;
	if (known)
		known->waiting = letter;
	return RP_OK;
}

uint64_t rp_inbox_deadline_ns(const struct rp_inbox *inbox)
{
	if (!inbox->queues[RP_CLASS_COOKIE].count && !inbox->queues[RP_CLASS_STRANGER].count)
		return TIME_NEVER;
	return rate_ready_ns(&inbox->stranger_time, RP_STRANGER_CREDIT_NS);
}

bool rp_inbox_take(struct rp_inbox *inbox, struct rp_greeting *out, const struct instant *now)
{
	struct rp_queue *queue = inbox->queues;

	if (!queue->count && rp_inbox_deadline_ns(inbox) > now->ns)
		return false;
	while (!queue->count)
		queue++;
	if (inbox->queues[RP_CLASS_STRANGER].count >= RP_INBOX_LOADED)
		inbox->loaded_until_ns = now->ns + LOAD_LINGERS_NS;
	*out = TAILQ_FIRST(&queue->letters)->greeting;
	discard(inbox, TAILQ_FIRST(&queue->letters));
	return true;
}

void rp_inbox_charge(struct rp_inbox *inbox, struct rp_bill *bill, uint64_t work_ns,
		     const struct instant *now)
{
	if (bill->class == RP_CLASS_KNOWN)
		return;
	work_ns = MIN(MAX(work_ns, WORK_MIN_NS), WORK_MAX_NS);
	bill->work_ns += work_ns;
	rate_charge(&inbox->stranger_time, RP_STRANGER_SHARE * work_ns, now);
}

void rp_inbox_refund(struct rp_inbox *inbox, const struct rp_bill *bill)
{
	struct rp_known *known = find_known(inbox, &bill->from);

	if (bill->class != RP_CLASS_KNOWN)
		rate_refund(source_rate(inbox, &bill->from.addr), RP_SOURCE_GAP_NS);
	else if (known)
		rate_refund(&known->rate, RP_SOURCE_GAP_NS);
	rate_refund(&inbox->stranger_time, RP_STRANGER_SHARE * bill->work_ns);
}
