/* wgctl import: from a stock Rosenpass set-up to a file that talks to the same, unchanged peers. */
#include "config/import/import.h"

#include "base/file.h"
#include "base/log.h"
#include "config/value/key_file.h"
#include "config/value/lines.h"
#include "config/value/values.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/files/interface_dir.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TEXT_KEY_FILE_MAX 4096

struct job {
	struct interface_dir *dir;
	struct config_edit *edit;
	struct import import;
	const char *source; /* For messages. */
	bool from_rp, keys_only;
	bool has_short_key; /* The secret key has the layout that goes with 188-byte ciphertexts. */
	struct mceliece_public *public;
	size_t uncallable; /* Peers whose Rosenpass has no known endpoint, so far. */
};

static void job_fini(struct job *job)
{
	import_fini(&job->import);
}

static int refuse_peer(struct job *job, const struct import_peer *peer, const char *cause)
{
	return value_fail(&job->dir->error, job->source, peer->line, -EINVAL, cause);
}

/* Rosenpass takes a relative path from its working directory, not from its file. */
static struct dir_path locate(const char *path)
{
	const char *home = getenv("HOME");
	char directory[PATH_MAX / 2];
	struct dir_path out;

	if (home && strncmp(path, "~/", 2) == 0)
		snprintf(out.text, sizeof(out.text), "%s%s", home, path + 1);
	else if (path[0] != '/' && getcwd(directory, sizeof(directory)))
		snprintf(out.text, sizeof(out.text), "%s/%s", directory, path);
	else
		snprintf(out.text, sizeof(out.text), "%s", path);
	return out;
}

static int read_text_key(struct job *job, uint8_t out[KEY_LEN], const char *path)
{
	struct error *error = &job->dir->error;
	CLEANUP(buffer_fini) struct buffer text = {0};
	int result = file_read(&text, NULL, locate(path).text, TEXT_KEY_FILE_MAX, error);

	if (result)
		return result;

	const struct span key = span_trim((struct span){text.data, text.len});

	buffer_truncate(&text, (size_t)(key.at - text.data) + key.len);
	return value_key(out, key.at, error) ? value_fail(error, path, 0, -EINVAL, error->text) : 0;
}

static bool word_is(const struct call *call, size_t index, const char *word)
{
	return call_operand(call, index) && strcmp(call_operand(call, index), word) == 0;
}

static int read_source(struct job *job)
{
	const struct call *call = job->dir->call;
	struct error *error = &job->dir->error;
	CLEANUP(buffer_fini) struct buffer text = {0};
	size_t at = 1;

	at += word_is(call, at, "rp");
	at += word_is(call, at, "verbose");
	job->from_rp = word_is(call, at, "exchange");
	job->source = job->from_rp ? "rp exchange" : call_operand(call, 1);
	if (job->from_rp)
		return import_parse_rp(&job->import, &call->operands[at + 1],
				       call->operand_count - at - 1, error);
	if (call->operand_count > 2) {
		error_set(error, "expected one TOML file, or rp exchange with its arguments");
		return -EINVAL;
	}

	int result = file_read(&text, NULL, job->source, IMPORT_FILE_MAX, error);

	return result ? result
		      : import_parse_toml(&job->import, job->source, text.data, text.len, error);
}

static int begin_from_wireguard(struct job *job, const char *path)
{
	struct interface_dir *dir = job->dir;
	CLEANUP(buffer_fini) struct buffer text = {0};
	CLEANUP(config_fini) struct config config = {0};
	int result = file_read(&text, NULL, path, CONFIG_FILE_MAX, &dir->error);

	if (!result)
		result = config_parse(&config, path, text.data, text.len, CONFIG_TUNNEL,
				      &dir->error);
	if (result)
		return result;
	if (config.rosenpass_secret_file.text)
		return dir_refuse(dir, "%s has Rosenpass keys already", path);
	for (size_t hook = 0; hook < CONFIG_HOOK_COUNT; hook++)
		for (size_t i = 0; i < config.hooks[hook].count; i++)
			if (strstr(config.hooks[hook].items[i], "rosenpass"))
				log_warning("a hook mentions rosenpass; take it out if it starts "
					    "or stops that program");
	if (file_is_same(path, dir_path(dir, ".conf").text))
		return dir_open(dir);
	return dir_begin(dir, text.data, CONFIG_TUNNEL);
}

