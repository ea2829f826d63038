/* The requests of the control socket, and their answers (docs/control.md). */
#pragma once

#include "daemon/engine/control/client.h"

/* Takes one line of a client that is CLIENT_IDLE or CLIENT_READING. */
void commands_on_line(struct client *client, const char *line, size_t len);
/* Adds the next peer, or the end, to the answer of a client that is CLIENT_LISTING. */
void commands_list_next(struct client *client);

/* These answer the clients that wait for them. */
void commands_on_answer(struct engine *engine, const struct errand_answer *answer);
void commands_on_rotated(struct engine *engine, const struct peer_status *peer);
