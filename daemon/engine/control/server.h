/* The connections of the control socket: lines in, bytes out (docs/control.md).
 *
 * Each client gets a bounded slice of a turn of the loop, and none is read from while its answer is
 * unwritten. So one that floods or stalls costs a bounded amount and holds up nobody. When all
 * places are taken, a newcomer displaces the client that has been idle longest. */
#pragma once

#include "config/request/text.h"
#include "daemon/engine/core/state.h"

#define CLIENTS_MAX 64
/* A client that follows events is cut off when this much is unread. */
#define CLIENT_BACKLOG_MAX (1U << 20)

enum client_phase {
	CLIENT_IDLE,	  /* Before the first line of a request. */
	CLIENT_READING,	  /* Before its empty line. */
	CLIENT_WAITING,	  /* Until client_finish(). */
	CLIENT_LISTING,	  /* The answer is being made, peer by peer. */
	CLIENT_FOLLOWING, /* Gets events until it leaves. */
	CLIENT_LEAVING,	  /* Is closed once it has its answer. */
};

struct client {
	TAILQ_ENTRY(client) link;
	struct engine *engine;
	ev_io reader, writer;
	struct buffer in, out;
	bool input_ended;
	enum client_phase phase;

	/* Of the request under way: see commands.c. */
	const struct command *command;
	struct request_parser parser;
	struct node_cursor cursor;
	uint64_t ticket;	/* Of a reload. */
	struct dh_public peer;	/* Of a rekey, with... */
	uint64_t old_exchanges; /* ...its count of exchanges before. */
	ev_timer timeout;
};

/* Takes over @fd, a listening socket that does not block. */
void control_serve(struct engine *engine, int fd);
void control_stop(struct engine *engine);

/* Neither closes the client or calls the node; the loop does the rest. */
void client_finish(struct client *client, int error); /* Ends the answer with this errno. */
void client_wake(struct client *client);	      /* Has what was added to @out written. */
