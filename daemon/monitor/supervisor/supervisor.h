/* Keeps an engine running.
 *
 * An engine that dies, hangs or says what it must not is replaced, with back-off. The interface and
 * its routes stay, so meanwhile packets wait or are dropped, and none leaves in the clear. */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/ipc/messages.h"
#include "daemon/monitor/process/main_loop.h"

struct supervisor_setup {
	struct main_loop *loop;
	const struct message_rule *rules; /* For what the engine says. */
	void *owner;			  /* For those, and for these two. */
	void (*on_launch)(void *owner);	  /* A new engine is to be given its configuration. */
	void (*on_loss)(void *owner);
};

struct supervisor {
	struct supervisor_setup setup;
	struct channel channel;
	ev_child child; /* Active while there is a process. */
	bool gone;	/* The opposite. */
	bool wanted;
	bool serving;	 /* It has its configuration and the control socket. */
	bool has_served; /* Some engine has. Until then, a failure is final. */

	ev_timer restart, ping;
	uint64_t started_ns;
	double restart_delay_s;
	unsigned pings_unanswered;
};

/* Starts the first engine, and waits until it serves. */
MUST_USE bool supervisor_start(struct supervisor *s, const struct supervisor_setup *setup,
			       struct error *error);
/* Ends the engine and waits for that. Does nothing if there is none. */
void supervisor_stop(struct supervisor *s);
/* Replaces the engine. */
void supervisor_restart(struct supervisor *s, const char *why);
