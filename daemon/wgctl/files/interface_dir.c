#include "daemon/wgctl/files/interface_dir.h"

#include "base/file.h"
#include "base/log.h"
#include "config/value/key_file.h"
#include "config/value/values.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/reload.h"
#include "daemon/wgctl/files/keygen.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Leaves room in a path for the longest name that is made here. */
#define DIRECTORY_MAX (PATH_MAX - 128)

int dir_refuse(struct interface_dir *dir, const char *format, ...)
{
	struct error cause;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause.text, sizeof(cause.text), format, arguments);
	va_end(arguments);
	error_set(&dir->error, "%s", cause.text);
	return -EINVAL;
}

int dir_option(struct interface_dir *dir, const char *option, int result)
{
	if (result == -EINVAL)
		error_set(&dir->error, "--%s: %s", option, dir->error.text);
	return result;
}

struct dir_path dir_relative(const struct interface_dir *dir, const char *suffix)
{
	struct dir_path path;

	snprintf(path.text, sizeof(path.text), "%s%s", dir->name, suffix);
	return path;
}

struct dir_path dir_path(const struct interface_dir *dir, const char *suffix)
{
	const bool has_slash = dir->directory[strlen(dir->directory) - 1] == '/';
	struct dir_path path;

	snprintf(path.text, sizeof(path.text), "%s%s%s%s", dir->directory, has_slash ? "" : "/",
		 dir->name, suffix);
	return path;
}

static struct dir_path marker_path(const struct interface_dir *dir)
{
	struct dir_path path;

	snprintf(path.text, sizeof(path.text), "%s/.%s.unfinished", dir->directory, dir->name);
	return path;
}

/* The last first, so that a directory is empty when its turn comes. */
static void take_back(struct interface_dir *dir)
{
	while (dir->made.len) {
		const char *before = memrchr(dir->made.data, '\0', dir->made.len - 1);
		const char *path = before ? before + 1 : dir->made.data;

		remove(path);
		buffer_truncate(&dir->made, (size_t)(path - dir->made.data));
	}
}

static void note_made(struct interface_dir *dir, const char *path)
{
	buffer_append(&dir->made, path, strlen(path) + 1);
}

void dir_unlock(struct interface_dir *dir)
{
	if (dir->has_marker)
		unlink(marker_path(dir).text);
	if (dir->lock >= 0)
		close(dir->lock);
	dir->has_marker = false;
	dir->lock = -1;
}

void dir_say(const struct interface_dir *dir, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!call_has(dir->call, "json"))
		vprintf(format, arguments);
	va_end(arguments);
}

void dir_summarise(struct interface_dir *dir, json_t *object)
{
	json_object_update(dir->summary, object);
	json_decref(object);
}

static void report(struct interface_dir *dir)
{
	dir_summarise(dir, json_pack("{s:b, s:b}", "changed", dir->has_changed, "reloaded",
				     dir->is_reloaded));
	if (call_has(dir->call, "json"))
		print_json(dir->summary, false);
	else if (dir->is_reloaded && dir->has_changed)
		printf("%s: reloaded\n", dir->name);
}

int dir_hand_over(struct interface_dir *dir, const char *text, const char *what)
{
	signal(SIGPIPE, SIG_IGN);
	dir->has_reported = true;
	if (call_has(dir->call, "json"))
		report(dir);
	else
		fputs(text, stdout);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return 0;
	error_set(&dir->error, "%s could not be printed: %m", what);
	__fpurge(stdout);
	clearerr(stdout);
	if (!dir->takes_access_away)
		dir_undo(dir);
	return -EIO;
}

enum exit_status dir_run(const struct call *call, int (*work)(struct interface_dir *dir))
{
	const char *directory = call_value(call, "dir");
	struct interface_dir dir = {.call = call,
				    .name = call_operand(call, 0),
				    .directory = directory ? directory : CONFIG_DIRECTORY,
				    .lock = -1};

	if (!value_is_interface_name(dir.name))
		return call_refuse(
			call, "the name of an interface is up to 15 letters, digits and _=+.-");
	if (fnmatch("*.conf", dir.name, 0) == 0)
		return call_refuse(call, "give the interface's name, without .conf");
	if (!*dir.directory || strlen(dir.directory) > DIRECTORY_MAX)
		return call_refuse(call, "--dir is empty or too long");

