/* Copies of the packets that wait for a session with one peer. @total_len, in each call, is what
 * the queues of all the device's peers hold together. */
#pragma once

#include "base/net/packet.h"
#include "daemon/wireguard/packet/verdict.h"

#include <sys/queue.h>

#define STAGED_PACKETS_MAX 128
#define STAGED_TOTAL_LEN_MAX ((size_t)16 << 20)

struct wg_staged_packet {
	STAILQ_ENTRY(wg_staged_packet) link;
	struct packet packet; /* In @room, with PACKET_HEADROOM and PACKET_TAILROOM. */
	uint8_t room[];
};

struct wg_staged {
	STAILQ_HEAD(, wg_staged_packet) packets; /* Oldest first. */
	size_t count;
};

void wg_staged_init(struct wg_staged *staged);

/* At either bound, the queue's own oldest packets make way, and are added to @displaced. If that
 * is not enough, the new packet is refused. */
MUST_USE enum wg_verdict wg_staged_push(struct wg_staged *staged, size_t *total_len,
					uint64_t *displaced, const struct packet *packet);
/* Frees the oldest @count. */
void wg_staged_drop(struct wg_staged *staged, size_t *total_len, size_t count);
