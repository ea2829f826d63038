/*
 * wgctl keys replace. Three files must change as one. So the new pair is first written under other
 * names, and one edit turns to those and to the new WireGuard key. Then the pair is copied to its
 * usual names, and a second edit turns back to them. After a kill the file loads, and the next run
 * first finishes the job.
 */
#include "base/file.h"
#include "base/log.h"
#include "config/value/times.h"
#include "crypto/encoding.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/files/keygen.h"
#include "daemon/wgctl/files/own_card.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static const struct {
	const char *key, *usual, *interim;
	mode_t mode;
} halves[] = {
	{"RosenpassSecretKey", ".pqsk", ".pqsk.next", SECRET_FILE_MODE},
	{"RosenpassPublicKey", ".pqpk", ".pqpk.next", PUBLIC_FILE_MODE},
};

static bool names(const struct interface_dir *dir, const struct config_path *file,
		  const char *suffix)
{
	return file->text && (strcmp(file->text, dir_relative(dir, suffix).text) == 0 ||
			      file_is_same(file->text, dir_path(dir, suffix).text));
}

static int check_place(struct interface_dir *dir)
{
	const struct config_path *files[] = {&dir->edit.config.rosenpass_secret_file,
					     &dir->edit.config.rosenpass_key.file};

	for (size_t i = 0; i < ARRAY_LEN(halves); i++) {
		const struct dir_path path = dir_path(dir, halves[i].usual);

		if (names(dir, files[i], halves[i].usual) ||
		    names(dir, files[i], halves[i].interim))
			continue;
		if (access(path.text, F_OK) == 0)
			return dir_refuse(
				dir,
				"%s is not the key that the file names, and is never overwritten",
				path.text);
		log_warning("the old key %s is no longer used; delete it",
			    show_text(files[i]->text).text);
	}
	return 0;
}

static int turn_to_new_pair(struct interface_dir *dir)
{
	struct host_keys *keys = host_keys_new(crypto_rng());
	const void *bytes[] = {keys->rosenpass_secret, keys->rosenpass_public.bytes};
	const size_t lens[] = {sizeof(keys->rosenpass_secret), sizeof(keys->rosenpass_public)};
	int result = check_place(dir);

	for (size_t i = 0; !result && i < ARRAY_LEN(halves); i++) {
		const struct dir_path path = dir_path(dir, halves[i].interim);

		unlink(path.text);
		result = dir_create(dir, path.text, bytes[i], lens[i], halves[i].mode);
		config_edit_set(&dir->edit, CONFIG_INTERFACE, halves[i].key,
				dir_relative(dir, halves[i].interim).text);
	}
	host_keys_free(keys);
	return result ? result : config_edit_commit(&dir->edit, true, &dir->error);
}

static int turn_to_usual_names(struct interface_dir *dir)
{
	int result = 0;

	dir->is_committed = dir->has_changed = true;
	buffer_truncate(&dir->made, 0);
	for (size_t i = 0; !result && i < ARRAY_LEN(halves); i++) {
		CLEANUP(buffer_fini) struct buffer key = {0};

		result = file_read(&key, NULL, dir_path(dir, halves[i].interim).text,
				   MCELIECE_PUBLIC_LEN, &dir->error);
		if (!result)
			result = file_replace(dir_path(dir, halves[i].usual).text, key.data,
					      key.len, halves[i].mode, &dir->error);
	}
	dir_use_pair(dir);
	if (!result)
		result = config_edit_commit(&dir->edit, false, &dir->error);
	if (result)
		error_set(&dir->error, "%s; the file has new keys, so run this again",
			  dir->error.text);
	return result;
}

/* A token names the keys that it was made under. */
static void end_invitations(struct interface_dir *dir)
{
	for (size_t i = 0; i < dir->edit.config.peer_count; i++) {
		const struct config_peer *peer = &dir->edit.config.peers[i];

		if (time(NULL) >= peer->invited_until)
			continue;
		config_edit_set(&dir->edit, i, "InvitedUntil", value_format_time(time(NULL)).text);
		log_warning("the token of %s ends with the old keys; invite it again",
			    dir_peer_label(peer).text);
	}
}

static int replace(struct interface_dir *dir)
{
	const bool keeps_wireguard = call_has(dir->call, "rosenpass-only");
	WIPED(dh_secret) secret;

	dh_generate(&secret, crypto_rng());
	if (!keeps_wireguard)
		config_edit_set_key(&dir->edit, CONFIG_INTERFACE, "PrivateKey", secret.bytes);
	end_invitations(dir);

	const int result = turn_to_new_pair(dir);

	if (!result)
		dir_say(dir,
			"Each peer with Rosenpass needs the new card: wgctl peer add %s FILE "
			"--replace --name PEER\n%s",
			dir->name,
			keeps_wireguard ? ""
					: "Each other peer needs the new public key, or a new file "
					  "from wgctl peer new --replace.\n");
	return result ? result : turn_to_usual_names(dir);
}

static int is_needed(struct interface_dir *dir, bool *needed)
{
	const char *old = call_value(dir->call, "old-key");
	struct dh_public ours, given;
	const int result = dir_public_key(dir, &ours, &dir->edit.config);

	if (result || !old)
		return result;
	if (value_key(given.bytes, old, &dir->error))
		return dir_option(dir, "old-key", -EINVAL);
	*needed = dh_public_compare(&ours, &given) == 0;
	return 0;
}

static int replace_keys(struct interface_dir *dir)
{
	const struct config *config = &dir->edit.config;
	bool needed = true;
	int result = dir_open(dir);

	if (!result)
		result = is_needed(dir, &needed);
	if (!result && !config->rosenpass_secret_file.text)
		result = dir_refuse(dir,
				    "%s has no Rosenpass keys, and so no card for its peers; run: "
				    "wgctl upgrade %s",
				    config->path, dir->name);
	if (!result)
		result = own_card_note_identity(dir);
	if (result)
		return result;
	dir->takes_access_away = true;
	if (names(dir, &config->rosenpass_secret_file, halves[0].interim))
		result = turn_to_usual_names(dir);
	if (!result && needed)
		result = replace(dir);
	if (!result)
		result = own_card_issue(dir);
	for (size_t i = 0; !result && i < ARRAY_LEN(halves); i++)
		unlink(dir_path(dir, halves[i].interim).text);
	return result;
}

static enum exit_status run_keys_replace(const struct call *call)
{
	if (call_has(call, "old-key") && call_has(call, "rosenpass-only"))
		return call_refuse(call,
				   "--old-key is a WireGuard key, which --rosenpass-only keeps");
	return dir_run(call, replace_keys);
}

const struct command keys_replace_command = {
	.name = "keys replace",
	.operands = "NAME",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "give this host new keys, and write its new card",
	.details = "The old keys are gone at once, and a running daemon is reloaded. No peer can "
		   "connect\n"
		   "until it has the new card, so do not run this through the tunnel.\n",
	.examples = "  wgctl keys replace wg0\n",
	.options = {{"rosenpass-only", NULL, "keep the WireGuard key", false},
		    {"old-key", "KEY", "do nothing unless this is still our public key", false},
		    JSON_OPTION,
		    DIR_OPTION},
	.run = run_keys_replace,
};
