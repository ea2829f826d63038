/* Firewall tables of one name, each of another family, which are written only when they change. */
#pragma once

#include "tun/kernel/network/nftables.h"

#define TABLES_MAX 4

struct tables {
	struct netlink netlink;
	struct buffer written[TABLES_MAX]; /* The last batch for each. */
	char name[80];
};

/* They are called "wgd-", then @interface and @suffix. */
void tables_init(struct tables *tables, const char *interface, const char *suffix);
/* They stay in the kernel. */
void tables_fini(struct tables *tables);

/* Commits @batch, unless it was the last for @index, and finishes it. Returns 0 or -errno. */
MUST_USE int tables_write(struct tables *tables, size_t index, struct nft_batch *batch);

/* Takes a notice of NFNLGRP_NFTABLES, or NULL for some that were lost. Returns whether another
 * program may have changed the tables. Then they are all written again. */
bool tables_on_notice(struct tables *tables, const struct nlmsghdr *notice);
