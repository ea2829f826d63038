/* One connection of the control socket, and how its answer is ended. */
#pragma once

#include "config/request/text.h"
#include "daemon/engine/core/state.h"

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
	struct entrance *entrance;
	ev_io reader, writer;
	struct buffer in, out;
	bool input_ended;
	enum client_phase phase;

	/* Of the request under way: see commands.c. */
	const struct command *command;
	struct request_parser parser;
	struct node_cursor cursor;
	enum engine_message errand; /* What the monitor has been asked to do, under... */
	uint64_t ticket;	    /* ...this ticket, which is otherwise 0. */
	struct dh_public peer;	    /* Of a rekey, with... */
	uint64_t old_exchanges;	    /* ...its count of exchanges before. */
	ev_timer timeout;
};

/* Neither closes the client or calls the node; the loop does the rest. */
void client_finish(struct client *client, int error); /* Ends the answer with this errno. */
void client_wake(struct client *client);	      /* Has what was added to @out written. */
