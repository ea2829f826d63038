#include "daemon/monitor/network/firewall.h"

#include "base/log.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <nftables/libnftables.h>
#include <string.h>
#include <unistd.h>

#define SRC_VALID_MARK "/proc/sys/net/ipv4/conf/all/src_valid_mark"

/* Looks before it writes, since a container may have the right value and no way to set it. */
static bool let_marks_validate(struct error *error)
{
	char value = 0;
	int fd = open(SRC_VALID_MARK, O_RDONLY | O_CLOEXEC);
	bool is_set = fd >= 0 && read(fd, &value, 1) == 1 && value == '1';

	if (fd >= 0)
		close(fd);
	if (is_set)
		return true;
	fd = open(SRC_VALID_MARK, O_WRONLY | O_CLOEXEC);
	is_set = fd >= 0 && write(fd, "1\n", 2) == 2;
	if (!is_set)
		error_set(error, "a default route needs net.ipv4.conf.all.src_valid_mark=1: %m");
	if (fd >= 0)
		close(fd);
	return is_set;
}

static const char *family_word(sa_family_t family)
{
	return family == AF_INET ? "ip" : "ip6";
}

/* A table's name cannot be quoted, and cannot hold all that an interface's can. */
static void add_table_command(struct buffer *script, const char *verb, const char *name,
			      sa_family_t family)
{
	buffer_printf(script, "\n%s table %s wgd-", verb, family_word(family));
	for (const char *c = name; *c; c++) {
		if (isalnum((unsigned char)*c) || strchr("_.-", *c))
			buffer_append(script, c, 1);
		else
			buffer_printf(script, "/%02x", (unsigned char)*c);
	}
}

/* Adding first makes deleting succeed whether the table is there or not. */
static void add_removal(struct buffer *script, const char *name, sa_family_t family)
{
	add_table_command(script, "add", name, family);
	add_table_command(script, "delete", name, family);
}

/* Runs @script as one transaction, and frees it. */
static bool run(struct buffer *script, struct error *error)
{
	struct nft_ctx *nft = script->failed ? NULL : nft_ctx_new(NFT_CTX_DEFAULT);
	bool done = nft && nft_ctx_buffer_error(nft) == 0 &&
		    nft_run_cmd_from_buffer(nft, buffer_text(script)) == 0;

	if (!done) {
		const char *why = nft ? nft_ctx_get_error_buffer(nft) : "out of memory";

		error_set(error, "nftables: %.*s", (int)strcspn(why, "\n"), why);
	}
	if (nft)
		nft_ctx_free(nft);
	buffer_fini(script);
	return done;
}

bool firewall_add(const char *name, const struct plan_item *policy, const struct plan *plan,
		  struct error *error)
{
	const sa_family_t family = policy->prefix.addr.family;
	struct buffer script = {0};

	if (family == AF_INET && !let_marks_validate(error))
		return false;
	add_removal(&script, name, family);
	add_table_command(&script, "add", name, family);
	buffer_append_text(&script,
			   " {\nchain preraw {\ntype filter hook prerouting priority -300\n");
	for (const struct plan_item *item = plan->items; item < plan->items + plan->count; item++)
		if (item->kind == ITEM_ADDRESS && item->prefix.addr.family == family)
			buffer_printf(
				&script,
				"iifname != \"%s\" %s daddr %s fib saddr type != local drop\n",
				name, family_word(family), ip_addr_format(&item->prefix.addr).text);
	buffer_printf(&script,
		      "}\nchain premangle {\ntype filter hook prerouting priority -150\n"
		      "meta l4proto udp meta mark set ct mark\n"
		      "}\nchain postmangle {\ntype filter hook postrouting priority -150\n"
		      "meta l4proto udp mark %" PRIu32 " ct mark set mark\n}\n}\n",
		      policy->table);
	return run(&script, error);
}

void firewall_remove(const char *name, sa_family_t family)
{
	struct buffer script = {0};
	struct error error;

	add_removal(&script, name, family);
	if (!run(&script, &error))
		log_warning("%s", error.text);
}
