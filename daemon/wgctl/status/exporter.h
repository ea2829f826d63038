/* Just enough of HTTP for Prometheus. Each request is answered by a process of its own. */
#pragma once

#include "daemon/wgctl/cli/command.h"

/* Answers GET /metrics with what @print writes to standard output. @where is a port, an endpoint,
 * or empty. Returns only if it cannot listen. */
enum exit_status exporter_serve(const struct call *call, const char *where,
				enum exit_status (*print)(const struct call *call));
