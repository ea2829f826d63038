/*
 * The key Gateway: forwarding to and from the tunnel, and no other (docs/routing.md).
 *
 * Each switch that we turn on is recorded first, and has its rule in the tables "wgd-NAME/gateway"
 * before it is turned. Of two gateways, the first owns the switches. When it stops, the second sees
 * them go off, and takes them over.
 */
#pragma once

#include "daemon/monitor/network/gateway/forwarding.h"
#include "daemon/monitor/state/state_file.h"
#include "tun/kernel/network/link.h"
#include "tun/kernel/network/tables.h"

struct gateway {
	struct state_file *state;
	uint32_t is_set;
	struct forwarding opened;
	struct tables tables;
};

struct gateway_wish {
	const bool *forwards; /* By whether the family is IPv6. */
	bool masquerades;
	bool is_settled; /* Or else no switch is turned yet, but it fails if none could be. */
	const char *link_name;
	const struct link_state *link; /* Its index is 0 while there is none. */
};

void gateway_init(struct gateway *gateway, struct state_file *state);
/* What it has set up stays. */
void gateway_fini(struct gateway *gateway);
/* Forgets that, as of another network namespace. */
void gateway_forget(struct gateway *gateway);

MUST_USE bool gateway_follow(struct gateway *gateway, struct netlink *nl,
			     const struct gateway_wish *wish, struct error *error);