static int begin_file(struct job *job)
{
	struct interface_dir *dir = job->dir;
	const char *wireguard = call_value(dir->call, "wireguard");
	char text[128];

	if (wireguard)
		return begin_from_wireguard(job, wireguard);
	if (job->from_rp)
		return dir_begin(dir, "[Interface]\n", CONFIG_TUNNEL);
	job->keys_only = true;
	snprintf(text, sizeof(text),
		 "[Interface]\nRosenpassSecretKey = %s.pqsk\nRosenpassPublicKey = %s.pqpk\n",
		 dir->name, dir->name);
	return dir_begin(dir, text, CONFIG_KEYS_ONLY);
}

static int copy_pair(struct job *job)
{
	struct interface_dir *dir = job->dir;
	WIPED(mceliece_secret) secret = {0};
	WIPED(mceliece_secret) stored = {0};
	struct stat info;
	int result = key_file_read_secret(&secret, &info, locate(job->import.secret_key).text,
					  &dir->error);

	if (!result)
		result = key_file_read_public(job->public, locate(job->import.public_key).text,
					      &dir->error);
	if (result == -ENOENT)
		error_set(&dir->error, "%s; import from the directory that Rosenpass runs in",
			  dir->error.text);
	if (result)
		return result;
	job->has_short_key = info.st_size == MCELIECE_SHORT_SECRET_LEN;
	stored = secret;
	if (job->has_short_key)
		mceliece_secret_export_short(stored.bytes, &secret);
	dir_use_pair(dir);
	return dir_store_pair(dir, stored.bytes,
			      job->has_short_key ? MCELIECE_SHORT_SECRET_LEN : MCELIECE_SECRET_LEN,
			      job->public);
}

static int set_addresses(struct job *job)
{
	struct config_prefixes addresses = {0};
	int result = dir_prefixes(job->dir, &addresses, "address");

	if (addresses.count)
		config_edit_set_prefixes(job->edit, CONFIG_INTERFACE, "Address", &addresses);
	if (!result && addresses.count && job->keys_only)
		result = dir_refuse(job->dir, "--address needs a tunnel, so give --wireguard too");
	if (!result && !addresses.count && !job->keys_only && !job->edit->config.addresses.count)
		log_warning("the file has no Address; --address gives it one");
	free(addresses.items);
	return result;
}

static int set_interface(struct job *job)
{
	const struct import *import = &job->import;
	WIPED(dh_secret) private_key = {0};
	int result = set_addresses(job);

	if (!result && import->wireguard_key_file) {
		result = read_text_key(job, private_key.bytes, import->wireguard_key_file);
		config_edit_set_key(job->edit, CONFIG_INTERFACE, "PrivateKey", private_key.bytes);
	}
	if (import->listen_port)
		config_edit_set_number(job->edit, CONFIG_INTERFACE, "ListenPort",
				       import->listen_port);
	if (!result)
		result = copy_pair(job);
	config_edit_set_number(job->edit, CONFIG_INTERFACE, "RosenpassListenPort",
			       import->rosenpass_port);
	if (job->keys_only)
		config_edit_set(job->edit, CONFIG_INTERFACE, "RosenpassDevice", import->device);
	if (!result && import->listens_narrowly)
		log_warning("Rosenpass listened on one address; wgd listens on all");
	return result;
}

/* Finds the peer in the WireGuard file, or begins it. */
static int place_peer(struct job *job, struct import_peer *peer, size_t *at)
{
	if (peer->wireguard_key_file) {
		int result =
			read_text_key(job, peer->wireguard_key.bytes, peer->wireguard_key_file);

		if (result)
			return result;
		peer->has_wireguard_key = true;
	}
	if (!peer->has_wireguard_key && (!job->keys_only || job->import.device[0]))
		return refuse_peer(job, peer,
				   "the peer has no device and peer, so it cannot share a file "
				   "with a WireGuard device");
	if (job->keys_only && peer->has_wireguard_settings)
		return refuse_peer(
			job, peer,
			"extra_params set up a tunnel, so give its file with --wireguard");

	*at = job->keys_only ? CONFIG_NEW_PEER : dir_find_key(job->dir, &peer->wireguard_key);
	if (*at == CONFIG_NEW_PEER) {
		config_edit_add_peer(job->edit);
		config_edit_set_key(job->edit, *at, "PublicKey", peer->wireguard_key.bytes);
	}
	return 0;
}

