/* What a peer does when one of its timers is due (WireGuard paper, section 6). */
#pragma once

#include "daemon/wireguard/state/state.h"

/* Call when the peer's alarm has come out of the heap. */
void wg_alarm_ring(struct wg_peer *peer, const struct instant *now);
