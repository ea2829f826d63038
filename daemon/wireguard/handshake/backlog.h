/* A queue of initiations and responses that wait for their DHs. A zeroed struct is empty. */
#pragma once

#include "base/net/packet.h"
#include "base/time/clock.h"
#include "daemon/wireguard/handshake/fields.h"

/* A queue that has no room for an arrival refuses it. This is room for about a thousand classical
 * messages, or 160 hybrid ones. */
#define BACKLOG_LEN (224 * 1024)
#define BACKLOG_MAX 1024

struct wg_waiting {
	struct wg_fields message;
	struct path from;
	bool was_in_parts;
};

/* A ring of bytes, in which each message follows a header. */
struct wg_backlog {
	size_t head, len, count;
	uint8_t ring[BACKLOG_LEN];
};

/* Copies an initiation or a response that has passed the gate. */
MUST_USE bool wg_backlog_push(struct wg_backlog *backlog, const struct datagram *datagram,
			      bool was_in_parts, const struct instant *now);
/* Takes out the oldest. Returns false if there is none. */
bool wg_backlog_pop(struct wg_backlog *backlog, struct wg_waiting *out);
/* When the oldest arrived, or TIME_NEVER. */
uint64_t wg_backlog_since_ns(const struct wg_backlog *backlog);
