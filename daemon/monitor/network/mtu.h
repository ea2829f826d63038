/* The link's MTU. An automatic one follows the routes, unless somebody has set another by hand. */
#pragma once

#include "daemon/monitor/network/interface.h"
#include "daemon/monitor/resolve/names.h"

#define IPV6_MTU_MIN 1280

/* What fits the narrowest way to any peer for datagrams with @mark, or 0 if there is no way. */
uint32_t mtu_automatic(struct interface *interface, const struct config *config,
		       const struct names *names, uint32_t mark);

/* The file's, or else that, or else the usual. Returns 0, and sets @error, if the file's is too
 * small for its addresses. */
MUST_USE uint32_t mtu_choose(struct interface *interface, const struct config *config,
			     const struct names *names, uint32_t mark, struct error *error);
