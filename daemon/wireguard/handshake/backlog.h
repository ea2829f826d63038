/* A queue of initiations and responses that wait for their DHs. A zeroed struct is empty. */
#pragma once

#include "base/net/packet.h"
#include "base/time/clock.h"
#include "daemon/wireguard/packet/messages.h"

/* A full queue refuses new arrivals. */
#define BACKLOG_MAX 1024

struct wg_waiting {
	union {
		uint8_t type[4];
		struct wg_initiation initiation;
		struct wg_response response;
	};
	struct path from;
	uint64_t arrived_ns;
};

struct wg_backlog {
	size_t head, count;
	struct wg_waiting ring[BACKLOG_MAX];
};

/* Copies an initiation or a response that has passed the gate. */
MUST_USE bool wg_backlog_push(struct wg_backlog *backlog, const struct datagram *datagram,
			      const struct instant *now);
/* The oldest, or NULL. It is good until the next push. */
const struct wg_waiting *wg_backlog_pop(struct wg_backlog *backlog);
/* When the oldest arrived, or TIME_NEVER. */
uint64_t wg_backlog_since_ns(const struct wg_backlog *backlog);
