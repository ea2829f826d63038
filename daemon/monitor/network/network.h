/* Makes the kernel's network follow a plan.
 *
 * A change first adds all of the new plan and only then removes what is left of the old, so that
 * traffic which belongs in the tunnel never has a moment without its route. Both steps may be
 * repeated, which is how a start after a crash adopts what it finds. */
#pragma once

#include "daemon/monitor/network/plan.h"
#include "tun/kernel/netlink.h"

struct network {
	struct netlink netlink;
	const char *name;
	uint32_t ifindex;
};

/* Adds what is missing of @plan. The link must be up. */
MUST_USE bool network_add(struct network *network, const struct plan *plan, struct error *error);
/* Removes the items of @owned that the sorted plan @kept lacks. Failures are logged. */
void network_remove(struct network *network, const struct plan *owned, const struct plan *kept);

/* The first table from 51820 that has no route, as wg-quick chooses it. */
MUST_USE bool network_free_table(struct network *network, uint32_t *table, struct error *error);
/* Fails if @table is one of the kernel's own, or holds another link's route. */
MUST_USE bool network_check_table(struct network *network, uint32_t table, struct error *error);

/* The MTU of the way to @to for a datagram with this mark, or 0 if that is unknown. */
uint32_t network_path_mtu(struct network *network, const struct ip_addr *to, uint32_t mark);
/* The same for the IPv4 default route. */
uint32_t network_default_mtu(struct network *network);
