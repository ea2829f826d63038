/* A peer's timers, and the events that set them (WireGuard paper, section 6).
 *
 * Traffic moves deadlines all the time, nearly always to later. So a deadline is only a number, and
 * the peer has one alarm in the device's heap, which is never late but may be early. */
#pragma once

#include "daemon/wireguard/state/state.h"

/* Cancels everything. Also what makes a zeroed struct ready. */
void wg_timers_stop(struct wg_peer *peer);
void wg_timers_arm(struct wg_peer *peer, enum wg_timer timer, uint64_t due_ns);

/* Draws the jitter of the next WG_TIMER_DEAD. */
void wg_timers_draw_dead_jitter(struct wg_peer *peer);
/* Restarts the interval of the persistent keepalive, if there is one. */
void wg_timers_persist(struct wg_peer *peer, const struct instant *now);

void wg_timers_initiation_sent(struct wg_peer *peer, const struct instant *now);
/* A handshake message that has no retry of its own: a response, or an initiation in parts. */
void wg_timers_aside_sent(struct wg_peer *peer, const struct instant *now);
/* We took a response, or the peer confirmed the session that ours made. */
void wg_timers_handshake_complete(struct wg_peer *peer, const struct instant *now);
/* Under the current session. @data is false for a keepalive. This and the same for receiving return
 * whether the session is due to be replaced. */
MUST_USE bool wg_timers_transport_sent(struct wg_peer *peer, bool data, const struct instant *now);

void wg_timers_anything_received(struct wg_peer *peer, const struct instant *now);
MUST_USE bool wg_timers_transport_received(struct wg_peer *peer, const struct instant *now);
void wg_timers_data_received(struct wg_peer *peer, const struct instant *now);

/* So many large packets make a flow that would soon miss its path. */
#define BUSY_LARGE_PACKETS 8

/* Arms WG_TIMER_PROBE for the large packets that have been counted, unless a search is under way.
 */
void wg_timers_plan_search(struct wg_peer *peer, const struct instant *now);
