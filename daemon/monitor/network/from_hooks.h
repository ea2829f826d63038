/* What the file's up hooks have added to the network. It counts as asked for by the file: their
 * routes into the tunnel are held and kept, and their routes round it win.
 *
 * What appears on our link while a hook runs is the hook's. A route round the tunnel could be a
 * DHCP server's, so it counts only if the hook was seen to add it. */
#pragma once

#include "daemon/monitor/network/survey.h"

struct from_hooks {
	struct item_list
		items; /* Sorted: addresses, routes, holds, and a throw for each route round. */
	bool is_running;
	struct item_list stand_ins; /* Sorted: an item for each table whose rules we have copied. */
	struct item_list before;    /* Sorted: the same for what was there when the hooks began. */
};

void from_hooks_init(struct from_hooks *hooks, struct state_file *state);
void from_hooks_fini(struct from_hooks *hooks);

void from_hooks_begin(struct from_hooks *hooks, const struct survey *survey);
/* Takes in what is new, but for the keeper's own items. Returns whether there was any. */
bool from_hooks_learn(struct from_hooks *hooks, const struct survey *survey,
		      const struct item_list *owned);

/* Takes in a route that a hook was seen to add, unless it lies on our link. Returns whether it did.
 */
bool from_hooks_trust(struct from_hooks *hooks, const struct route *route, uint32_t ifindex);

/* The link has gone. All is for the next hooks to add again, and only the holds stay until then. */
void from_hooks_forget_routes(struct from_hooks *hooks);
void from_hooks_drop_spare_holds(struct from_hooks *hooks);

/* A down hook deletes the rules by which its up hook led traffic to a table, and so to our holds
 * there. Copies of those rules stand in for them until they are released. */
void from_hooks_keep_rules(struct from_hooks *hooks, struct netlink *nl,
			   const struct item_list *made, struct state_file *state);
void from_hooks_release_rules(struct from_hooks *hooks, struct netlink *nl);

/* Whether they have routed all of @prefix into the tunnel. */
bool from_hooks_claims(const struct from_hooks *hooks, const struct ip_prefix *prefix);
bool from_hooks_trusts(const struct from_hooks *hooks, const struct ip_prefix *prefix);
/* Adds their items to a plan, in place of its own for the same prefix and table. */
void from_hooks_amend(const struct from_hooks *hooks, struct item_list *plan);
