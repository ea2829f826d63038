/* The link's MTU. An automatic one is chosen once, and one that somebody has set by hand stays
 * until the file's changes. */
#pragma once

#include "daemon/monitor/network/interface.h"
#include "daemon/monitor/resolve/names.h"

/* The file's, or else what fits the narrowest way to any peer for datagrams with @mark. Returns 0,
 * and sets @error, if that is too small for the file's addresses. */
MUST_USE uint32_t mtu_choose(struct interface *interface, const struct config *config,
			     const struct names *names, uint32_t mark, struct error *error);
