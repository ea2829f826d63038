#include "tun/kernel/network/tables.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* A name that nft(8) prints must be one that it can read, which not every interface's is. */
void tables_init(struct tables *tables, const char *interface, const char *suffix)
{
	size_t len = strlen("wgd-");

	*tables = (struct tables){.name = "wgd-"};
	for (const unsigned char *c = (const void *)interface; *c; c++) {
		snprintf(tables->name + len, sizeof(tables->name) - len,
			 isalnum(*c) || strchr("_.-", *c) ? "%c" : "/%02x", *c);
		len = strlen(tables->name);
	}
	snprintf(tables->name + len, sizeof(tables->name) - len, "%s", suffix);
}

static void forget(struct tables *tables)
{
	for (size_t i = 0; i < TABLES_MAX; i++)
		buffer_fini(&tables->written[i]);
}

void tables_fini(struct tables *tables)
{
	forget(tables);
	netlink_close(&tables->netlink);
}

int tables_write(struct tables *tables, size_t index, struct nft_batch *batch)
{
	struct buffer *written = &tables->written[index];
	int failure = 0;

	if (!written->len || written->len != batch->messages.len ||
	    memcmp(written->data, batch->messages.data, written->len) != 0) {
		if (!tables->netlink.socket)
			failure = netlink_open(&tables->netlink, NETLINK_NETFILTER, 0);
		if (!failure)
			failure = nft_commit(&tables->netlink, batch);
		buffer_fini(written);
		if (!failure)
			SWAP(*written, batch->messages);
	}
	buffer_fini(&batch->messages);
	return failure;
}

bool tables_on_notice(struct tables *tables, const struct nlmsghdr *notice)
{
	const char *table = notice ? nft_table_of(notice) : tables->name;

	if (!tables->netlink.socket || !table || strcmp(table, tables->name) != 0 ||
	    (notice && notice->nlmsg_pid == mnl_socket_get_portid(tables->netlink.socket)))
		return false;
	forget(tables);
	return true;
}
