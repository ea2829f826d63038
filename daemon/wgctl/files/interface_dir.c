#include "daemon/wgctl/files/interface_dir.h"

#include "base/file.h"
#include "base/log.h"
#include "config/file/key_file.h"
#include "config/file/values.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/client/reload.h"
#include "daemon/wgctl/files/keygen.h"
#include "daemon/wgctl/files/unsaved.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PEERS_SUFFIX ".peers"
#define ID_DIGITS 32
/* Leaves room in a path for the longest name that is made here. */
#define DIRECTORY_MAX (PATH_MAX - 128)

int site_refuse(struct site *site, const char *format, ...)
{
	struct error cause;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause.text, sizeof(cause.text), format, arguments);
	va_end(arguments);
	error_set(&site->error, "%s", cause.text);
	return -EINVAL;
}

int site_option(struct site *site, const char *option, int result)
{
	if (result == -EINVAL)
		error_set(&site->error, "--%s: %s", option, site->error.text);
	return result;
}

struct site_path site_relative(const struct site *site, const char *suffix)
{
	struct site_path path;

	snprintf(path.text, sizeof(path.text), "%s%s", site->name, suffix);
	return path;
}

struct site_path site_path(const struct site *site, const char *suffix)
{
	const bool has_slash = site->directory[strlen(site->directory) - 1] == '/';
	struct site_path path;

	snprintf(path.text, sizeof(path.text), "%s%s%s%s", site->directory, has_slash ? "" : "/",
		 site->name, suffix);
	return path;
}

/* The last first, so that a directory is empty when its turn comes. */
static void take_back(struct site *site)
{
	while (site->made.len) {
		const char *before = memrchr(site->made.data, '\0', site->made.len - 1);
		const char *path = before ? before + 1 : site->made.data;

		remove(path);
		buffer_truncate(&site->made, (size_t)(path - site->made.data));
	}
}

static void note_made(struct site *site, const char *path)
{
	buffer_append(&site->made, path, strlen(path) + 1);
}

enum exit_status site_run(const struct call *call, int (*work)(struct site *site))
{
	const char *directory = call_value(call, "dir");
	struct site site = {.call = call,
			    .name = call_operand(call, 0),
			    .directory = directory ? directory : SITE_DIRECTORY};

	if (!value_is_interface_name(site.name))
		return call_refuse(
			call, "the name of an interface is up to 15 letters, digits and _=+.-");
	if (fnmatch("*.conf", site.name, 0) == 0)
		return call_refuse(call, "give the interface's name, without .conf");
	if (!*site.directory || strlen(site.directory) > DIRECTORY_MAX)
		return call_refuse(call, "--dir is empty or too long");

	const int result = work(&site);

	take_back(&site);
	buffer_fini(&site.made);
	config_edit_fini(&site.edit); /* Unlocks, before anything waits for the daemon. */
	if (result == -ENOMEM)
		return out_of_memory();
	if (result) {
		log_error("%s", site.error.text);
		return result == -EINVAL ? EXIT_USAGE : EXIT_FAILED;
	}
	return site.wants_reload ? reload_if_running(site.name, site_path(&site, ".conf").text)
				 : EXIT_OK;
}

int site_read(struct site *site)
{
	return config_edit_open(&site->edit, site_path(site, ".conf").text, CONFIG_TUNNEL,
				&site->error);
}

int site_open(struct site *site)
{
	int result = site_read(site);

	return result ? result : unsaved_check(site);
}

static int make_directory(struct site *site, const char *path)
{
	if (mkdir(path, 0700) == 0) {
		note_made(site, path);
	} else if (errno != EEXIST) {
		error_set(&site->error, "%s: %m", path);
		return -errno;
	}
	return 0;
}

int site_begin(struct site *site, const char *text, enum config_mode mode)
{
	const struct site_path path = site_path(site, ".conf");
	struct stat info;

	if (lstat(path.text, &info) == 0) {
		error_set(&site->error, "%s exists, and is never overwritten", path.text);
		return -EEXIST;
	}

	int result = make_directory(site, site->directory);

	return result ? result
		      : config_edit_init(&site->edit, path.text, text, strlen(text), mode,
					 &site->error);
}

int site_commit(struct site *site, bool resolve)
{
	int result = config_edit_commit(&site->edit, resolve, &site->error);

	if (result)
		return result;
	buffer_truncate(&site->made, 0);
	site->wants_reload = site->edit.locked && !site->spares_daemon;
	return 0;
}

int site_create(struct site *site, const char *path, const void *bytes, size_t len, mode_t mode)
{
	int result = file_create(path, bytes, len, mode, &site->error);

	if (!result)
		note_made(site, path);
	return result;
}

