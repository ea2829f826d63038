/* Copies of the packets that wait for a session with one peer. @total_len, in each call, is what
 * the queues of all the device's peers hold together. */
#pragma once

#include "base/net/packet.h"
#include "daemon/wireguard/packet/verdict.h"

#include <sys/queue.h>

#define STAGED_PACKETS_MAX 128
#define STAGED_TOTAL_LEN_MAX ((size_t)16 << 20)

struct wg_copy {
	STAILQ_ENTRY(wg_copy) link;
	uint64_t since_ns;
	struct packet packet; /* In @room, with PACKET_HEADROOM and PACKET_TAILROOM. */
	uint8_t room[];
};
STAILQ_HEAD(wg_copies, wg_copy);

/* To be freed. NULL if memory is short. If @packet has only a length, the bytes are left to be
 * written. */
struct wg_copy *wg_copy_new(const struct packet *packet);
void wg_copies_free(struct wg_copies *copies);
/* The memory that a copy of @packet takes. */
size_t wg_copy_footprint(const struct packet *packet);

struct wg_staged {
	struct wg_copies packets; /* Oldest first. */
	size_t count;
};

void wg_staged_init(struct wg_staged *staged);

/* At either bound, the queue's own oldest packets make way, and are added to @displaced. If that
 * is not enough, the new packet is refused. */
MUST_USE enum wg_verdict wg_staged_push(struct wg_staged *staged, size_t *total_len,
					uint64_t *displaced, const struct packet *packet);
/* Frees the oldest @count. */
void wg_staged_drop(struct wg_staged *staged, size_t *total_len, size_t count);