/* PresharedKey becomes an input of the exchange, so it must be Rosenpass's or none. One in the
 * WireGuard file was only ever a placeholder, which the first exchange overwrote. */
static int set_preshared_key(struct job *job, const struct import_peer *peer, size_t at)
{
	WIPED(sym_key) key = {0};
	int result = peer->preshared_key ? read_text_key(job, key.bytes, peer->preshared_key) : 0;

	if (result && !(result == -ENOENT && job->from_rp))
		return result;
	if (at != CONFIG_NEW_PEER) {
		const struct config_peer *known = &job->edit->config.peers[at];

		if (!secret_is_zero(&known->preshared_key, KEY_LEN) &&
		    !secret_equal(&known->preshared_key, &key, KEY_LEN))
			log_warning("the PresharedKey of %s is left out: Rosenpass did not use it",
				    dir_peer_label(known).text);
	}
	config_edit_set_key(job->edit, at, "PresharedKey", key.bytes);
	return 0;
}

static int set_protocol(struct job *job, const struct import_peer *peer, size_t at)
{
	CLEANUP(buffer_fini) struct buffer label = {0};

	const enum rp_profile profile =
		rp_profile_of(peer->v03 ? RP_SHAKE256 : RP_BLAKE2B,
			      job->has_short_key ? MCELIECE_CT_188 : MCELIECE_CT_156);

	if (job->has_short_key && (peer->v03 || peer->labels))
		log_warning("%s:%u: Rosenpass 0.2 ignores protocol_version and osk_label; if the "
			    "peer runs that, delete RosenpassProtocol and RosenpassKeyLabel",
			    job->source, peer->line);
	if (profile != RP_V02_188)
		config_edit_set(job->edit, at, "RosenpassProtocol", rp_profile_name(profile));
	if (peer->labels)
		buffer_printf(&label, "%s%s", peer->organization, peer->labels);
	config_edit_set(job->edit, at, "RosenpassKeyLabel", buffer_text(&label));
	return 0;
}

/* Stock Rosenpass calls only every two minutes, and has no key with us until then. */
static int ask_for_endpoint(struct job *job, struct import_peer *peer)
{
	const char *answer =
		call_nth_value(job->dir->call, "rosenpass-endpoint", job->uncallable++);
	const struct shown label =
		show_text(peer->has_wireguard_key ? key_to_base64(peer->wireguard_key.bytes).text
						  : peer->public_key);
	char typed[512];

	if (!answer && isatty(STDIN_FILENO) && isatty(STDERR_FILENO)) {
		fprintf(stderr,
			"Where does the Rosenpass of %s listen? HOST:PORT, or Enter for nowhere: ",
			label.text);
		answer = fgets(typed, sizeof(typed), stdin) ? strtok(typed, " \t\r\n") : NULL;
	}
	if (answer && !is_none(answer))
		return dir_option(
			job->dir, "rosenpass-endpoint",
			value_endpoint(&peer->rosenpass_endpoint, answer, &job->dir->error));
	log_warning(
		"wgd cannot call the Rosenpass of %s, so after each start it waits up to 130 s for "
		"that peer; give --rosenpass-endpoint, or set it with wgctl peer set",
		label.text);
	return 0;
}

static int set_peer(struct job *job, struct import_peer *peer)
{
	size_t at = CONFIG_NEW_PEER;
	int result = place_peer(job, peer, &at);

	if (!result)
		result = set_preshared_key(job, peer, at);
	if (!result)
		result = key_file_read_public(job->public, locate(peer->public_key).text,
					      &job->dir->error);
	if (!result && !peer->rosenpass_endpoint.host)
		result = ask_for_endpoint(job, peer);
	if (result)
		return result;
	if (peer->has_allowed_ips)
		config_edit_set_prefixes(job->edit, at, "AllowedIPs", &peer->allowed_ips);
	config_edit_set_endpoint(job->edit, at, "Endpoint", &peer->endpoint);
	if (peer->has_keepalive)
		config_edit_set_number(job->edit, at, "PersistentKeepalive", peer->keepalive_s);
	result = dir_store_key(job->dir, at, job->public);
	config_edit_set_endpoint(job->edit, at, "RosenpassEndpoint", &peer->rosenpass_endpoint);
	if (peer->key_out)
		config_edit_set(job->edit, at, "RosenpassKeyOut", locate(peer->key_out).text);
	return result ? result : set_protocol(job, peer, at);
}

