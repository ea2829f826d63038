/* wgctl join: reads a token, shows what it sets, joins, and starts the tunnel. */
#include "base/file.h"
#include "base/log.h"
#include "config/value/times.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/rekey.h"
#include "daemon/wgctl/join/enrol.h"

#include <errno.h>
#include <net/if.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#define INPUT_MAX 65536

struct joining {
	struct interface_dir *dir;
	struct token token;
	struct fingerprint fingerprint;
	struct config_prefixes left_out;
	struct dh_public key;
	bool has_files, is_joined, is_started;
};

static void joining_fini(struct joining *joining)
{
	/* What was pasted after the token would else be run by the shell. */
	tcflush(STDIN_FILENO, TCIFLUSH);
	token_fini(&joining->token);
	free(joining->left_out.items);
}

/* Reads no further than it must, so a token that is pasted needs no end of file. At a terminal an
 * empty line ends one that is not whole. */
static int read_token(struct interface_dir *dir, struct token *token)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	const bool is_typed = isatty(STDIN_FILENO);
	int result = -EAGAIN;

	error_set(&dir->error, "no token came on standard input");
	if (is_typed)
		fputs("Paste the token: ", stderr);
	while (result == -EAGAIN && text.len < INPUT_MAX) {
		char *room = buffer_reserve(&text, INPUT_MAX);
		const ssize_t got = room ? read(STDIN_FILENO, room, INPUT_MAX) : -1;

		if (got <= 0 || (is_typed && got == 1 && *room == '\n'))
			break;
		buffer_commit(&text, (size_t)got);
		result = token_parse(token, text.data, text.len, &dir->error);
		if (is_typed && result == -EAGAIN)
			fputs("Paste the rest, or press Enter: ", stderr);
	}
	if (strspn(buffer_text(&text), " \t\r\n") == text.len && call_has(dir->call, "if-needed") &&
	    access(dir_path(dir, ".conf").text, F_OK) == 0)
		return -EALREADY;
	return result == -EAGAIN ? -EINVAL : result;
}

static void show_list(const char *label, const struct config_prefixes *list)
{
	CLEANUP(buffer_fini) struct buffer text = {0};

	value_put_prefixes(&text, list);
	printf("%-13s%s\n", label, buffer_text(&text));
}

static void show(const struct joining *joining)
{
	CLEANUP(buffer_fini) struct buffer endpoint = {0};
	const struct token *token = &joining->token;
	const char *name = token->inviter->name;

	value_put_endpoint(&endpoint, token_endpoint(token));
	printf("Inviter:     %s%s%s\n", name, *name ? " at " : "", show_text(endpoint.data).text);
	if (token->inviter->tcp_port)
		printf("TCP port:    %u\n", token->inviter->tcp_port);
	printf("Fingerprint: %s\nName:        %s\n", joining->fingerprint.text, token->name);
	show_list("Addresses:", &token->addresses);
	show_list("Routes:", &token->routes);
	printf("DNS:         %s%s\n", token->dns,
	       *token->dns ? " (this needs resolvconf)" : "stays as it is");
	printf("Protection:  post-quantum, %s Rosenpass\n",
	       token_has_rosenpass(token) ? "with" : "without");
	printf("Good until:  %s\n", value_format_time(token->expires).text);
	fflush(stdout);
}

static void summarise(const struct joining *joining)
{
	CLEANUP(buffer_fini) struct buffer endpoint = {0};
	const struct token *token = &joining->token;
	const char *inviter = token->inviter->name;
	const struct key_text key = key_to_base64(joining->key.bytes);

	value_put_endpoint(&endpoint, token_endpoint(token));

	dir_summarise(
		joining->dir,
		json_pack("{s:s, s:s?, s:s, s:s, s:o, s:o, s:o, s:s?, s:b, s:s, s:o?, s:s?, s:b, "
			  "s:b}",
			  "name", token->name, "inviter", *inviter ? inviter : NULL, "endpoint",
			  endpoint.data, "fingerprint", joining->fingerprint.text, "addresses",
			  prefixes_json(&token->addresses), "routes", prefixes_json(&token->routes),
			  "routes_left_out", prefixes_json(&joining->left_out), "dns",
			  *token->dns ? token->dns : NULL, "rosenpass", token_has_rosenpass(token),
			  "expires", value_format_time(token->expires).text, "config",
			  json_string(dir_path(joining->dir, ".conf").text), "public_key",
			  joining->is_joined ? key.text : NULL, "joined", joining->is_joined,
			  "started", joining->is_started));
}

/* The unit reads only the usual directory. */
static bool has_unit(const struct interface_dir *dir)
{
	return access("/run/systemd/system", F_OK) == 0 &&
	       file_is_same(dir->directory, CONFIG_DIRECTORY);
}

static int enable_unit(struct interface_dir *dir)
{
	char unit[sizeof("wgd@.service") + IFNAMSIZ];
	const char *const command[] = {"systemctl", "enable", "--now", unit, NULL};
	int status = -1;
	pid_t pid;

	snprintf(unit, sizeof(unit), "wgd@%s.service", dir->name);
	if (posix_spawnp(&pid, command[0], NULL, NULL, (char *const *)command, environ) == 0 &&
	    waitpid(pid, &status, 0) == pid && status == 0)
		return 0;
	error_set(&dir->error, "this host has joined, but `systemctl enable --now %s` failed",
		  unit);
	return -EIO;
}