	dir.summary = json_object();

	const int result = work(&dir);

	if (!dir.is_committed)
		take_back(&dir);
	dir_unlock(&dir);
	buffer_fini(&dir.made);
	config_edit_fini(&dir.edit);
	if (result)
		log_error("%s", dir.error.text);
	if (!dir.has_reported &&
	    (!result || (call_has(call, "json") && json_object_size(dir.summary))))
		report(&dir);
	json_decref(dir.summary);
	if (result == -EINVAL)
		return EXIT_USAGE;
	return result ? EXIT_FAILED : EXIT_OK;
}

int dir_open(struct interface_dir *dir)
{
	const struct dir_path path = dir_path(dir, ".conf");
	int result = 0;

	if (config_seems_to_set(path.text, "SaveConfig"))
		result = save_if_running(dir->name, path.text, &dir->error);
	if (!result)
		result = config_edit_open(&dir->edit, path.text, CONFIG_TUNNEL, &dir->error);
	dir->has_marker = !result && dir->edit.config.rosenpass_secret_file.text;
	return result;
}

static int make_directory(struct interface_dir *dir, const char *path)
{
	if (strcmp(path, CONFIG_DIRECTORY) == 0 && file_make_directory("/etc", 0755, &dir->error))
		return -EIO;
	if (mkdir(path, 0700) == 0) {
		note_made(dir, path);
	} else if (errno != EEXIST) {
		error_set(&dir->error, "%s: %m", path);
		return -errno;
	}
	return 0;
}

int dir_begin(struct interface_dir *dir, const char *text, enum config_mode mode)
{
	const struct dir_path path = dir_path(dir, ".conf");
	const int result = make_directory(dir, dir->directory);
	struct stat info;

	dir->lock = result ? result : file_lock(path.text, &dir->error);
	if (dir->lock < 0)
		return dir->lock;
	if (lstat(path.text, &info) == 0) {
		error_set(&dir->error, "%s exists, and is never overwritten", path.text);
		return -EEXIST;
	}
	return config_edit_init(&dir->edit, path.text, text, strlen(text), mode, &dir->error);
}

void dir_undo(struct interface_dir *dir)
{
	struct error why;

	dir->is_committed = config_edit_undo(&dir->edit, &why) < 0;
	if (dir->is_committed)
		error_set(&dir->error, "the edit failed, and could not be undone: %s", why.text);
	else if (dir->is_reloaded)
		dir->is_reloaded =
			reload_if_running(dir->name, dir->edit.config.path) != RELOAD_DONE;
}

int dir_commit(struct interface_dir *dir, bool resolve)
{
	const char *path = dir->edit.config.path;
	const int result = config_edit_commit(&dir->edit, resolve, &dir->error);

	dir->is_committed = !result;
	dir->has_changed |= dir->edit.replaced;
	if (result || !dir->edit.locked || dir->spares_daemon)
		return result;

	const enum reload_outcome outcome = reload_if_running(dir->name, path);

	dir->is_reloaded = outcome == RELOAD_DONE;
	dir->daemon_has_read = outcome != RELOAD_UNANSWERED;
	if (outcome == RELOAD_DONE || outcome == RELOAD_NOBODY)
		return 0;
	error_set(&dir->error,
		  dir->takes_access_away ? "%s keeps the change, since it takes access away"
					 : "%s is as it was",
		  path);
	if (!dir->takes_access_away)
		dir_undo(dir);
	return outcome == RELOAD_REFUSED ? -EINVAL : -EIO;
}

int dir_create(struct interface_dir *dir, const char *path, const void *bytes, size_t len,
	       mode_t mode)
{
	int result = file_create(path, bytes, len, mode, &dir->error);

	if (!result)
		note_made(dir, path);
	return result;
}

