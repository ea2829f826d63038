/* wgctl peer set: changes the settings of a peer that the file has. */
#include "config/value/times.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/files/addresses.h"
#include "daemon/wgctl/files/client_plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* As an option's value, it takes the key out of the file. */
#define NONE "none"

/* Options that go into the file as they are. Its own reader judges them before it is written. */
static const struct {
	const char *option, *key;
} plain_options[] = {
	{"endpoint", "Endpoint"},
	{"keepalive", "PersistentKeepalive"},
	{"hybrid", "Hybrid"},
	{"rosenpass-endpoint", "RosenpassEndpoint"},
	{"rosenpass-protocol", "RosenpassProtocol"},
	{"rosenpass-required", "RosenpassRequired"},
};

static bool is_none(const char *value)
{
	return value && strcmp(value, NONE) == 0;
}

static int set_plain(struct interface_dir *dir, size_t peer)
{
	const char *name = call_value(dir->call, "name");

	for (size_t i = 0; i < ARRAY_LEN(plain_options); i++) {
		const char *value = call_value(dir->call, plain_options[i].option);

		if (value && !*value)
			return dir_refuse(dir, "--%s is empty; to remove the setting, give " NONE,
					  plain_options[i].option);
		if (value)
			config_edit_set(&dir->edit, peer, plain_options[i].key,
					is_none(value) ? "" : value);
	}
	if (!name)
		return 0;
	config_edit_set(&dir->edit, peer, "# Name", is_none(name) ? "" : name);
	return is_none(name) ? 0 : dir_option(dir, "name", dir_check_name(dir, name, peer));
}

static int set_access(struct interface_dir *dir, size_t peer)
{
	const char *expires = call_value(dir->call, "expires");
	const bool disables = call_has(dir->call, "disable"),
		   enables = call_has(dir->call, "enable");
	int64_t when = 0;

	if (disables && enables)
		return dir_refuse(dir, "give --disable or --enable, not both");
	if (disables || enables)
		config_edit_set(&dir->edit, peer, "Disabled", disables ? "true" : "");
	if (expires && value_duration(&when, expires, &dir->error) == 0)
		when += time(NULL);
	else if (expires && !is_none(expires) && value_time(&when, expires, &dir->error))
		return dir_refuse(dir,
				  "--expires: %s is not a time such as 7d or 2030-01-31T17:00:00Z",
				  value_quote(expires).text);
	if (expires)
		config_edit_set(&dir->edit, peer, "Expires",
				when ? value_format_time(when).text : "");
	if (!is_none(call_value(dir->call, "only")) || call_nth_value(dir->call, "only", 1))
		return client_plan_restrict(dir, peer);
	config_edit_set(&dir->edit, peer, "AllowedDestinations", "");
	return 0;
}

struct lists {
	struct config_prefixes added, removed, result;
};

static void lists_fini(struct lists *lists)
{
	free(lists->added.items);
	free(lists->removed.items);
	free(lists->result.items);
}

/* Whatever lies within a removed prefix goes. A part of a prefix cannot. */
static int set_prefixes(struct interface_dir *dir, size_t index)
{
	CLEANUP(lists_fini) struct lists lists = {0};
	const struct config_peer *peer = &dir->edit.config.peers[index];
	int result = dir_prefixes(dir, &lists.added, "add-ips");
	bool has_changed = false;

	if (!result)
		result = dir_prefixes(dir, &lists.removed, "remove-ips");
	for (size_t i = 0; !result && i < peer->allowed_ips.count; i++) {
		if (prefixes_cover(&lists.removed, &peer->allowed_ips.items[i]))
			has_changed = true;
		else
			result = prefixes_add(&lists.result, &peer->allowed_ips.items[i]);
	}
	for (size_t i = 0; !result && i < lists.removed.count; i++)
		if (prefixes_cover(&lists.result, &lists.removed.items[i]))
			return dir_refuse(dir,
					  "%s is part of a wider prefix of the peer; remove that, "
					  "and add what is to stay",
					  ip_prefix_format(&lists.removed.items[i]).text);
	for (size_t i = 0; !result && i < lists.added.count; i++) {
		const struct ip_prefix network = ip_prefix_network(&lists.added.items[i]);

		if (prefixes_cover(&lists.result, &network))
			continue;
		has_changed = true;
		result = address_check_free(&dir->edit.config, &network, peer, &dir->error);
		if (!result)
			result = prefixes_add(&lists.result, &network);
	}
	if (result || !has_changed)
		return result;
	config_edit_set_prefixes(&dir->edit, index, "AllowedIPs", &lists.result);
	/* An earlier line for the same prefix would else come into force. */
	for (size_t i = 0; i < dir->edit.config.peer_count; i++)
		if (i != index && dir->edit.config.peers[i].lost_prefixes)
			config_edit_set_prefixes(&dir->edit, i, "AllowedIPs",
						 &dir->edit.config.peers[i].allowed_ips);
	return 0;
}

