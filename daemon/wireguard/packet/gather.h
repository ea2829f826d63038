/* Packets that are sorted by peer before they are sent.
 *
 * When many peers are busy, a batch has only a packet or two for each, and each of those costs a
 * send here and a wake-up there. So while input is waiting anyway, it waits here instead. The peers
 * then take their turns in the order of their oldest packets, each with all that it has. */
#pragma once

#include "daemon/wireguard/packet/staged.h"

#define GATHER_BURSTS_MIN 8 /* In one batch. With fewer, there is nothing to gain. */
#define GATHER_LEN_MAX ((size_t)2 << 20)

/* One peer's. A zeroed pile is empty. */
struct wg_pile {
	TAILQ_ENTRY(wg_pile) link;
	struct wg_copies packets;
};

struct wg_gather {
	TAILQ_HEAD(, wg_pile) piles; /* Those that have packets. */
	size_t len;		     /* Of the memory that they take. */
};

MUST_USE enum wg_verdict wg_gather_push(struct wg_gather *gather, struct wg_pile *pile,
					const struct packet *packet);
/* The oldest packet of @pile, to be freed; or NULL. */
struct wg_copy *wg_gather_pop(struct wg_gather *gather, struct wg_pile *pile);