/* Makes the marker, or removes the keys that a killed command has left with one. */
static int mark_unfinished(struct interface_dir *dir)
{
	const struct dir_path secret = dir_path(dir, ".pqsk"), public = dir_path(dir, ".pqpk");

	dir->has_marker = true;
	if (access(marker_path(dir).text, F_OK) == 0) {
		unlink(secret.text);
		unlink(public.text);
		return 0;
	}
	if (access(secret.text, F_OK) == 0 || access(public.text, F_OK) == 0)
		return 0; /* Somebody's own, which will be refused. */
	return dir_create(dir, marker_path(dir).text, "", 0, SECRET_FILE_MODE);
}

int dir_store_pair(struct interface_dir *dir, const void *secret, size_t secret_len,
		   const struct mceliece_public *public)
{
	const struct dir_path public_name = dir_relative(dir, ".pqpk");
	const struct dir_path secret_name = dir_relative(dir, ".pqsk");
	const struct new_file files[] = {
		{public_name.text, public->bytes, sizeof(public->bytes), PUBLIC_FILE_MODE},
		{secret_name.text, secret, secret_len, SECRET_FILE_MODE},
	};
	int result = mark_unfinished(dir);

	if (!result)
		result = files_create_all(dir->directory, files, ARRAY_LEN(files), &dir->error);

	if (result)
		return result;
	note_made(dir, dir_path(dir, ".pqpk").text);
	note_made(dir, dir_path(dir, ".pqsk").text);
	return 0;
}

void dir_use_pair(struct interface_dir *dir)
{
	config_edit_set(&dir->edit, CONFIG_INTERFACE, "RosenpassSecretKey",
			dir_relative(dir, ".pqsk").text);
	config_edit_set(&dir->edit, CONFIG_INTERFACE, "RosenpassPublicKey",
			dir_relative(dir, ".pqpk").text);
}

int dir_store_key(struct interface_dir *dir, size_t peer, const struct mceliece_public *key)
{
	const struct key_file_suffix suffix = key_file_suffix(key);
	const struct dir_path path = dir_path(dir, suffix.text);
	int result = make_directory(dir, dir_path(dir, KEY_FILE_DIRECTORY_SUFFIX).text);

	if (result)
		return result;
	config_edit_set(&dir->edit, peer, "RosenpassPublicKey",
			dir_relative(dir, suffix.text).text);
	if (access(path.text, F_OK) < 0)
		note_made(dir, path.text);
	return file_replace(path.text, key->bytes, sizeof(key->bytes), PUBLIC_FILE_MODE,
			    &dir->error);
}

int dir_restore_key(struct interface_dir *dir, size_t peer, const struct mceliece_public *key)
{
	const char *named = dir->edit.config.peers[peer].rosenpass_key.file.text;

	if (!named || strcmp(named, dir_relative(dir, key_file_suffix(key).text).text) != 0)
		return 0;

	const struct dir_path path = dir_path(dir, key_file_suffix(key).text);
	struct mceliece_public *present = malloc(sizeof(*present));
	int result = key_file_read_public(present, path.text, &dir->error);

	free(present);
	if (result != -ENOENT && result != -EINVAL)
		return result;
	result = dir_store_key(dir, peer, key);
	if (result)
		return result;
	/* It stays whatever follows, so that several lost keys can come back one by one. */
	buffer_truncate(&dir->made, 0);
	dir->has_changed = true;
	dir_say(dir, "Restored %s\n", show_text(path.text).text);
	return 0;
}

void dir_delete_key(const struct interface_dir *dir, const struct config_peer *peer)
{
	const char *text = peer->rosenpass_key.file.text;
	const struct dir_path directory = dir_relative(dir, KEY_FILE_DIRECTORY_SUFFIX "/");

	if (!text || strncmp(text, directory.text, strlen(directory.text)) != 0)
		return;

	const char *file = text + strlen(directory.text);

	if (strspn(file, "0123456789abcdef") == KEY_FILE_ID_DIGITS &&
	    strcmp(file + KEY_FILE_ID_DIGITS, ".pqpk") == 0)
		unlink(dir_path(dir, text + strlen(dir->name)).text);
}

int dir_public_key(struct interface_dir *dir, struct dh_public *out, const struct config *config)
{
	if (!config->has_private_key)
		return dir_refuse(dir, "%s has no PrivateKey, so its public key is not known",
				  config->path);
	dh_derive_public(out, &config->private_key);
	return 0;
}

