/* Finding the daemons that a command line means, and asking them for their status.
 * Each function reports its own failures. */
#pragma once

#include "base/buffer.h"
#include "daemon/wgctl/cli/command.h"
#include "daemon/wgctl/client/client.h"

#include <jansson.h>
#include <time.h>

#define SOCKET_OPTION                                                                 \
	{                                                                             \
		"socket", "PATH", "the control socket of a --keys-only daemon", false \
	}

struct daemon {
	char *path;	/* Of its socket. */
	json_t *status; /* The interface, with its "peers"; NULL if it gave none. */
	char *name;	/* As it says, or else as its socket is named. */
	time_t status_time;
	int error; /* Why it gave no status. */
};

struct daemons {
	struct daemon *items;
	size_t count, answered_count;
};

/* Asks the daemon at --socket, or else that of the interface named by the first operand, or else
 * all of them, passing over the sockets of other implementations. Returns EXIT_FAILED if one did
 * not answer; the others are still in @out. Call daemons_fini() whatever the result. */
MUST_USE enum exit_status daemons_ask(struct daemons *out, const struct call *call);
/* The same, but it is a failure if there is none. */
MUST_USE enum exit_status daemons_ask_some(struct daemons *out, const struct call *call);
/* The same for a command that works on one daemon: with EXIT_OK, @out has exactly that one. */
MUST_USE enum exit_status daemons_ask_one(struct daemons *out, const struct call *call);
/* If the call names no daemon, adds each tunnel that has left its state behind, or whose unit is
 * enabled, and that has no socket. Returns EXIT_FAILED if there is one. */
MUST_USE enum exit_status daemons_add_missing(struct daemons *daemons, const struct call *call);

void daemons_fini(struct daemons *daemons);
/* The list of the interfaces that answered. */
void daemons_print_json(const struct daemons *daemons, bool one_line);

/* Reads the status of the daemon at @path. Logs nothing: the error is for client_complain(). */
MUST_USE int daemon_read_status(json_t **out, struct client *client, const char *path);
/* Replaces @daemon->status with a new one. Keeps the old if that fails. */
MUST_USE bool daemon_refresh(struct daemon *daemon);
/* Appends the path of every control socket in the usual place, each with its NUL. Returns 0 or
 * -errno, and logs nothing. */
MUST_USE int daemons_list_sockets(struct buffer *out);
/* Whether a link of this name carries traffic, whoever drives it. A crashed wgd's does not. */
bool interface_is_running(const char *name);
