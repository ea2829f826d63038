/* What a default route needs beside its rules, as wg-quick sets it up.
 *
 * One nftables table for each family, named "wgd-NAME". It keeps the tunnel's addresses out of
 * reach from other interfaces, and gives replies the mark of what they answer, so that they pass
 * the reverse-path filter. For IPv4 that also takes net.ipv4.conf.all.src_valid_mark, which stays
 * set. */
#pragma once

#include "daemon/monitor/network/plan.h"

/* Makes the table for @policy, in place of any before, with the addresses of @plan. */
MUST_USE bool firewall_add(const char *name, const struct plan_item *policy,
			   const struct plan *plan, struct error *error);
/* A failure is logged. */
void firewall_remove(const char *name, sa_family_t family);
