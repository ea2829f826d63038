/* Every change of configuration, from the monitor or from a client, in the order of arrival.
 *
 * A change is committed whole or refused whole. One that needs other sockets waits for the monitor
 * to make them, and those behind it wait too. The monitor hears of each commit before the client
 * does, so that it can give a new engine the same configuration. */
#pragma once

#include "daemon/engine/core/state.h"

struct client;
typedef void change_answer(struct client *client, int error);

/* Takes over @request. The result goes to @answer, or to the monitor if @client is NULL. */
void changes_add(struct engine *engine, struct request *request, struct client *client,
		 change_answer *answer);
/* Takes over the sockets. Returns false if no change was waiting for them. */
bool changes_on_sockets(struct engine *engine, const struct sockets_grant *grant);

/* The client's changes go on without it. */
void changes_forget_client(struct engine *engine, const struct client *client);
void changes_drop(struct engine *engine);
