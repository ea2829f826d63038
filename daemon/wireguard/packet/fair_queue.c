#include "daemon/wireguard/packet/fair_queue.h"

#include "base/net/frame.h"
#include "daemon/wireguard/packet/ecn.h"
#include "daemon/wireguard/packet/inner.h"

#include <stdlib.h>

#define QUANTUM 1500
#define PORTS_LEN 4

void wg_fair_init(struct wg_fair_queue *queue)
{
	memset(queue, 0, sizeof(*queue));
	STAILQ_INIT(&queue->fresh);
	STAILQ_INIT(&queue->old);
	for (size_t i = 0; i < FAIR_FLOWS; i++)
		STAILQ_INIT(&queue->flows[i].packets);
}

/* By the addresses and the protocol, and the ports where they are sure to be there. */
uint8_t wg_fair_flow_of(const struct packet *packet, const struct short_hash_key *key)
{
	const uint8_t *ip = packet->data;
	const bool is_v4 = inner_family(ip) == AF_INET;
	const size_t ports_at = is_v4 ? 4 * (size_t)(ip[0] & 0xf) : INNER_IPV6_HEADER_LEN;
	const bool is_fragment = is_v4 && load_be16(&ip[6]) & (IP_MF | IP_OFFMASK);
	uint8_t name[1 + PORTS_LEN + 32] = {ip[is_v4 ? 9 : 6]};

	if ((name[0] == IPPROTO_TCP || name[0] == IPPROTO_UDP) && !is_fragment &&
	    ports_at + PORTS_LEN <= packet->len)
		memcpy(&name[1], &ip[ports_at], PORTS_LEN);
	memcpy(&name[1 + PORTS_LEN], inner_source(ip), is_v4 ? 8 : 32);
	return (uint8_t)(short_hash(key, name, sizeof(name)) % FAIR_FLOWS);
}

void wg_fair_push(struct wg_fair_queue *queue, struct wg_copy *copy,
		  const struct short_hash_key *key, const struct instant *now)
{
	const struct packet *packet = &copy->packet;
	struct wg_flow *flow = &queue->flows[frame_begins(packet->data, packet->len)
						     ? packet->data[PIECE_FLOW_AT]
						     : wg_fair_flow_of(packet, key)];

	copy->since_ns = now->ns;
	STAILQ_INSERT_TAIL(&flow->packets, copy, link);
	flow->len += wg_copy_footprint(&copy->packet);
	queue->len += wg_copy_footprint(&copy->packet);
	if (flow->is_listed)
		return;
	flow->is_listed = true;
	flow->credit = QUANTUM;
	STAILQ_INSERT_TAIL(&queue->fresh, flow, link);
}

static struct wg_copy *take(struct wg_fair_queue *queue, struct wg_flow *flow)
{
	struct wg_copy *copy = STAILQ_FIRST(&flow->packets);

	if (!copy)
		return NULL;
	STAILQ_REMOVE_HEAD(&flow->packets, link);
	flow->len -= wg_copy_footprint(&copy->packet);
	queue->len -= wg_copy_footprint(&copy->packet);
	return copy;
}

/* The interval over the square root of @count, which is found in 256ths, bit by bit. */
static uint64_t drop_gap_ns(uint32_t count)
{
	uint64_t root = 0;

	for (uint64_t bit = 1 << 23; bit; bit >>= 1)
		root |= (root | bit) * (root | bit) <= (uint64_t)count << 16 ? bit : 0;
	return CODEL_INTERVAL_NS * 256 / root;
}

/* CoDel's verdict on a packet that has just left @flow. */
static bool is_due_a_drop(struct wg_flow *flow, const struct wg_copy *copy,
			  const struct instant *now)
{
	if (now->ns < copy->since_ns + CODEL_TARGET_NS || flow->len <= QUANTUM) {
		flow->late_ns = 0;
		flow->is_dropping = false;
		return false;
	}
	if (!flow->late_ns)
		flow->late_ns = now->ns + CODEL_INTERVAL_NS;
	if (now->ns < (flow->is_dropping ? flow->drop_ns : flow->late_ns))
		return false;
	if (flow->is_dropping) {
		flow->drop_count++;
	} else { /* Begin near the rate that was last needed, if that was not long ago. */
		const bool is_recent = now->ns < flow->drop_ns + 16 * CODEL_INTERVAL_NS;

		flow->drop_count = is_recent && flow->drop_count > 2 ? flow->drop_count - 2 : 1;
		flow->drop_ns = now->ns;
		flow->is_dropping = true;
	}
	flow->drop_ns += drop_gap_ns(flow->drop_count);
	return true;
}

/* A packet that can carry the mark of congestion gets that instead. */
static struct wg_copy *take_survivor(struct wg_fair_queue *queue, struct wg_flow *flow,
				     uint64_t *drops, const struct instant *now)
{
	struct wg_copy *copy;

	while ((copy = take(queue, flow)) && is_due_a_drop(flow, copy, now)) {
		if (!frame_begins(copy->packet.data, copy->packet.len) &&
		    wg_ecn_encapsulate(copy->packet.data)) {
			wg_ecn_decapsulate(copy->packet.data, IPTOS_ECN_CE);
			break;
		}
		free(copy);
		++*drops;
	}
	return copy;
}

struct wg_copy *wg_fair_pop(struct wg_fair_queue *queue, uint64_t *drops, const struct instant *now)
{
	for (;;) {
		struct wg_flows *list = STAILQ_EMPTY(&queue->fresh) ? &queue->old : &queue->fresh;
		struct wg_flow *flow = STAILQ_FIRST(list);

		if (!flow)
			return NULL;

		const bool has_turn = flow->credit > 0;
		struct wg_copy *copy = has_turn ? take_survivor(queue, flow, drops, now) : NULL;

		if (copy) {
			flow->credit -= (int)copy->packet.len;
			return copy;
		}
		/* A fresh flow that has emptied goes round once as an old one, so that it cannot
		 * stay ahead by sending little and often. */
		STAILQ_REMOVE_HEAD(list, link);
		flow->credit += has_turn ? 0 : QUANTUM;
		flow->is_listed = !has_turn || list == &queue->fresh;
		if (flow->is_listed)
			STAILQ_INSERT_TAIL(&queue->old, flow, link);
	}
}

size_t wg_fair_shed(struct wg_fair_queue *queue)
{
	struct wg_flow *longest = queue->flows;
	size_t count = 0;

	for (struct wg_flow *flow = queue->flows; flow < queue->flows + FAIR_FLOWS; flow++)
		longest = flow->len > longest->len ? flow : longest;
	for (const size_t kept_len = longest->len / 2; longest->len > kept_len; count++)
		free(take(queue, longest));
	return count;
}
