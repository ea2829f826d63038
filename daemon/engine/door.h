/* How streams come and go: from the doorman, from the monitor, and away once no peer uses them. */
#pragma once

#include "daemon/engine/core/state.h"

/* For MONITOR_DOOR and MONITOR_STREAM. */
bool door_on_doorman(void *engine, struct message *message);
bool door_on_dialled(void *engine, struct message *message);

/* Asks the monitor for the streams that are wanted. */
void door_dial(struct engine *engine);

/* A peer has moved. If that was to a stream that was accepted, the stream is now proven. */
void door_on_roamed(struct engine *engine, const struct peer_status *peer);