static void announce(const struct job *job)
{
	dir_summarise(job->dir,
		      json_pack("{s:o?, s:I, s:b}", "config",
				json_string(dir_path(job->dir, ".conf").text), "peers",
				(json_int_t)job->import.peer_count, "keys_only", job->keys_only));
	dir_say(job->dir, "Imported %zu %s. Stop Rosenpass, then run: wgd -c %s%s\n",
		job->import.peer_count, job->import.peer_count == 1 ? "peer" : "peers",
		show_text(dir_path(job->dir, ".conf").text).text,
		job->keys_only ? " --keys-only" : "");
}

/* Whether NAME.conf has the key pair already. */
static bool is_imported(struct job *job)
{
	struct interface_dir *dir = job->dir;
	const enum config_mode mode =
		job->from_rp || call_has(dir->call, "wireguard") ? CONFIG_TUNNEL : CONFIG_KEYS_ONLY;
	CLEANUP(config_fini) struct config config = {0};

	return !config_read(&config, dir_path(dir, ".conf").text, mode, &dir->error) &&
	       config.rosenpass_key.file.text && !config_identify_own_key(&config, &dir->error) &&
	       !key_file_read_public(job->public, locate(job->import.public_key).text,
				     &dir->error) &&
	       memcmp(key_id_of(job->public).bytes, &config.rosenpass_key.id, KEY_LEN) == 0;
}

static int import(struct interface_dir *dir)
{
	static struct mceliece_public public;
	CLEANUP(job_fini) struct job job = {.dir = dir, .edit = &dir->edit, .public = &public};
	int result = read_source(&job);

	if (!result && call_has(dir->call, "if-needed") && is_imported(&job)) {
		dir_say(dir, "%s has been imported already\n", dir->name);
		return 0;
	}
	dir->spares_daemon = true; /* Rosenpass still has the port. */
	if (!result)
		result = begin_file(&job);
	if (!result)
		result = set_interface(&job);
	for (size_t i = 0; !result && i < job.import.peer_count; i++)
		result = set_peer(&job, &job.import.peers[i]);
	if (!result && call_nth_value(dir->call, "rosenpass-endpoint", job.uncallable))
		result = dir_refuse(
			dir, "--rosenpass-endpoint is given more often than peers lack one: %zu do",
			job.uncallable);
	if (!result)
		result = dir_commit(dir, true);
	if (!result)
		announce(&job);
	return result;
}

static enum exit_status run_import(const struct call *call)
{
	return dir_run(call, import);
}

const struct command import_command = {
	.name = "import",
	.operands = "NAME {FILE.toml | rp exchange ARGUMENT...}",
	.operands_min = 2,
	.operands_max = SIZE_MAX,
	.summary = "turn a stock Rosenpass set-up into a file for wgd",
	.details = "Writes NAME.conf and copies the keys beside it. The peers need no change. Run "
		   "it from\n"
		   "the directory that Rosenpass runs in. A TOML file without --wireguard gives a "
		   "file for\n"
		   "wgd --keys-only. If the WireGuard file is NAME.conf itself, that is changed in "
		   "place.\n",
	.examples =
		"  wgctl import wg0 rp.toml --wireguard /etc/wireguard/wg0.conf\n"
		"  wgctl import rp rp.toml\n"
		"  wgctl import wg0 --address fd00::1/64 rp exchange server.rosenpass-secret \\\n"
		"    listen 0.0.0.0:9999 peer client.rosenpass-public allowed-ips fd00::2\n",
	.options = {{"wireguard", "FILE", "the wg or wg-quick file of the tunnel", false},
		    {"address", "ADDRESS/LENGTH", "ours in the tunnel, which rp does not know",
		     true},
		    {"rosenpass-endpoint", "HOST:PORT",
		     "of each peer that lacks one, in order, or " NONE, true},
		    IF_NEEDED_OPTION("succeed if NAME.conf has these keys already"),
		    JSON_OPTION,
		    DIR_OPTION},
	.run = run_import,
};
