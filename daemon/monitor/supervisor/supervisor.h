/* Keeps an engine running, and submits requests to it.
 *
 * An engine that dies, hangs or says what it must not is replaced, with back-off, by one that gets
 * the same sockets and configuration. The interface and its routes stay, so meanwhile packets wait
 * or are dropped, and none leaves in the clear. */
#pragma once

#include "base/error.h"
#include "config/request/request.h"
#include "daemon/ipc/channel.h"
#include "daemon/sandbox/sandbox.h"

struct host;
struct loaded;

/* A request that the engine has yet to answer. */
struct submission {
	STAILQ_ENTRY(submission) link;
	/* Gets 0 or -errno, in the order in which the engine committed this and others. May be
	 * NULL. */
	void (*on_result)(struct host *host, void *context, int error);
	void *context;
};

struct supervisor {
	struct channel channel;
	struct sandbox_user user; /* For each engine; root's id leaves it as we are. */
	ev_child child;		  /* Active while there is a process. */
	bool gone;		  /* The opposite. */
	bool wanted;
	bool serving;	 /* It has its configuration and the control socket. */
	bool has_served; /* Some engine has. Until then, a failure is final. */
	STAILQ_HEAD(, submission) submissions;
	bool awaits_endpoints;

	ev_timer restart, ping;
	uint64_t started_ns;
	double restart_delay_s;
	unsigned pings_unanswered;
};

/* Starts the first engine, and waits until it serves. */
MUST_USE bool supervisor_start(struct host *host, struct error *error);
/* Ends the engine and waits for that. Does nothing if there is none. */
void supervisor_stop(struct host *host);
/* Replaces the engine. */
void supervisor_restart(struct host *host, const char *why);

/* Submits @request without waiting. With no engine it is dropped. */
void supervisor_tell(struct host *host, const struct request *request);
/* Submits @request, with the public keys of @file unless that is NULL, and waits. Calls @on_commit,
 * unless that is NULL, before any later message is handled. Returns 0 or -errno: -EPIPE if the
 * engine was lost. */
MUST_USE int supervisor_ask(struct host *host, const struct request *request,
			    const struct loaded *file,
			    void (*on_commit)(struct host *host, void *context), void *context);
/* Waits, a few seconds at most, until an engine serves and all that it has said has been heard. */
bool supervisor_sync(struct host *host);

/* For from_engine.c. Returns false if nothing was submitted. */
bool supervisor_on_result(struct host *host, int error);
