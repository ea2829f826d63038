/* Gives each engine what it needs: its device, its sockets, its configuration and the control
 * socket. */
#pragma once

#include "daemon/monitor/mode/monitor.h"

/* Starts the first engine, and waits until it serves. */
MUST_USE bool engine_start(struct monitor *m, struct error *error);
