/* Writes nftables tables, over netlink.
 *
 * A batch is built with calls that cannot fail, and then committed as one transaction. A rule is
 * nft_rule(), its matches, and one of the calls that end it. They read as nft(8) prints them. */
#pragma once

#include "base/buffer.h"
#include "base/net/addr.h"
#include "tun/kernel/network/netlink.h"

#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <net/ethernet.h>

/* Is about one table. Begin with @family and @table set, and the rest zero. */
struct nft_batch {
	struct buffer messages;
	uint8_t family; /* An NFPROTO_ value. */
	const char *table, *chain;
	struct nlmsghdr *open; /* The message that is being written. */
	struct nlattr *list;   /* Its expressions or elements. */
};

/* Deletes the table if it exists. */
void nft_delete_table(struct nft_batch *batch);
/* Begins the table, in place of any of its name. With @owned, it goes when the socket is closed. */
void nft_table(struct nft_batch *batch, bool owned);
/* Begins a filter chain of that table, which accepts what its rules leave undecided. */
void nft_chain(struct nft_batch *batch, const char *name, uint32_t hook, int32_t priority);

/* The same for a chain that may change the source of a new connection. */
void nft_nat_chain(struct nft_batch *batch, const char *name);
/* Begins a set of address ranges. Then give their edges in order, the first being a start, and
 * go on with a chain. */
void nft_set(struct nft_batch *batch, const char *name);
void nft_set_edge(struct nft_batch *batch, const char *name, const struct ip_addr *edge,
		  bool is_end);

void nft_rule(struct nft_batch *batch);
/* @key is an NFT_META_ value. @len is that of the kernel's value, or of a text with its NUL. */
void nft_if_meta(struct nft_batch *batch, uint32_t key, bool equal, const void *value, size_t len);
void nft_if_protocol(struct nft_batch *batch, uint8_t protocol);
/* Whether @len bytes of the transport header, from @offset, are a number from @low to @high. */
void nft_if_field(struct nft_batch *batch, uint32_t offset, size_t len, uint16_t low,
		  uint16_t high);
void nft_if_destination(struct nft_batch *batch, const struct ip_addr *address);
void nft_if_destination_in(struct nft_batch *batch, const char *set);
void nft_if_source_within(struct nft_batch *batch, const struct ip_prefix *network);
void nft_if_destination_within(struct nft_batch *batch, const struct ip_prefix *network);
void nft_if_frame_is_for(struct nft_batch *batch, const uint8_t address[ETH_ALEN]);
/* Whether any of @bits is in a connection's NFT_CT_STATE or NFT_CT_STATUS. */
void nft_if_connection(struct nft_batch *batch, uint32_t key, uint32_t bits);
void nft_if_connection_mark(struct nft_batch *batch, uint32_t mark);
void nft_if_source_is_remote(struct nft_batch *batch);

/* These end a rule. @verdict is NF_ACCEPT or NF_DROP. */
void nft_then(struct nft_batch *batch, uint32_t verdict);
/* For TCP, in a chain of the output hook. */
void nft_then_reset(struct nft_batch *batch);
void nft_then_masquerade(struct nft_batch *batch);
void nft_then_set_meta(struct nft_batch *batch, uint32_t key, uint32_t value);
void nft_then_save_mark(struct nft_batch *batch);
void nft_then_restore_mark(struct nft_batch *batch);

/* Whole rules, which accept a packet with this value for an NFT_META_ @key. */
void nft_accept_text(struct nft_batch *batch, uint32_t key, const char *text);
void nft_accept_number(struct nft_batch *batch, uint32_t key, uint32_t number);

/* @nl is of NETLINK_NETFILTER. Returns 0, or -errno and then nothing has changed. */
MUST_USE int nft_commit(struct netlink *nl, const struct nft_batch *batch);
/* The name of the table that a notice of NFNLGRP_NFTABLES is about, or NULL. */
const char *nft_table_of(const struct nlmsghdr *notice);
