/* wgctl peer list and wgctl peer remove. */
#include "config/value/times.h"
#include "config/value/values.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/files/interface_dir.h"

#include <string.h>
#include <time.h>

#define KIND_WIDTH 12

/* What the file asks for. Only the daemon knows what a peer has now. */
static const char *kind_of(const struct config_peer *peer)
{
	if (peer->is_disabled)
		return "disabled";
	if (peer->expires && time(NULL) >= peer->expires)
		return "expired";
	if (peer->invited_until)
		return time(NULL) < peer->invited_until ? "invited" : "expired";
	if (!peer->rosenpass_key.file.text)
		return "classical";
	return peer->optional ? "optional" : "post-quantum";
}

static json_t *describe(const struct config_peer *peer)
{
	CLEANUP(buffer_fini) struct buffer endpoint = {0};
	const struct time_text expires = value_format_time(peer->expires);

	if (peer->endpoint.host)
		value_put_endpoint(&endpoint, &peer->endpoint);
	return json_pack("{s:s?, s:s, s:s, s:s?, s:o, s:o?, s:s?}", "name", peer->name,
			 "public_key", key_to_base64(peer->public_key.bytes).text, "kind",
			 kind_of(peer), "endpoint", endpoint.data, "allowed_ips",
			 prefixes_json(&peer->allowed_ips), "allowed_destinations",
			 peer->is_restricted ? prefixes_json(&peer->destinations) : NULL, "expires",
			 peer->expires ? expires.text : NULL);
}

static void list_as_json(const struct config *config)
{
	json_auto_t *list = json_array();

	for (size_t i = 0; i < config->peer_count; i++)
		json_array_append_new(list, describe(&config->peers[i]));
	print_json(list, false);
}

static struct shown name_cell(const struct config_peer *peer)
{
	return show_text(peer->name ? peer->name : "-");
}

static void list_as_table(const struct config *config)
{
	CLEANUP(buffer_fini) struct buffer prefixes = {0};
	int width = (int)strlen("NAME");

	for (size_t i = 0; i < config->peer_count; i++)
		width = MAX(width, name_cell(&config->peers[i]).width);
	printf("%s%-*s  %-*s  %-*s  ALLOWED IPS%s\n", screen_style(STYLE_FAINT), width, "NAME",
	       KEY_BASE64_LEN, "PUBLIC KEY", KIND_WIDTH, "KIND", screen_style(STYLE_PLAIN));
	for (size_t i = 0; i < config->peer_count; i++) {
		const struct config_peer *peer = &config->peers[i];
		const struct shown name = name_cell(peer);

		buffer_truncate(&prefixes, 0);
		value_put_prefixes(&prefixes, &peer->allowed_ips);
		if (peer->is_restricted)
			buffer_append_text(&prefixes, "; only to ");
		value_put_prefixes(&prefixes, &peer->destinations);
		if (peer->expires)
			buffer_printf(&prefixes, "; until %s",
				      value_format_time(peer->expires).text);
		screen_put(&name, STYLE_STRONG, width);
		printf("  %s  %-*s  %s\n", key_to_base64(peer->public_key.bytes).text, KIND_WIDTH,
		       kind_of(peer), prefixes.len ? prefixes.data : "-");
	}
}

/* Takes no lock: the file is always whole. */
static int peer_list(struct interface_dir *dir)
{
	const struct dir_path path = dir_path(dir, ".conf");
	CLEANUP(config_fini) struct config config = {0};
	int result = config_read(&config, path.text, CONFIG_TUNNEL, &dir->error);

	dir->has_reported = true;

	if (!result)
		(call_has(dir->call, "json") ? list_as_json : list_as_table)(&config);
	return result;
}

static int peer_remove(struct interface_dir *dir)
{
	const char *wanted = call_operand(dir->call, 1);
	size_t index;
	int result = dir_open(dir);

	if (result)
		return result;
	result = dir_find_peer(dir, &index, wanted);
	if (result && call_has(dir->call, "if-needed") && !dir_count_named(dir, wanted, NULL)) {
		dir_say(dir, "%s is not there\n", show_text(wanted).text);
		return dir_commit(
			dir, false); /* An earlier run may not have got as far as the reload. */
	}
	if (result)
		return result;
	config_edit_remove(&dir->edit, index);
	dir->takes_access_away = true;
	result = dir_commit(dir, false);
	if (dir->is_committed)
		dir_delete_key(dir, &dir->edit.config.peers[index]);
	if (result && dir->is_committed)
		error_set(&dir->error,
			  dir->daemon_has_read
				  ? "the peer is removed and cut off all the same"
				  : "the peer is out of the file, but may still be connected");
	if (result)
		return result;
	dir_summarise(
		dir, json_pack("{s:s}", "public_key",
			       key_to_base64(dir->edit.config.peers[index].public_key.bytes).text));
	dir_say(dir, "Removed %s\n", dir_peer_label(&dir->edit.config.peers[index]).text);
	return 0;
}

static enum exit_status run_peer_list(const struct call *call)
{
	return dir_run(call, peer_list);
}

static enum exit_status run_peer_remove(const struct call *call)
{
	return dir_run(call, peer_remove);
}

const struct command peer_list_command = {
	.name = "peer list",
	.operands = "NAME",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "list the peers in an interface's file",
	.details = "A peer's kind is post-quantum, optional (RosenpassRequired = false) or "
		   "classical.\n"
		   "That is about Rosenpass alone. wgctl status shows the protection that it has "
		   "now.\n"
		   "One that passes nothing is invited, disabled or expired.\n",
	.examples = "  wgctl peer list wg0\n",
	.options = {JSON_OPTION, DIR_OPTION},
	.run = run_peer_list,
};

const struct command peer_remove_command = {
	.name = "peer remove",
	.operands = "NAME PEER",
	.operands_min = 2,
	.operands_max = 2,
	.summary = "remove a peer, by its name or public key",
	.details = "Your own comments stay in the file. A running daemon is reloaded.\n",
	.examples = "  wgctl peer remove wg0 laptop\n",
	.options = {IF_NEEDED_OPTION("succeed if there is no such peer"), JSON_OPTION, DIR_OPTION},
	.run = run_peer_remove,
};