static void announce(struct interface_dir *dir, const struct config_peer *peer)
{
	const bool has_changed = dir->edit.replaced;

	if (!call_has(dir->call, "json")) {
		printf(has_changed ? "Changed %s\n" : "%s was so already\n",
		       dir_peer_label(peer).text);
		return;
	}

	json_auto_t *summary = json_pack("{s:s, s:b, s:b}", "public_key",
					 key_to_base64(peer->public_key.bytes).text, "changed",
					 has_changed, "reloaded", dir->is_reloaded);

	print_json(summary, false);
	dir->is_reloaded = false; /* It has been said. */
}

static size_t count_changes(const struct call *call)
{
	return call->option_count - call_has(call, "json") - call_has(call, "dir");
}

static bool may_take_access_away(const struct call *call)
{
	return call_has(call, "disable") || call_has(call, "remove-ips") ||
	       (call_has(call, "only") && !is_none(call_value(call, "only"))) ||
	       (call_has(call, "expires") && !is_none(call_value(call, "expires")));
}

static int peer_set(struct interface_dir *dir)
{
	size_t peer;
	int result = dir_open(dir);

	if (!result)
		result = dir_find_peer(dir, &peer, call_operand(dir->call, 1));
	if (!result)
		result = set_plain(dir, peer);
	if (!result)
		result = set_access(dir, peer);
	if (!result)
		result = set_prefixes(dir, peer);
	dir->takes_access_away = may_take_access_away(dir->call);
	if (!result)
		result = dir_commit(dir, false);
	if (!result)
		announce(dir, &dir->edit.config.peers[peer]);
	return result;
}

static enum exit_status run_peer_set(const struct call *call)
{
	return count_changes(call) ? dir_run(call, peer_set)
				   : call_refuse(call, "say what to change");
}

const struct command peer_set_command = {
	.name = "peer set",
	.operands = "NAME PEER",
	.operands_min = 2,
	.operands_max = 2,
	.summary = "change, pause, restrict or expire a peer",
	.details = "The value " NONE
		   " takes a setting out of the file. A running daemon is reloaded, and\n"
		   "the peer keeps its session where it can.\n",
	.examples = "  wgctl peer set wg0 contractor --only 10.30.0.0/24 --expires 30d\n"
		    "  wgctl peer set wg0 laptop --disable\n",
	.options = {{"name", "PEER", "a new name", false},
		    {"add-ips", "LIST", "more prefixes to route to the peer", true},
		    {"remove-ips", "LIST", "prefixes to take away from it", true},
		    ONLY_OPTION,
		    {"disable", NULL, "let it pass nothing, but keep its addresses", false},
		    {"enable", NULL, "undo that", false},
		    {"expires", "TIME", "when its access ends, such as 7d or 2030-01-31T17:00:00Z",
		     false},
		    {"endpoint", "HOST:PORT", "where to reach it", false},
		    {"keepalive", "SECONDS", "keep a NAT open by sending this often", false},
		    {"hybrid", "WORD", "auto, true or false", false},
		    {"rosenpass-endpoint", "HOST:PORT", "where to reach its Rosenpass", false},
		    {"rosenpass-protocol", "PROFILE", "its version of Rosenpass", false},
		    {"rosenpass-required", "WORD", "true or false", false},
		    {"json", NULL, "print JSON", false},
		    DIR_OPTION},
	.run = run_peer_set,
};
