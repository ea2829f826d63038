/* The one way in: every change passes through this queue, to the engine and then into the model.
 *
 * One request is open at a time. Its sockets are bound, and its messages made, before any is sent,
 * so a change that cannot be made is refused whole. */
#pragma once

#include "daemon/monitor/file/key_store.h"
#include "daemon/monitor/state/running.h"
#include "daemon/monitor/supervisor/sockets.h"
#include "daemon/monitor/supervisor/supervisor.h"

enum change_kind {
	CHANGE_RESTORES, /* Gives a new engine its sockets, and what the model has already. */
	CHANGE_FROM_FILE,
	CHANGE_FROM_CLIENT, /* Is in the state file before the engine gets it. */
	CHANGE_DECIDED,	    /* Is in the model at once, whatever becomes of the engine. */
};

struct change {
	STAILQ_ENTRY(change) link;
	enum change_kind kind;
	struct request request;
	const struct buffer
		*keys; /* In the store, for a request with settings. Borrowed. May be NULL. */
	/* Is called once, before any later change is made. @error is 0 or -errno, and is -EPIPE if
	 * the engine was lost. May be NULL. */
	void (*on_done)(const struct change *change, int error, const struct error *why);
	void *context;
	uint64_t ticket;
};

struct changes {
	struct supervisor *supervisor;
	struct sockets *sockets;
	struct running *running;
	const struct key_store *keys;

	STAILQ_HEAD(, change) queue;
	size_t queued_weight;
	bool is_open; /* The first has been sent. */
	bool is_advancing;
	bool idle;
};

/* Set the four pointers first. */
void changes_init(struct changes *changes);

/* Takes over @change->request, and leaves it empty. */
void changes_submit(struct changes *changes, struct change *change);
/* Waits, for at most @limit_s, until an engine serves and all that it has said has been heard. */
bool changes_sync(struct changes *changes, double limit_s);

/* Takes ENGINE_RESULT. Returns false if nothing was sent. */
bool changes_on_result(struct changes *changes, int error);
void changes_on_loss(struct changes *changes);
