/* Keeps a doorman at the TCP port, with a channel to the engine. A new engine or port gets a new
 * one. */
#pragma once

#include "daemon/monitor/supervisor/sockets.h"
#include "daemon/monitor/supervisor/supervisor.h"

/* A zeroed door has no doorman. */
struct door {
	ev_child child;
	ev_timer rest;	     /* After one has died. */
	uint16_t port;	     /* That it was started for... */
	uint64_t started_ns; /* ...and when that engine was. */
};

/* Does nothing if all is as it should be. */
void door_follow(struct door *door, struct supervisor *supervisor, const struct listener *listener);
void door_stop(struct door *door, struct ev_loop *ev);
