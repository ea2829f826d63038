/* A batch of transport packets between the steps of wireguard.h. The cipher's step needs only the
 * box and the keys that it points to, so it may run on any thread. */
#pragma once

#include "crypto/vector/batch.h"
#include "daemon/wireguard/packet/staged.h"

/* Neighbours that go to one peer form a burst. */
struct wg_outbox {
	size_t count, burst_count;
	struct aead_job jobs[BATCH_MAX];
	struct packet datagrams[BATCH_MAX];
	struct burst bursts[BATCH_MAX];
	struct wg_target {
		struct wg_peer *peer;
		struct path path; /* A copy, since the peer may roam meanwhile. */
		bool had_source, wants_rekey;
	} targets[BATCH_MAX];	   /* Of each burst. */
	struct wg_copies released; /* What came out of the peers' queues. */
	bool met_narrow_path;	   /* Then see wg_device_limit_for(). */
};

struct wg_inbox {
	size_t count;
	struct aead_job jobs[BATCH_MAX];
	struct wg_arrival {
		struct wg_session *session;
		const struct datagram *datagram;
	} arrivals[BATCH_MAX];

	size_t packet_count; /* For the interface, after the last step. */
	struct packet packets[BATCH_MAX];
	struct wg_copies joined; /* Those that came in pieces. Free them once they are delivered. */
};
