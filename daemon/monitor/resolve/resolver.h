/* Keeps the file's names resolved: at the start, for as long as DNS does not answer, and again
 * whenever a peer does not. Each look-up is a child, so nothing waits for one. */
#pragma once

#include "daemon/monitor/resolve/names.h"

#include <ev.h>

struct host;

#define LOOKUPS_MAX 16

struct lookup {
	ev_io answer; /* Active while this place is taken. */
	ev_child child;
	struct dh_public peer;
	bool rosenpass;
	uint64_t asked_ns; /* Tells whether the name is still the same. */
};

/* A zeroed resolver is idle. */
struct resolver {
	struct lookup lookups[LOOKUPS_MAX];
	ev_timer timer;
	bool idle; /* No look-up runs, or is due. */
};

/* Begins the look-ups that are due. Call it when the names have changed. */
void resolver_update(struct host *host);
void resolver_stop(struct host *host);

/* Tries the peer's next address, from a fresh answer if DNS gives one. */
void resolver_on_unreachable(struct host *host, const struct dh_public *peer);

/* Remembers the system's name servers, unless they are the tunnel's own already. */
void resolver_note_servers(struct host *host);
