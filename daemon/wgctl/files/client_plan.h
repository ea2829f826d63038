/* What a new client is told: its addresses, its routes and where to reach us. Each comes from its
 * option, or else from our file. The calls return as those of interface_dir.h. */
#pragma once

#include "daemon/wgctl/files/interface_dir.h"

/* Less than the 30 s after which some NATs forget a mapping. */
#define DEFAULT_KEEPALIVE "25"

struct client_plan {
	struct interface_dir *dir;
	const struct config_peer *known; /* The peer that it is to replace, or NULL. */
	struct config_prefixes addresses, routes;
	struct config_endpoint endpoint;
};

void client_plan_fini(struct client_plan *client);

/* Adds those of --address. If it then has none, the next free one of each family. */
MUST_USE int client_plan_addresses(struct client_plan *client);
/* Those of --routes, or else of --only, or else our subnets and the networks behind our peers. */
MUST_USE int client_plan_routes(struct client_plan *client);
/* Gives @peer the destinations of --only, if there is that option. */
MUST_USE int client_plan_restrict(struct interface_dir *dir, size_t peer);
#define ONLY_OPTION                                                                                \
	{                                                                                          \
		"only", "LIST", "the only addresses that the peer may exchange packets with", true \
	}

MUST_USE int client_plan_endpoint(struct client_plan *client);
