/* The record of what a tunnel has put into the network. It removes nothing else. */
#pragma once

#include "daemon/monitor/network/firewall.h"
#include "daemon/monitor/network/from_hooks.h"
#include "daemon/monitor/network/gateway/gateway.h"

struct made {
	struct state_file *state;
	struct interface *interface;
	struct item_list items;	   /* Sorted. */
	uint32_t last_priority[2]; /* Of our rules, by whether they are IPv6's. 0 without any. */
	struct from_hooks from_hooks;
	struct firewall firewall;
	struct gateway gateway;
	bool lacks_ipv6, lacks_firewall, lacks_validation; /* Each is said once. */
};

void made_init(struct made *made, struct state_file *state, struct interface *interface);
void made_fini(struct made *made);

static inline bool made_anything(const struct made *made)
{
	return made->items.items.len || made->firewall.is_set || made->gateway.is_set;
}

/* Completes what the state file has given. */
void made_resume(struct made *made);
/* Without a state file: takes whatever bears our name or lies on our link to be ours, and so the
 * holds that @intent would make. */
void made_recover(struct made *made, const struct intent *intent);
/* Forgets what lies in a table that another tunnel has taken, while ours was flushed and we were
 * not running. */
void made_give_up_taken(struct made *made, const struct survey *survey);
/* Forgets everything, as of another network namespace. */
void made_forget(struct made *made);
