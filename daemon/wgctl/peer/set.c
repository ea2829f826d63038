/* wgctl peer set: changes the settings of a peer that the file has. */
#include "base/log.h"
#include "config/value/lines.h"
#include "config/value/times.h"
#include "crypto/encoding.h"
#include "crypto/secret.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/files/addresses.h"
#include "daemon/wgctl/peer/client_plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEY_FILE_MAX 4096

static const struct plain_option plain_options[] = {
	{"endpoint", "Endpoint"},
	{"tcp-endpoint", "TcpEndpoint"},
	{"keepalive", "PersistentKeepalive"},
	{"hybrid", "Hybrid"},
	{"rosenpass-endpoint", "RosenpassEndpoint"},
	{"rosenpass-protocol", "RosenpassProtocol"},
	{"rosenpass-required", "RosenpassRequired"},
	{"rosenpass-key-out", "RosenpassKeyOut"},
	{"rosenpass-key-label", "RosenpassKeyLabel"},
};

static int set_name(struct interface_dir *dir, size_t peer)
{
	const char *name = call_value(dir->call, "name");

	if (!name)
		return 0;
	config_edit_set(&dir->edit, peer, "# Name", is_none(name) ? "" : name);
	return is_none(name) ? 0 : dir_option(dir, "name", dir_check_name(dir, name, peer));
}

static int set_preshared_key(struct interface_dir *dir, size_t peer, const struct buffer *text)
{
	const char *path = call_value(dir->call, "preshared-key");
	WIPED(sym_key) key = {0};

	if (path && !is_none(path) && value_key(key.bytes, buffer_text(text), &dir->error))
		return dir_option(dir, "preshared-key", -EINVAL);
	if (path)
		config_edit_set_key(&dir->edit, peer, "PresharedKey", key.bytes);
	return 0;
}

/* Before the lock is taken, since a person may be typing. */
static int read_preshared_key(struct interface_dir *dir, struct buffer *text)
{
	const char *path = call_value(dir->call, "preshared-key");

	if (!path || is_none(path))
		return 0;
	if (value_may_be_secret(path) && access(path, F_OK) < 0)
		return dir_refuse(dir, "--preshared-key takes a file, or - for standard input");

	const int result = dir_read_input(dir, text, path, KEY_FILE_MAX);
	const struct span key = span_trim((struct span){buffer_text(text), text->len});

	buffer_consume(text, (size_t)(key.at - buffer_text(text)));
	buffer_truncate(text, key.len);
	return result;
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
	if (expires && value_duration(&when, expires, &dir->error) == 0) {
		const int64_t until = dir->edit.config.peers[peer].expires;

		when += time(NULL);
		if (call_has(dir->call, "if-needed") && until && until <= when)
			expires = NULL;
	} else if (expires && !is_none(expires) && value_time(&when, expires, &dir->error)) {
		return dir_refuse(dir,
				  "--expires: %s is not a time such as 7d or 2030-01-31T17:00:00Z",
				  value_quote(expires).text);
	}
	if (expires && when && when <= time(NULL))
		log_warning("that time has passed, so its access ends now");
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

static bool lists_network(const struct config_prefixes *list, const struct ip_prefix *network)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].len == network->len &&
		    ip_prefix_covers(&list->items[i], network))
			return true;
	return false;
}

