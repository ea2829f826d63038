/* One connection to a daemon's control socket (docs/control.md).
 *
 * The other end reads packets from the network, so what it says is bounded in size and time, and
 * is shown only through screen.h. Nothing here logs unless it says so. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <sys/un.h>

#define CLIENT_LINE_MAX (64U << 20)
/* How long a daemon may be silent when it has nothing to wait for. */
#define CLIENT_PATIENCE_S 5

struct client {
	int fd;
	const char *path; /* Borrowed. */
	int patience_s;
	bool answered; /* Some of the reply has come. */
	char *buffer;
	size_t start, scanned, end, size; /* Unread bytes; those before @scanned hold no newline. */
};

/* Connects and sends @request, which ends with its empty line. Each read then waits for at most
 * @patience_s, or for ever if that is 0. Call client_fini() whatever the result. */
MUST_USE int client_ask(struct client *client, const char *path, const char *request,
			int patience_s);
void client_fini(struct client *client);

/* Valid until the next read. */
struct reply_line {
	const char *key, *value;
};

/* Reads the next `key=value` line. Returns 1; or 0 at `errno=N`, with N in @result; or an error:
 * -EPROTONOSUPPORT if this is another implementation's socket, -EPROTO for a malformed reply,
 * -ECONNRESET for one that is cut short, -EAGAIN for silence. */
MUST_USE int client_read(struct client *client, struct reply_line *line, int *result);
/* Whether a whole line has already arrived, which poll() would not show. */
bool client_has_line(struct client *client);

/* Logs one line that says what @error, from a function above, means for the user. */
void client_complain(const struct client *client, int error);
