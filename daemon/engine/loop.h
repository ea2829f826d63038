/* Starts the node, and gives it its part of each turn of the loop: timers and Rosenpass's jobs. */
#pragma once

#include "daemon/engine/core/state.h"

/* Enters the sandbox and makes the node. Takes over @tun_fd, which is -1 with keys only. */
MUST_USE bool loop_start(struct engine *engine, int tun_fd);
