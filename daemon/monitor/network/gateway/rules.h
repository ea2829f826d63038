/* A gateway's firewall rules, for one family. */
#pragma once

#include "daemon/monitor/network/gateway/forwarding.h"
#include "tun/kernel/network/nftables.h"

/* Every gateway's link is in this group, so that one's rules need not know the others' names. */
#define GATEWAY_GROUP 0x776764

struct gateway_rules {
	const struct forwarding *opened;
	const struct buffer *links; /* Of struct link_state. */
	const char *link_name;
	bool masquerades;
};

/* Begins the table, and fills it. */
void gateway_rules_write(struct nft_batch *batch, const struct gateway_rules *rules);
