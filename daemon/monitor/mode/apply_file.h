/* Makes the engine, and the running configuration, follow the file. */
#pragma once

#include "config/edit/reload.h"
#include "daemon/monitor/mode/monitor.h"

/* Gives the engine the peers, keys and ports of @file, and @mark. If @file is not the monitor's
 * own, the two are swapped on success. Returns 0 or -errno, and then nothing has changed. */
MUST_USE int apply_file(struct monitor *m, struct config_file *file, enum reload_scope scope,
			uint32_t mark, struct error *error);

/* Parses the file as it is now, as @out, and removes the peers that have been deleted from it. That
 * waits for nothing, and holds whatever becomes of the reload. Returns 0 or -errno. */
MUST_USE int apply_removals(struct monitor *m, struct config *out, struct error *error);
/* Loads the file as it is now, as @out. Any fault of the file is -EINVAL. */
MUST_USE int apply_load(struct monitor *m, struct config_file *out, struct error *error);

/* A request with the settings of the monitor's file and no more: it makes no peer. Returns 0 or
 * -ENOMEM. */
MUST_USE int apply_settings(const struct monitor *m, struct request *out);
/* Has the monitor's file take effect on all but the engine: its names and its outputs for keys. */
MUST_USE bool apply_begin(struct monitor *m, struct error *error);

/* After a reload has failed: removes the peers whose access the file now limits in a new way. */
void apply_cut_off(struct monitor *m);
