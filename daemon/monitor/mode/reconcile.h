/* Makes a tunnel follow its file: the engine, the link, the network and DNS. A first start, a start
 * after a crash and a reload all come through here. */
#pragma once

#include "config/edit/reload.h"
#include "daemon/monitor/mode/monitor.h"

/* @file is the monitor's own at a start. Otherwise the two are swapped on success. Returns 0 or
 * -errno. A reload that fails is undone. */
MUST_USE int reconcile(struct monitor *m, struct config_file *file, enum reload_scope scope,
		       struct error *error);
/* Has the network alone follow the same file again, since a name has a new address or `wg` a new
 * mark. */
void reconcile_again(struct monitor *m);

/* The part of a start that needs no link. It gives look-ups their mark, and puts up the block of
 * KillSwitch. @config is NULL for a file that cannot be read: then everything is blocked. */
MUST_USE bool reconcile_early(struct monitor *m, const struct config *config, struct error *error);
