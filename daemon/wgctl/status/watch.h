/* `wgctl status --watch`. */
#pragma once

#include "daemon/wgctl/client/daemons.h"

/* Shows @daemons once a second until one stops answering: redrawn on a terminal, one after the
 * other elsewhere, and as one line each time with @json. */
enum exit_status watch(struct daemons *daemons, const struct call *call);
