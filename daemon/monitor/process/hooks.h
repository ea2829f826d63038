/* PreUp, PostUp, PreDown and PostDown, run as wg-quick runs them. */
#pragma once

#include "config/file/config.h"

struct host;

/* Runs the hooks of one kind in order, up to the first that fails. The state file counts each
 * before it starts, and those that it has counted are left out: a crash runs no hook twice. */
MUST_USE bool hooks_run(struct host *host, enum config_hook kind, struct error *error);
