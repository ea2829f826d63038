/* The connections of the control socket: lines in, bytes out (docs/control.md).
 *
 * Each client gets a bounded slice of a turn of the loop, and none is read from while its answer is
 * unwritten. So one that floods or stalls costs a bounded amount and holds up nobody. When all
 * places are taken, a newcomer displaces the client that has been idle longest. */
#pragma once

#include "daemon/engine/core/state.h"

#define CLIENTS_MAX 64

/* Takes over @fd, a listening socket that does not block, in place of any before of its kind. */
void control_serve(struct engine *engine, int fd, bool is_read_only);
void control_stop(struct engine *engine);