int dir_prefixes(struct interface_dir *dir, struct config_prefixes *out, const char *option)
{
	const char *list;
	int result = 0;

	for (size_t i = 0; !result && (list = call_nth_value(dir->call, option, i)); i++)
		result = value_prefixes(out, list, &dir->error);
	return dir_option(dir, option, result);
}

bool is_none(const char *value)
{
	return value && strcmp(value, NONE) == 0;
}

int dir_set_plain(struct interface_dir *dir, size_t peer, const struct plain_option *options,
		  size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *value = call_value(dir->call, options[i].option);

		if (value && !*value)
			return dir_refuse(dir, "--%s is empty; to remove the setting, give " NONE,
					  options[i].option);
		if (value)
			config_edit_set(&dir->edit, peer, options[i].key,
					is_none(value) ? "" : value);
	}
	return 0;
}

bool call_has_changes(const struct call *call)
{
	return call->option_count >
	       (size_t)call_has(call, "json") + call_has(call, "dir") + call_has(call, "if-needed");
}

int dir_read_input(struct interface_dir *dir, struct buffer *out, const char *path, size_t max_len)
{
	if (strcmp(path, "-") != 0)
		return file_read(out, NULL, path, max_len, &dir->error);
	for (ssize_t got = 1; got; buffer_commit(out, (size_t)got)) {
		if (out->len > max_len)
			return dir_refuse(dir, "standard input has more than %zu bytes", max_len);
		got = read(STDIN_FILENO, buffer_reserve(out, PIPE_BUF), PIPE_BUF);
		if (got < 0) {
			error_set(&dir->error, "standard input: %m");
			return -EIO;
		}
	}
	return 0;
}

/* An earlier line for a prefix that it loses would else come into force. */
void dir_set_allowed_ips(struct interface_dir *dir, size_t peer, const struct config_prefixes *list)
{
	const struct config *config = &dir->edit.config;

	config_edit_set_prefixes(&dir->edit, peer, "AllowedIPs", list);
	for (size_t i = 0; peer != CONFIG_NEW_PEER && i < config->peer_count; i++)
		if (i != peer && config->peers[i].lost_prefixes)
			config_edit_set_prefixes(&dir->edit, i, "AllowedIPs",
						 &config->peers[i].allowed_ips);
}

size_t dir_count_named(const struct interface_dir *dir, const char *name, size_t *last)
{
	const struct config *config = &dir->edit.config;
	size_t count = 0;

	for (size_t i = 0; i < config->peer_count; i++) {
		if (!config->peers[i].name || strcmp(config->peers[i].name, name) != 0)
			continue;
		count++;
		if (last)
			*last = i;
	}
	return count;
}

size_t dir_find_key(const struct interface_dir *dir, const struct dh_public *key)
{
	const struct config_peer *peer = config_find_peer(&dir->edit.config, key);

	return peer ? (size_t)(peer - dir->edit.config.peers) : CONFIG_NEW_PEER;
}

int dir_find_peer(struct interface_dir *dir, size_t *out, const char *name_or_key)
{
	struct dh_public key;

	*out = key_from_base64(key.bytes, name_or_key) ? dir_find_key(dir, &key) : CONFIG_NEW_PEER;
	if (*out != CONFIG_NEW_PEER)
		return 0;

	const size_t count = dir_count_named(dir, name_or_key, out);

	if (count == 1)
		return 0;
	error_set(&dir->error,
		  count ? "%s has several peers called %s; give the public key"
			: "%s has no peer %s",
		  dir->name, show_text(name_or_key).text);
	return -ENOENT;
}

int dir_check_name(struct interface_dir *dir, const char *name, size_t peer)
{
	size_t holder = peer;
	int result = value_new_name(name, &dir->error);

	if (!result && (dir_count_named(dir, name, &holder) > 1 || holder != peer))
		return dir_refuse(dir, "%s has a peer called %s already", dir->name, name);
	return result;
}

struct shown dir_peer_label(const struct config_peer *peer)
{
	return peer->name ? show_text(peer->name)
			  : show_text(key_to_base64(peer->public_key.bytes).text);
}
