/*
 * Probes: padded frames that the peer acknowledges (docs/protocol.md). They find the limit of its
 * path, show that it is still there, and try another path.
 *
 * A round is a probe of the size on trial, and then a small one. If only the small one is
 * acknowledged, the size has missed. If neither is, the round says nothing.
 */
#pragma once

#include "daemon/wireguard/state/state.h"

/* For WG_TIMER_PROBE. */
void wg_probe_ring(struct wg_peer *peer, const struct instant *now);

MUST_USE enum wg_verdict wg_probe_take_ack(struct wg_peer *peer, const struct channel_frame *ack,
					   const struct instant *now);

MUST_USE bool wg_probe_answer(struct wg_peer *peer, struct channel_frame *ack,
			      const struct channel_frame *probe, const struct instant *now);
/* Beside a persistent keepalive, which no peer answers: has a silent one called afresh. */
void wg_probe_presence(struct wg_peer *peer, const struct instant *now);
