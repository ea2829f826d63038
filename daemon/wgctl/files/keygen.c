#include "daemon/wgctl/files/keygen.h"

#include "base/file.h"
#include "base/log.h"
#include "crypto/encoding.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

struct host_keys *host_keys_new(struct rng *rng)
{
	struct host_keys *keys = malloc(sizeof(*keys));
	WIPED(mceliece_secret) secret = {0};

	dh_generate(&keys->wireguard_secret, rng);
	dh_derive_public(&keys->wireguard_public, &keys->wireguard_secret);
	mceliece_generate(&keys->rosenpass_public, &secret, rng);
	mceliece_secret_export_short(keys->rosenpass_secret, &secret);
	return keys;
}

void host_keys_free(struct host_keys *keys)
{
	secret_free(keys, sizeof(*keys));
}

static bool join(char path[PATH_MAX], const char *directory, const struct new_file *file)
{
	return snprintf(path, PATH_MAX, "%s/%s", directory, file->name) < PATH_MAX;
}

/* file_create() is what guards a key. Looking first spares the disk secrets that nobody keeps. */
static int check_absent(const char *directory, const struct new_file *file, struct error *error)
{
	char path[PATH_MAX];
	struct stat info;

	if (!join(path, directory, file)) {
		error_set(error, "%s: the path is too long", directory);
		return -ENAMETOOLONG;
	}
	if (lstat(path, &info) == 0) {
		error_set(error, "%s exists, and is never overwritten", path);
		return -EEXIST;
	}
	return 0;
}

static void remove_all(const char *directory, const struct new_file *files, size_t count)
{
	char path[PATH_MAX];

	for (size_t i = 0; i < count; i++) {
		if (join(path, directory, &files[i]))
			unlink(path);
	}
}

int files_create_all(const char *directory, const struct new_file *files, size_t count,
		     struct error *error)
{
	char path[PATH_MAX];
	int result = 0;

	for (size_t i = 0; i < count && !result; i++)
		result = check_absent(directory, &files[i], error);
	if (!result && mkdir(directory, 0700) < 0 && errno != EEXIST) {
		result = -errno;
		error_set(error, "%s: %m", directory);
	}
	for (size_t i = 0; i < count && !result; i++) {
		join(path, directory, &files[i]);
		result = file_create(path, files[i].bytes, files[i].len, files[i].mode, error);
		if (result)
			remove_all(directory, files, i);
	}
	return result;
}

static enum exit_status write_keys(const char *directory, const struct host_keys *keys)
{
	WIPED(key_text) wgsk = key_to_base64(keys->wireguard_secret.bytes);
	struct key_text wgpk = key_to_base64(keys->wireguard_public.bytes);
	const struct new_file files[] = {
		{"wgsk", wgsk.text, KEY_BASE64_LEN + 1, SECRET_FILE_MODE},
		{"wgpk", wgpk.text, KEY_BASE64_LEN + 1, PUBLIC_FILE_MODE},
		{"pqsk", keys->rosenpass_secret, MCELIECE_SHORT_SECRET_LEN, SECRET_FILE_MODE},
		{"pqpk", keys->rosenpass_public.bytes, MCELIECE_PUBLIC_LEN, PUBLIC_FILE_MODE},
	};
	struct error error;

	wgsk.text[KEY_BASE64_LEN] = wgpk.text[KEY_BASE64_LEN] = '\n';
	if (files_create_all(directory, files, ARRAY_LEN(files), &error) == 0)
		return EXIT_OK;
	log_error("%s", error.text);
	return EXIT_FAILED;
}

static bool has_all_keys(const char *directory)
{
	static const char *const names[] = {"wgsk", "wgpk", "pqsk", "pqpk"};
	bool has_all = true;

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		has_all &= check_absent(directory, &(struct new_file){.name = names[i]},
					&(struct error){0}) == -EEXIST;
	return has_all;
}

static enum exit_status run_keygen(const struct call *call)
{
	const char *directory = call_operand(call, 0);

	if (!*directory)
		return call_refuse(call, "the directory's name is empty");

	const bool is_needed = !call_has(call, "if-needed") || !has_all_keys(directory);
	struct host_keys *keys = is_needed ? host_keys_new(crypto_rng()) : NULL;
	const enum exit_status status = keys ? write_keys(directory, keys) : EXIT_OK;
	json_auto_t *summary = json_pack("{s:b}", "changed", is_needed);

	host_keys_free(keys);
	if (status == EXIT_OK && call_has(call, "json"))
		print_json(summary, false);
	else if (!is_needed)
		printf("%s has the keys already\n", show_text(directory).text);
	return status;
}

const struct command keygen_command = {
	.name = "keygen",
	.operands = "DIR",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "make WireGuard and Rosenpass key files",
	.details =
		"Writes the secret keys wgsk and pqsk, and the public keys wgpk and pqpk, in the\n"
		"formats of rp and Rosenpass 0.2. If one of them exists, it writes none.\n",
	.examples = "  wgctl keygen /etc/wireguard/keys\n",
	.options = {{"if-needed", NULL, "succeed if all four exist", false}, JSON_OPTION},
	.run = run_keygen,
};
