/* A peer's timers, and the events that set them (WireGuard paper, section 6).
 *
 * Traffic moves deadlines all the time, nearly always to later. So a deadline is only a number, and
 * the peer has one alarm in the device's heap, which is never late but may be early. */
#pragma once

#include "base/time/timer.h"

struct wg_peer;

/* Timers that are due together fire in this order. */
enum wg_timer {
	WG_TIMER_WIPE,	   /* A session or our pending initiation expires. */
	WG_TIMER_INITIATE, /* An initiation was held back, for the responder's sake. */
	WG_TIMER_RETRY,
	WG_TIMER_KEEPALIVE,
	WG_TIMER_DEAD,
	WG_TIMER_PERSIST,
	WG_TIMER_COUNT,
};

struct wg_timers {
	uint64_t due_ns[WG_TIMER_COUNT]; /* TIME_NEVER while not armed. */
	struct timer alarm;
	uint64_t dead_jitter_ns; /* Drawn ahead, to keep the random source off the packet path. */
	unsigned retries;
	bool only_calling;    /* Nothing waits for the attempt under way. */
	bool keepalive_again; /* More data came while the keepalive timer ran. */
	bool last_minute;     /* We have already asked to replace the current session. */
};

/* Cancels everything. Also what makes a zeroed struct ready. */
void wg_timers_stop(struct wg_peer *peer);
void wg_timers_arm(struct wg_peer *peer, enum wg_timer timer, uint64_t due_ns);
/* Call when the alarm has come out of the heap. */
void wg_timers_fire(struct wg_peer *peer, const struct instant *now);

/* Restarts the interval of the persistent keepalive, if there is one. */
void wg_timers_persist(struct wg_peer *peer, const struct instant *now);

void wg_timers_initiation_sent(struct wg_peer *peer, const struct instant *now);
void wg_timers_response_sent(struct wg_peer *peer, const struct instant *now);
/* We took a response, or the peer confirmed the session that ours made. */
void wg_timers_handshake_complete(struct wg_peer *peer, const struct instant *now);
/* Under the current session. @data is false for a keepalive. */
void wg_timers_transport_sent(struct wg_peer *peer, bool data, const struct instant *now);

void wg_timers_anything_received(struct wg_peer *peer, const struct instant *now);
void wg_timers_transport_received(struct wg_peer *peer, const struct instant *now);
void wg_timers_data_received(struct wg_peer *peer, const struct instant *now);
