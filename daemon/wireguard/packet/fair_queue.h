/* A queue for each inner flow, served in turn, and each kept short by CoDel's rule (RFC 8289 and
 * RFC 8290). A flow that has had nothing waiting goes first. Each flow keeps its order. */
#pragma once

#include "base/time/clock.h"
#include "crypto/short_hash.h"
#include "daemon/wireguard/packet/staged.h"

#define FAIR_FLOWS 256
#define CODEL_TARGET_NS (5 * NS_PER_MS)
#define CODEL_INTERVAL_NS (100 * NS_PER_MS)

struct wg_flow {
	STAILQ_ENTRY(wg_flow) link;
	struct wg_copies packets;
	size_t len;
	int credit; /* Bytes left of its turn. */
	bool is_listed, is_dropping;
	uint32_t drop_count;
	uint64_t late_ns; /* When its delay will have been too long for an interval; or 0. */
	uint64_t drop_ns;
};

struct wg_fair_queue {
	STAILQ_HEAD(wg_flows, wg_flow) fresh, old;
	size_t len; /* Of the memory that its packets take. */
	struct wg_flow flows[FAIR_FLOWS];
};

void wg_fair_init(struct wg_fair_queue *queue);

/* Takes over @copy, which has an IP header. */
/* A piece has its packet's flow in the top byte of its number, so that it keeps its place. */
#define PIECE_FLOW_AT (FRAME_HEADER_LEN + 3)
uint8_t wg_fair_flow_of(const struct packet *packet, const struct short_hash_key *key);
void wg_fair_push(struct wg_fair_queue *queue, struct wg_copy *copy,
		  const struct short_hash_key *key, const struct instant *now);
/* The next packet to send, to be freed; or NULL. Adds those that it drops to @drops. */
struct wg_copy *wg_fair_pop(struct wg_fair_queue *queue, uint64_t *drops,
			    const struct instant *now);
/* Drops the older half of the longest flow, and returns how many that was. */
size_t wg_fair_shed(struct wg_fair_queue *queue);
