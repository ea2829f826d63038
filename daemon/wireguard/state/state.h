/* The device and its peers, as the files under daemon/wireguard share them. Others use wireguard.h.
 */
#pragma once

#include "base/time/rate.h"
#include "base/time/stamps.h"
#include "base/time/timer.h"
#include "daemon/wireguard/handshake/backlog.h"
#include "daemon/wireguard/handshake/cookie.h"
#include "daemon/wireguard/handshake/parts.h"
#include "daemon/wireguard/handshake/ratelimit.h"
#include "daemon/wireguard/packet/allowed_ips.h"
#include "daemon/wireguard/packet/gather.h"
#include "daemon/wireguard/path/pieces.h"
#include "daemon/wireguard/path/search.h"
#include "daemon/wireguard/session/slots.h"
#include "daemon/wireguard/wireguard.h"

#include <assert.h>

/* Timers that are due together fire in this order. */
enum wg_timer {
	WG_TIMER_WIPE,	    /* A session or our pending initiation expires. */
	WG_TIMER_INITIATE,  /* An initiation was held back, for the responder's sake. */
	WG_TIMER_LONE_TWIN, /* A twin has waited in vain for its hybrid. */
	WG_TIMER_RETRY,
	WG_TIMER_KEEPALIVE,
	WG_TIMER_DEAD,
	WG_TIMER_PERSIST,
	WG_TIMER_PACING,
	WG_TIMER_PROBE,
	WG_TIMER_COUNT,
};

struct wg_timers {
	uint64_t due_ns[WG_TIMER_COUNT]; /* TIME_NEVER while not armed. */
	struct timer alarm;
	uint64_t dead_jitter_ns; /* Drawn ahead, to keep the random source off the packet path. */
	unsigned retries;
	unsigned offers; /* In a row and unanswered, however often traffic has renewed the attempt.
			  */
	bool only_calling;    /* Nothing waits for the attempt under way. */
	bool keepalive_again; /* More data came while the keepalive timer ran. */
	bool last_minute;     /* We have already asked to replace the current session. */
};

/* An initiation of ours that awaits its response. All zero while there is none. An initiation of
 * the peer's is answered at once, so it needs no place here and leaves ours alone. */
struct wg_pending {
	struct wg_index index;
	struct noise_initiator noise;
	uint64_t expires_ns;
	bool is_in_parts;
};

/* See action/probe.c. */
struct wg_prober {
	bool is_on;	    /* The peer is known to answer probes, and to join pieces. */
	bool has_small_ack; /* In this round. */
	uint8_t silent_rounds;
	uint8_t large_count; /* Packets since the last search began, as far as it matters. */
	struct wg_search search;
	struct rate answers;
	uint32_t id, first_id; /* Of the last large probe, and of the first of this size. */
	uint64_t ended_ns;     /* The last search. */
};

struct wg_peer {
	/* What each packet touches comes first. */
	struct wg_device *device;
	struct wg_pacer *pacer; /* Or NULL. */
	struct wg_slots slots;
	struct path path;
	uint64_t tx_bytes, rx_bytes;
	uint64_t heard_ns;
	uint16_t keepalive_s;
	bool is_closed;
	bool is_unreachable;   /* The socket took nothing of its last burst. */
	bool keepalive_staged; /* Any staged packet will do in its place. */
	bool endpoint_listed;  /* In the device's by_endpoint. */
	struct wg_prober prober;
	struct wg_timers timers;

	struct wg_destinations destinations;
	struct wg_prefixes prefixes;
	struct wg_staged staged;
	struct wg_pile pile;
	struct wg_partials partials;
	uint32_t piece_id;
	uint64_t left_stream_ns;

	struct dh_public key;
	struct dh_shared static_shared; /* Computed at the first handshake. */
	bool has_static_shared;
	enum wg_hybrid hybrid;
	struct wg_pending pending[WG_KIND_COUNT]; /* An offer is one of each. */
	struct wg_half *half; /* From the first part that came from its endpoint. */
	struct wg_cookie_jar cookies;
	uint64_t handshake_sent_ns;  /* Our last initiation or response. */
	uint64_t initiation_sent_ns; /* Our last initiation. */
	uint64_t initiation_taken_ns;
	struct noise_timestamp greatest_timestamp, greatest_twin;
	struct rate bucket; /* For handshakes from its endpoint, under load. */

	struct timespec last_handshake;
	uint64_t old_timestamp_ns, foreign_source_ns;
	struct ip_addr foreign_source;
	bool had_lone_twin, loses_large; /* Both since a hybrid initiation last went whole. */

	void *owner;
	LIST_ENTRY(wg_peer) link;
	struct table_entry by_key, by_endpoint;
};

struct wg_device {
	struct wire *wire;
	struct rng *rng;
	const struct wg_policy *policy;
	struct crew *crew; /* Or NULL. */
	bool up;
	uint32_t mtu;

	bool has_identity;
	struct noise_identity identity;
	struct wg_cookie_issuer cookies;

	LIST_HEAD(, wg_peer) peers;
	struct short_hash_key hash_key;
	struct table by_key, by_endpoint, indices;
	struct wg_allowed_ips allowed_ips;
	struct timer_heap timers;
	size_t staged_len, paced_len;
	TAILQ_HEAD(, wg_pacer) ready;
	struct wg_gather gather;
	struct wg_piece_store pieces;
	struct stamps stamps;
	uint64_t heard_ns; /* From any peer, in a session. */
	bool is_scattered; /* The last batch had many bursts, and left input behind. */
	size_t probe_count;
	struct rate icmp_bucket;
	uint64_t drops[WG_VERDICT_COUNT];

	uint64_t loaded_ns; /* When the backlog was last long. */
	struct rate cookie_bucket;
	struct wg_ratelimit ratelimit;
	struct wg_backlog *backlog;
	struct wg_backlog *express; /* Under load, for peers at their known endpoints. */
	struct wg_half *halves;	    /* STRANGERS_HALVES of them. */
};
static_assert(sizeof(struct wg_device) < SECRET_HEAP_MAX, "the private key must be lockable");

static inline uint64_t wg_hash_of_key(const struct wg_device *device, const struct dh_public *key)
{
	return short_hash(&device->hash_key, key, sizeof(*key));
}

static inline bool wg_takes_kind(const struct wg_peer *peer, enum wg_kind kind)
{
	return peer->hybrid != (kind == WG_HYBRID ? WG_HYBRID_NEVER : WG_HYBRID_ONLY);
}

/* The session for a frame of ours, or NULL. After a rekey, the last one does until the hello. */
static inline struct wg_session *wg_channel_of(const struct wg_peer *peer,
					       const struct instant *now)
{
	struct wg_session *current = peer->slots.at[WG_SLOT_CURRENT],
			  *previous = peer->slots.at[WG_SLOT_PREVIOUS];

	if (!wg_session_can_send(current, now))
		return NULL;
	if (current->is_with_wgd)
		return current;
	return current->kind == WG_HYBRID && age_ns(current->born_ns, now) < REKEY_TIMEOUT_NS &&
			       wg_session_can_send(previous, now) && previous->is_with_wgd
		       ? previous
		       : NULL;
}

static inline void wg_count(struct wg_device *device, enum wg_verdict verdict)
{
	if (verdict != WG_OK)
		device->drops[verdict]++;
}

static inline void wg_tell(const struct wg_peer *peer, enum wg_event event,
			   const struct instant *now)
{
	peer->device->policy->on_event(peer->owner, event, now);
}
