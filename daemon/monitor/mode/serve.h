/* What the monitor does between its start and its stop. */
#pragma once

#include "config/edit/reload.h"
#include "daemon/monitor/mode/monitor.h"

/* Starts the loop, with SIGHUP asking for a reload. */
MUST_USE bool serve_prepare(struct monitor *m, struct error *error);

/* Makes all that runs follow @file, as apply_file() does for the engine. Returns 0 or -errno. */
typedef int follow_fn(struct monitor *m, struct config_file *file, enum reload_scope scope,
		      struct error *error);

/* Says that we are ready, and serves until told to stop. @follow is NULL without a file. */
void serve(struct monitor *m, follow_fn *follow);
