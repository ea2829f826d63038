/* Makes a tunnel follow its file: the engine, the link, addresses, routes, rules and DNS. A first
 * start, a start after a crash and a reload all come through here. */
#pragma once

#include "daemon/monitor/file/config_file.h"

struct host;

/* @file is the host's own at a start. Otherwise the two are swapped on success. Returns 0 or
 * -errno. A reload that fails is undone. */
MUST_USE int reconcile(struct host *host, struct loaded *file, struct error *error);