int site_store_pair(struct site *site, const void *secret, size_t secret_len,
		    const struct mceliece_public *public)
{
	const struct site_path public_name = site_relative(site, ".pqpk");
	const struct site_path secret_name = site_relative(site, ".pqsk");
	const struct new_file files[] = {
		{public_name.text, public->bytes, sizeof(public->bytes), PUBLIC_FILE_MODE},
		{secret_name.text, secret, secret_len, SECRET_FILE_MODE},
	};
	int result = files_create_all(site->directory, files, ARRAY_LEN(files), &site->error);

	if (result)
		return result;
	note_made(site, site_path(site, ".pqpk").text);
	note_made(site, site_path(site, ".pqsk").text);
	return 0;
}

void site_use_pair(struct site *site)
{
	config_edit_set(&site->edit, CONFIG_INTERFACE, "RosenpassSecretKey",
			site_relative(site, ".pqsk").text);
	config_edit_set(&site->edit, CONFIG_INTERFACE, "RosenpassPublicKey",
			site_relative(site, ".pqpk").text);
}

static struct site_path key_suffix(const struct mceliece_public *key)
{
	struct site_path suffix;

	snprintf(suffix.text, sizeof(suffix.text), PEERS_SUFFIX "/%.*s.pqpk", ID_DIGITS,
		 key_to_hex(key_id_of(key).bytes).text);
	return suffix;
}

int site_store_key(struct site *site, size_t peer, const struct mceliece_public *key)
{
	const struct site_path suffix = key_suffix(key), path = site_path(site, suffix.text);
	int result = make_directory(site, site_path(site, PEERS_SUFFIX).text);

	if (result)
		return result;
	config_edit_set(&site->edit, peer, "RosenpassPublicKey",
			site_relative(site, suffix.text).text);
	if (access(path.text, F_OK) < 0)
		note_made(site, path.text);
	return file_replace(path.text, key->bytes, sizeof(key->bytes), PUBLIC_FILE_MODE,
			    &site->error);
}

int site_restore_key(struct site *site, size_t peer, const struct mceliece_public *key)
{
	const char *named = site->edit.config.peers[peer].rosenpass_key.file.text;

	if (!named || strcmp(named, site_relative(site, key_suffix(key).text).text) != 0)
		return 0;

	const struct site_path path = site_path(site, key_suffix(key).text);
	struct mceliece_public *present = malloc(sizeof(*present));
	int result = present ? key_file_read_public(present, path.text, &site->error) : -ENOMEM;

	free(present);
	if (result != -ENOENT && result != -EINVAL)
		return result;
	result = site_store_key(site, peer, key);
	if (result)
		return result;
	/* It stays whatever follows, so that several lost keys can come back one by one. */
	buffer_truncate(&site->made, 0);
	printf("Restored %s\n", show_text(path.text).text);
	return 0;
}

void site_delete_key(const struct site *site, const struct config_peer *peer)
{
	const char *text = peer->rosenpass_key.file.text;
	const struct site_path directory = site_relative(site, PEERS_SUFFIX "/");

	if (!text || strncmp(text, directory.text, strlen(directory.text)) != 0)
		return;

	const char *file = text + strlen(directory.text);

	if (strspn(file, "0123456789abcdef") == ID_DIGITS && strcmp(file + ID_DIGITS, ".pqpk") == 0)
		unlink(site_path(site, text + strlen(site->name)).text);
}

int site_public_key(struct site *site, struct dh_public *out, const struct config *config)
{
	if (!config->has_private_key)
		return site_refuse(site, "%s has no PrivateKey, so its public key is not known",
				   config->path);
	dh_derive_public(out, &config->private_key);
	return 0;
}

int site_prefixes(struct site *site, struct config_prefixes *out, const char *option)
{
	const char *list;
	int result = 0;

	for (size_t i = 0; !result && (list = call_nth_value(site->call, option, i)); i++)
		result = value_prefixes(out, list, &site->error);
	return site_option(site, option, result);
}

size_t site_count_named(const struct site *site, const char *name, size_t *last)
{
	const struct config *config = &site->edit.config;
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

size_t site_find_key(const struct site *site, const struct dh_public *key)
{
	for (size_t i = 0; i < site->edit.config.peer_count; i++)
		if (memcmp(&site->edit.config.peers[i].public_key, key, sizeof(*key)) == 0)
			return i;
	return CONFIG_NEW_PEER;
}

int site_check_name(struct site *site, const char *name, size_t peer)
{
	size_t holder = peer;
	int result = value_new_name(name, &site->error);

	if (!result && (site_count_named(site, name, &holder) > 1 || holder != peer))
		return site_refuse(site, "%s has a peer called %s already", site->name, name);
	return result;
}

struct shown site_peer_label(const struct config_peer *peer)
{
	return peer->name ? show_text(peer->name)
			  : show_text(key_to_base64(peer->public_key.bytes).text);
}