/* Only the very prefixes that are named go. */
static int set_prefixes(struct interface_dir *dir, size_t index)
{
	CLEANUP(lists_fini) struct lists lists = {0};
	const struct config_peer *peer = &dir->edit.config.peers[index];
	int result = dir_prefixes(dir, &lists.added, "add-ips");
	bool has_changed = false;

	if (!result)
		result = dir_prefixes(dir, &lists.removed, "remove-ips");
	for (size_t i = 0; !result && i < peer->allowed_ips.count; i++) {
		const struct ip_prefix *prefix = &peer->allowed_ips.items[i];

		if (lists_network(&lists.removed, prefix)) {
			has_changed = true;
			continue;
		}
		if (prefixes_cover(&lists.removed, prefix))
			log_warning("%s stays, since it was not named itself",
				    ip_prefix_format(prefix).text);
		result = prefixes_add(&lists.result, prefix);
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
	if (!result && has_changed)
		dir_set_allowed_ips(dir, index, &lists.result);
	return result;
}

/* A script that renames a peer finds it under the new name the second time. */
static int find_peer(struct interface_dir *dir, size_t *peer)
{
	const char *wanted = call_operand(dir->call, 1), *name = call_value(dir->call, "name");
	const int result = dir_find_peer(dir, peer, wanted);

	if (result && name && call_has(dir->call, "if-needed") &&
	    !dir_count_named(dir, wanted, NULL) && dir_count_named(dir, name, peer) == 1)
		return 0;
	return result;
}

static void announce(struct interface_dir *dir, const struct config_peer *peer)
{
	dir_summarise(dir,
		      json_pack("{s:s}", "public_key", key_to_base64(peer->public_key.bytes).text));
	dir_say(dir, dir->has_changed ? "Changed %s\n" : "%s was so already\n",
		dir_peer_label(peer).text);
	if (call_has(dir->call, "enable") && !call_has(dir->call, "expires") && peer->expires &&
	    time(NULL) >= peer->expires)
		log_warning("its access has expired all the same; --expires renews it");
}

/* Only a new prefix can make the daemon refuse the edit. Then it must not stay in the file. */
static bool may_take_access_away(const struct call *call)
{
	if (call_has(call, "add-ips"))
		return false;
	return call_has(call, "disable") || call_has(call, "remove-ips") ||
	       (call_has(call, "only") && !is_none(call_value(call, "only"))) ||
	       (call_has(call, "expires") && !is_none(call_value(call, "expires")));
}

static int peer_set(struct interface_dir *dir)
{
	CLEANUP(buffer_fini) struct buffer preshared_key = {0};
	size_t peer;
	int result = read_preshared_key(dir, &preshared_key);

	if (!result)
		result = dir_open(dir);
	if (!result)
		result = find_peer(dir, &peer);
	if (!result)
		result = dir_set_plain(dir, peer, plain_options, ARRAY_LEN(plain_options));
	if (!result)
		result = set_name(dir, peer);
	if (!result)
		result = set_preshared_key(dir, peer, &preshared_key);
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
	return call_has_changes(call) ? dir_run(call, peer_set)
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
	.options =
		{{"name", "PEER", "a new name", false},
		 {"add-ips", "LIST", "more prefixes to route to the peer", true},
		 {"remove-ips", "LIST", "prefixes to take away from it", true},
		 ONLY_OPTION,
		 {"disable", NULL, "let it pass nothing, but keep its addresses", false},
		 {"enable", NULL, "undo that", false},
		 {"expires", "TIME", "when its access ends, such as 7d or 2030-01-31T17:00:00Z",
		  false},
		 {"endpoint", "HOST:PORT", "where to reach it", false},
		 {"tcp-endpoint", "HOST:PORT", "where to reach it by TCP, if UDP is blocked",
		  false},
		 {"keepalive", "SECONDS", "keep a NAT open by sending this often", false},
		 {"hybrid", "WORD", "auto, true or false", false},
		 {"rosenpass-endpoint", "HOST:PORT", "where to reach its Rosenpass", false},
		 {"rosenpass-protocol", "PROFILE", "its version of Rosenpass", false},
		 {"rosenpass-required", "WORD", "true or false", false},
		 {"rosenpass-key-out", "PATH", "where to write each exchanged key", false},
		 {"rosenpass-key-label", "LIST", "the organization and labels of that key", false},
		 {"preshared-key", "FILE", "a file with its preshared key, or - for standard input",
		  false},
		 IF_NEEDED_OPTION(
			 "accept that it has its new name, or ends no later than a length of time"),
		 JSON_OPTION,
		 DIR_OPTION},
	.run = run_peer_set,
};