static int start(struct joining *joining)
{
	struct interface_dir *dir = joining->dir;
	FILE *out = call_has(dir->call, "json") ? stderr : stdout;

	if (!joining->is_started && call_has(dir->call, "start") && has_unit(dir)) {
		const int result = enable_unit(dir);

		if (result)
			return result;
		joining->is_started = true;
	}
	if (joining->is_started)
		fprintf(out, "Joined, and %s is running.\n", dir->name);
	else if (has_unit(dir))
		fprintf(out, "Joined. Start the tunnel with: systemctl enable --now wgd@%s\n",
			dir->name);
	else
		fprintf(out, "Joined. Start the tunnel with: wgd -c %s\n",
			show_text(dir_path(dir, ".conf").text).text);
	return 0;
}

/* A visit would take the session of a tunnel that is up, so that is asked instead. Its session may
 * have outlived our place at the inviter, and only an exchange shows that. */
static bool is_up_already(struct joining *joining)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	const struct interface_dir *dir = joining->dir;
	const struct key_text inviter = key_to_base64(joining->token.inviter->public_key.bytes);

	if (!joining->has_files || !interface_is_running(dir->name) ||
	    daemons_ask_one(&daemons, dir->call) != EXIT_OK)
		return false;

	const json_t *status = daemons.items[0].status;
	json_auto_t *peers = interface_index_peers(status);
	const json_t *peer = json_object_get(peers, inviter.text);

	joining->is_started =
		file_is_same(field_text(status, "config"), dir_path(dir, ".conf").text);
	return joining->is_started && peer_is_up(peer) &&
	       (!peer_has_rosenpass(peer) || rekey_succeeds(daemons.items, peer)) &&
	       key_from_base64(joining->key.bytes, field_text(status, "public_key"));
}

static int prepare(struct joining *joining)
{
	struct interface_dir *dir = joining->dir;
	struct token *token = &joining->token;
	const char *wanted = call_value(dir->call, "fingerprint");
	int result = read_token(dir, token);

	if (!result)
		result = card_fingerprint_by_id(&joining->fingerprint, token->inviter,
						token->rosenpass_id);
	if (!result && wanted && !fingerprint_matches(&joining->fingerprint, wanted))
		return dir_refuse(dir, "the inviter has the fingerprint %s, not the one given",
				  joining->fingerprint.text);
	if (!result)
		result = guest_file_find(dir, &joining->has_files, token);
	if (result)
		return result;
	if (!joining->has_files && if_nametoindex(dir->name))
		return dir_refuse(dir,
				  "an interface called %s exists; stop it, or choose another name",
				  dir->name);
	if (!joining->has_files && time(NULL) >= token->expires) {
		error_set(
			&dir->error,
			"the token expired at %s, and this host's clock says %s; ask for a new one",
			value_format_time(token->expires).text, value_format_time(time(NULL)).text);
		return -ETIME;
	}
	result = guest_file_spare_networks(dir, token, &joining->left_out);
	return joining->has_files ? 0 : result; /* Then it only decides what is shown. */
}

static int join(struct interface_dir *dir)
{
	CLEANUP(joining_fini) struct joining joining = {.dir = dir};
	const bool as_json = call_has(dir->call, "json");
	int result = prepare(&joining);

	if (result == -EALREADY) {
		dir_say(dir, "No token came, and %s exists already.\n", dir->name);
		return call_has(dir->call, "start") && has_unit(dir) ? enable_unit(dir) : 0;
	}

	if (result)
		return result;
	if (!as_json)
		show(&joining);
	if (!call_has(dir->call, "dry-run")) {
		result = is_up_already(&joining)
				 ? 0
				 : enrol(dir, &joining.key, &joining.token, joining.has_files);
		joining.is_joined = !result;
	}
	if (joining.is_joined)
		result = start(&joining);
	summarise(&joining);
	return result;
}

static enum exit_status run_join(const struct call *call)
{
	if (call->operand_count > 1 ||
	    strncmp(call_operand(call, 0), TOKEN_PREFIX, strlen(TOKEN_PREFIX)) == 0)
		return call_refuse(call, "give the interface's name alone, and the token on "
					 "standard input, where other users cannot see it");
	return dir_run(call, join);
}

const struct command join_command = {
	.name = "join",
	.operands = "NAME",
	.operands_min = 1,
	.operands_max = 2, /* To explain why a token may not be one. */
	.summary = "make a new interface from a token of wgctl invite",
	.details =
		"Reads the token from standard input, makes this host's keys, and writes "
		"NAME.conf. It\n"
		"never overwrites a file. If it is cut short, run it again with the same token.\n",
	.examples = "  wgctl join wg0 --start\n"
		    "  wgctl join wg0 --start --json <token.txt\n",
	.options = {{"start", NULL, "enable and start the systemd unit", false},
		    {"dry-run", NULL, "only show what the token would set", false},
		    {"fingerprint", "DIGITS", "refuse an inviter with any other fingerprint",
		     false},
		    IF_NEEDED_OPTION("succeed if no token comes, and the file exists"),
		    JSON_OPTION,
		    DIR_OPTION},
	.run = run_join,
};
