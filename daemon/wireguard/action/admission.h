/* Which initiations and responses get to cost us a DH, and in what order (WireGuard paper, section
 * 5.3).
 *
 * Macs are checked on arrival, so junk takes no room in the backlog, and cookie replies go out even
 * while it is full. Under load, a message with a good cookie from a peer's known endpoint has a
 * rate limit and a queue that strangers cannot use up, not even from the same address. */
#pragma once

#include "daemon/wireguard/state/state.h"

/* We are under load while this many messages wait, and for a second after. */
#define LOAD_THRESHOLD (BACKLOG_MAX / 8)
#define LOAD_LINGER_NS NS_PER_S

/* A cookie reply costs a send, which is most of what a flood can make us spend. All strangers
 * together get 10,000 a second; a known endpoint always gets its own. */
#define COOKIE_REPLY_COST_NS (100 * NS_PER_US)
#define COOKIE_REPLY_BURST 256

/* Queues an initiation or a response that has passed the gate. */
MUST_USE enum wg_verdict wg_admission_offer(struct wg_device *device,
					    const struct datagram *datagram,
					    const struct instant *now);
/* Keeps a part that has passed the gate, or else offers the initiation that it completes. */
MUST_USE enum wg_verdict wg_admission_offer_part(struct wg_device *device,
						 const struct datagram *datagram,
						 const struct instant *now);
/* Takes the next message to process. Returns false if there is none. */
MUST_USE bool wg_admission_next(struct wg_device *device, struct wg_waiting *out,
				const struct instant *now);
bool wg_admission_is_loaded(const struct wg_device *device, const struct instant *now);
/* Drops all that waits. */
void wg_admission_discard(struct wg_device *device, enum wg_verdict reason);
