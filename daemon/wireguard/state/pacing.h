/* Keeps the queue short when a link of this host is the bottleneck (docs/performance.md).
 *
 * Below our socket all of a peer's flows look like one. So a peer whose datagrams are seen to wait
 * there is paced: it may have only a few milliseconds' worth below us, and the rest waits here,
 * flow by flow. Every other peer goes past it. wireguard.h declares wg_device_departed(). */
#pragma once

#include "daemon/wireguard/packet/fair_queue.h"
#include "daemon/wireguard/state/state.h"

#define PACING_BEGINS_NS (5 * NS_PER_MS) /* A delay that makes a peer paced... */
#define PACING_AIM_NS (2 * NS_PER_MS)	 /* ...and the one that is then kept. */
#define PACED_LEN_MAX ((size_t)2 << 20)
#define PACED_TOTAL_LEN_MAX ((size_t)16 << 20)

struct wg_pacer {
	TAILQ_ENTRY(wg_pacer) link; /* In the device's list, while @is_ready. */
	struct wg_peer *peer;
	bool is_ready;		    /* It may have something to release. */
	bool is_leaving;	    /* It releases everything, and then ends. */
	uint32_t sent, departed;    /* Counts of bytes, which wrap. */
	uint32_t limit;		    /* For their difference. */
	uint64_t delay_ns;	    /* Of the last departure. */
	uint64_t moved_ns, slow_ns; /* When there last was one, and one that had to wait. */
	struct wg_fair_queue queue;
};

/* The first of the peers that are ready, which goes to the end of their list. */
struct wg_peer *wg_pacing_take_turn(struct wg_device *device);

/* The next three are for a peer that has a pacer. */
MUST_USE enum wg_verdict wg_pacing_push(struct wg_peer *peer, const struct packet *packet,
					const struct instant *now);
/* The next packet that may go, to be freed. After NULL the peer is not ready, and may have no
 * pacer. */
struct wg_copy *wg_pacing_release(struct wg_peer *peer, const struct instant *now);
/* So much makes a burst, which must be watched. */
size_t wg_pacing_burst_len(const struct wg_peer *peer);

/* For a watched burst that ends with the last packet sent under the current session. */
uint64_t wg_pacing_ticket(const struct wg_peer *peer);

/* For WG_TIMER_PACING. */
void wg_pacing_check(struct wg_peer *peer, const struct instant *now);
/* Accepts a peer that has no pacer. Returns how many packets it dropped. */
size_t wg_pacing_stop(struct wg_peer *peer);
