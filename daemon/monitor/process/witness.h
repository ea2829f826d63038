/* Tells which routes a group of processes adds, as against any other program at the same time.
 *
 * The kernel's notice of a route has the id of the process that asked for it, but `ip` is long gone
 * when that is read. So the notice itself stops the group, until we have asked whose the id is. */
#pragma once

#include "tun/kernel/network/route.h"

#include <ev.h>

struct witness {
	route_fn *on_route; /* The group stands still during the call. */
	void *context;

	pid_t group;
	struct netlink notices;
	ev_io reader;
	ev_timer again; /* The stop can come after its notice has been read. */
};

/* Returns 0 or -errno. Call witness_stop() either way. */
MUST_USE int witness_start(struct witness *witness, struct ev_loop *ev, pid_t group);
void witness_stop(struct witness *witness, struct ev_loop *ev);
