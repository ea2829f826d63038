/* What a file asks of the network: which traffic is the tunnel's, and by what way. No I/O. */
#pragma once

#include "base/net/prefix_map.h"
#include "daemon/monitor/resolve/names.h"

enum way {
	WAY_OUTSIDE,  /* ExcludedIPs. */
	WAY_SUBNET,   /* Of an Address. */
	WAY_ROUTED,   /* By a plain route, in the main table or the file's. */
	WAY_DIVERTED, /* By a table that our own datagrams go round. */
	WAY_NOWHERE,  /* KillSwitch blocks it, and the tunnel does not carry it. */
};

/* Arrays of two are indexed by whether the family is IPv6. A zeroed intent asks for nothing. */
struct intent {
	enum config_table table_kind;
	uint32_t table,
		mark; /* With an automatic table, the caller sets both if it needs a mark. */
	bool kill_switch;
	bool is_full[2], diverts[2];
	enum config_gateway gateway;
	bool forwards[2];	   /* It is a gateway, and the tunnel has this family. */
	struct prefix_map ways;	   /* To an enum way. */
	struct prefix_map subnets; /* To the index of their first address. */
	struct prefix_map hooked;  /* Those that an up hook names beside the word "route". */
	struct buffer addresses;   /* Of struct ip_prefix. */
	struct buffer servers;	   /* Of struct ip_addr: the name servers. */
	struct buffer hops;	   /* Of struct ip_addr: endpoints behind another peer. */
};

/* @extra has prefixes to route besides the file's. Returns 0 or -ENOMEM. Finish it either way. */
MUST_USE int intent_init(struct intent *intent, const struct config *config,
			 const struct names *names, const struct prefix_map *extra);
/* Blocks whatever @intent has no way for. Returns 0 or -ENOMEM. */
MUST_USE int intent_block_rest(struct intent *intent);
void intent_fini(struct intent *intent);

static inline bool intent_needs_mark(const struct intent *intent)
{
	return intent->kill_switch || intent->diverts[0] || intent->diverts[1];
}

/* Whether the local network is blocked too. */
static inline bool intent_blocks_all(const struct intent *intent)
{
	return intent->kill_switch && (intent->is_full[0] || intent->is_full[1]);
}

/* The entry of @intent->ways that makes all of @prefix the tunnel's, or NULL. */
const struct prefix_entry *intent_claim(const struct intent *intent,
					const struct ip_prefix *prefix);
