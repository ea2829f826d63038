/* The part of reading a configuration that opens files. */
#include "base/file.h"
#include "config/file/config.h"
#include "config/value/key_file.h"
#include "config/value/lines.h"
#include "config/value/route_table.h"
#include "config/value/values.h"
#include "crypto/blake2b.h"
#include "crypto/init.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Something that no two parties may share. */
struct mention {
	const void *bytes;
	size_t len;
	unsigned line;
	bool exclusive; /* At least one of two equals must be, for them to clash. */
};

struct mentions {
	struct mention *items;
	size_t count;
};

/* A key file that an earlier loading has read. The stamp comes first, to serve as the key. */
struct known_key {
	struct key_stamp stamp;
	struct key_id id;
};

/* Puts the place and the key before the cause in @error. A key file's fault is the file's, unless
 * it is the machine that is short of something. */
static int fail_at(const struct config *config, unsigned line, const char *key, int result,
		   struct error *error)
{
	const bool is_shortage = result == -ENOMEM || result == -EMFILE || result == -ENFILE;

	error_set(error, "%s: %s", key, error->text);
	return value_fail(error, config->path, line, is_shortage ? result : -EINVAL, error->text);
}

static int find_path(const struct config *config, struct config_path *file, struct error *error)
{
	const char *slash = strrchr(config->path, '/');
	const int directory_len =
		slash && file->text[0] != '/' ? (int)(slash + 1 - config->path) : 0;
	const char *credentials = getenv("CREDENTIALS_DIRECTORY");
	char *path;
	int len;

	if (strncmp(file->text, CREDENTIALS_PREFIX, strlen(CREDENTIALS_PREFIX)) != 0) {
		len = asprintf(&path, "%.*s%s", directory_len, config->path, file->text);
	} else if (credentials) {
		len = asprintf(&path, "%s/%s", credentials,
			       file->text + strlen(CREDENTIALS_PREFIX));
	} else {
		error_set(error, "%%d stands for $CREDENTIALS_DIRECTORY, which is not set");
		return -EINVAL;
	}
	if (len < 0)
		return -ENOMEM;
	free(file->path);
	file->path = path;
	return 0;
}

static int load_public(const struct config *config, struct config_key_file *key,
		       struct mceliece_public *bytes, struct error *error)
{
	int result = find_path(config, &key->file, error);

	if (!result)
		result = key_file_read_public(bytes, key->file.path, error);
	if (result)
		return fail_at(config, key->file.line, "RosenpassPublicKey", result, error);
	key->id = key_id_of(bytes);
	return 0;
}

/* The group is the owner's choice, and systemd grants credentials in a way that shows as it. */
static bool others_can_read(const struct stat *info)
{
	return info->st_mode & S_IROTH;
}

/* Checks that it belongs to @public, unless that is NULL. */
static int load_secret(struct config *config, const struct mceliece_public *public,
		       struct error *error)
{
	struct config_path *file = &config->rosenpass_secret_file;
	struct stat info;

	config->rosenpass_secret = malloc(sizeof(*config->rosenpass_secret));

	int result = config->rosenpass_secret ? find_path(config, file, error) : -ENOMEM;

	if (!result)
		result = key_file_read_secret(config->rosenpass_secret, &info, file->path, error);
	if (!result && public &&
	    !mceliece_is_pair(public, config->rosenpass_secret, crypto_rng())) {
		error_set(error, "%s does not belong to the public key %s", file->path,
			  config->rosenpass_key.file.path);
		result = -EINVAL;
	}
	if (result)
		return fail_at(config, file->line, "RosenpassSecretKey", result, error);
	config->secret_exposed = others_can_read(&info);
	return 0;
}

/* A key that cannot be used gets the hash of its path as its id, to tell it from others. */
static int load_peer_key(const struct config *config, struct config_key_file *key,
			 struct mceliece_public *scratch, struct error *error)
{
	const int result = load_public(config, key, scratch, error);

	if (result != -EINVAL)
		return result;
	blake2b_of(key->id.bytes, NULL, 0, key->file.text, strlen(key->file.text));
	free(key->fault);
	key->fault = strdup(error->text);
	return key->fault ? 0 : -ENOMEM;
}

static int compare_stamps(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct key_stamp));
}

static void list_known(struct buffer *known, const struct config *earlier)
{
	for (size_t i = 0; earlier && i < earlier->peer_count; i++) {
		const struct config_key_file *key = &earlier->peers[i].rosenpass_key;

		if (key->stamp.changed_ns && !key->fault)
			buffer_append(known, &(struct known_key){key->stamp, key->id},
				      sizeof(struct known_key));
	}
	if (known->len)
		qsort(known->data, known->len / sizeof(struct known_key), sizeof(struct known_key),
		      compare_stamps);
}

/* Returns 1 if @key is known, 0 if it must be read, or -ENOMEM. */
static int recall(const struct config *config, struct config_key_file *key,
		  const struct buffer *known)
{
	struct error later;
	const int result = find_path(config, &key->file, &later);

	if (result)
		return result == -ENOMEM ? result : 0;
	key->stamp = key_file_stamp(key->file.path);

	const struct known_key *found =
		bsearch(&key->stamp, buffer_text(known), known->len / sizeof(*found),
			sizeof(*found), compare_stamps);

	if (found)
		key->id = found->id;
	return found != NULL;
}

static int load_peer(const struct config *config, struct config_peer *peer,
		     const struct buffer *known, struct mceliece_public *scratch,
		     struct error *error)
{
	int result = recall(config, &peer->rosenpass_key, known);

	if (!result)
		result = load_peer_key(config, &peer->rosenpass_key, scratch, error);
	if (result < 0)
		return result;
	if (!peer->has_public_key)
		memcpy(peer->public_key.bytes, peer->rosenpass_key.id.bytes, KEY_LEN);
	result = peer->key_out.text ? find_path(config, &peer->key_out, error) : 0;
	return result ? fail_at(config, peer->key_out.line, "RosenpassKeyOut", result, error) : 0;
}

static int compare_values(const struct mention *a, const struct mention *b)
{
	return a->len != b->len ? (a->len > b->len) - (a->len < b->len)
				: memcmp(a->bytes, b->bytes, a->len);
}

static int compare_mentions(const void *a, const void *b)
{
	const struct mention *x = a, *y = b;
	int order = compare_values(x, y);

	return order ? order : (x->line > y->line) - (x->line < y->line);
}

/* The later of two mentions that clash, with the earlier just before it; or NULL. */
static const struct mention *find_clash(struct mentions *list)
{
	const struct mention *items = list->items;

	qsort(list->items, list->count, sizeof(*items), compare_mentions);
	for (size_t i = 1; i < list->count; i++)
		if ((items[i].exclusive || items[i - 1].exclusive) &&
		    compare_values(&items[i - 1], &items[i]) == 0)
			return &items[i];
	return NULL;
}

static void mention_key(struct mentions *list, const struct config_key_file *key)
{
	if (key->file.text)
		list->items[list->count++] =
			(struct mention){&key->id, sizeof(key->id), key->file.line, true};
}

static int check_keys_differ(const struct config *config, struct mentions *list,
			     struct error *error)
{
	list->count = 0;
	mention_key(list, &config->rosenpass_key);
	for (size_t i = 0; i < config->peer_count; i++)
		mention_key(list, &config->peers[i].rosenpass_key);

	const struct mention *clash = find_clash(list);

	if (!clash)
		return 0;
	error_set(error, "the same key as on line %u; each party needs its own", clash[-1].line);
	return fail_at(config, clash->line, "RosenpassPublicKey", -EINVAL, error);
}

static void mention_path(struct mentions *list, const char *path, unsigned line, bool written)
{
	if (path)
		list->items[list->count++] = (struct mention){path, strlen(path), line, written};
}

/* Goes by the spelling of paths: it is there to catch a line that was copied and not changed. */
static int check_outputs(const struct config *config, struct mentions *list, struct error *error)
{
	const struct config_path *secret = &config->rosenpass_secret_file;

	list->count = 0;
	mention_path(list, config->path, 0, false);
	mention_path(list, secret->path, secret->line, false);
	mention_path(list, config->rosenpass_key.file.path, config->rosenpass_key.file.line, false);
	for (size_t i = 0; i < config->peer_count; i++) {
		const struct config_peer *peer = &config->peers[i];

		mention_path(list, peer->rosenpass_key.file.path, peer->rosenpass_key.file.line,
			     false);
		mention_path(list, peer->key_out.path, peer->key_out.line, true);
	}

	const struct mention *clash = find_clash(list);

	if (!clash)
		return 0;
	error_set(error, "%s has another use in this configuration, and would be overwritten",
		  (const char *)clash->bytes);
	return fail_at(config, clash->exclusive ? clash->line : clash[-1].line, "RosenpassKeyOut",
		       -EINVAL, error);
}

static int load_keys(struct config *config, const struct config *earlier, struct error *error)
{
	CLEANUP(buffer_fini) struct buffer known = {0};
	struct mceliece_public *public = malloc(sizeof(*public));
	struct mentions list = {calloc(2 * config->peer_count + 3, sizeof(struct mention)), 0};
	int result = -ENOMEM;

	list_known(&known, earlier);
	if (public && list.items && !known.failed)
		result = load_public(config, &config->rosenpass_key, public, error);
	if (!result)
		result = load_secret(config, public, error);
	for (size_t i = 0; !result && i < config->peer_count; i++)
		if (config->peers[i].rosenpass_key.file.text)
			result = load_peer(config, &config->peers[i], &known, public, error);
	if (!result)
		result = check_keys_differ(config, &list, error);
	if (!result)
		result = check_outputs(config, &list, error);
	free(list.items);
	free(public);
	return result == -ENOMEM ? value_fail(error, config->path, 0, result, "") : result;
}

static int find_table(struct config *config, struct error *error)
{
	int result = config->table_name ? route_table_find(&config->table_id, config->table_name,
							   ROUTE_TABLE_DIRECTORIES)
					: 0;

	if (!result)
		return 0;
	error_set(error, "no table is called %s in /etc/iproute2/rt_tables",
		  value_quote(config->table_name).text);
	return fail_at(config, config->table_line, "Table", result, error);
}

static int resolve(struct config *config, const struct config *earlier, struct error *error)
{
	*error = (struct error){0};

	int result = find_table(config, error);

	return result || !config->rosenpass_secret_file.text ? result
							     : load_keys(config, earlier, error);
}

int config_resolve(struct config *config, struct error *error)
{
	return resolve(config, NULL, error);
}

int config_identify_own_key(struct config *config, struct error *error)
{
	struct mceliece_public *public = malloc(sizeof(*public));
	const int result = public ? load_public(config, &config->rosenpass_key, public, error)
				  : value_fail(error, config->path, 0, -ENOMEM, "");

	free(public);
	return result;
}

/* Whether there is such a file to check. One that is hidden from us is counted in @unseen. */
static bool is_in_sight(const struct config *config, struct config_path *file, size_t *unseen)
{
	struct error unused;

	if (!file->text)
		return false;

	const int result = find_path(config, file, &unused);
	const bool hidden =
		result == -EINVAL || (!result && access(file->path, R_OK) < 0 && errno == EACCES);

	*unseen += hidden;
	return !hidden;
}

static int inspect_keys(struct config *config, struct mceliece_public *public, size_t *unseen,
			struct error *error)
{
	const bool has_public = is_in_sight(config, &config->rosenpass_key.file, unseen);
	int result = has_public ? load_public(config, &config->rosenpass_key, public, error) : 0;

	if (!result && is_in_sight(config, &config->rosenpass_secret_file, unseen))
		result = load_secret(config, has_public ? public : NULL, error);
	for (size_t i = 0; !result && i < config->peer_count; i++)
		if (is_in_sight(config, &config->peers[i].rosenpass_key.file, unseen))
			result = load_peer_key(config, &config->peers[i].rosenpass_key, public,
					       error);
	secret_free(config->rosenpass_secret, sizeof(*config->rosenpass_secret));
	config->rosenpass_secret = NULL;
	return result;
}

int config_inspect(struct config *config, size_t *unseen, struct error *error)
{
	struct mceliece_public *public = malloc(sizeof(*public));

	*unseen = 0;

	int result = public ? inspect_keys(config, public, unseen, error)
			    : value_fail(error, config->path, 0, -ENOMEM, "");

	free(public);
	if (result)
		return result;
	return *unseen ? find_table(config, error) : config_resolve(config, error);
}

static bool holds_secret(const struct config *config)
{
	size_t len;

	for (size_t kind = 0; kind < CONFIG_HOOK_COUNT; kind++)
		for (size_t i = 0; i < config->hooks[kind].count; i++)
			if (value_find_secret(config->hooks[kind].items[i], &len))
				return true;
	for (size_t i = 0; i < config->peer_count; i++)
		if (!secret_is_zero(&config->peers[i].preshared_key, KEY_LEN))
			return true;
	return config->has_private_key;
}

int config_read(struct config *config, const char *path, enum config_mode mode, struct error *error)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	int result = file_read(&text, NULL, path, CONFIG_FILE_MAX, error);

	return result ? result
		      : config_parse(config, path, buffer_text(&text), text.len, mode, error);
}

int config_load(struct config *config, const char *path, enum config_mode mode,
		const struct config *earlier, struct error *error)
{
	struct buffer text = {0};
	struct stat info;
	int result = file_read(&text, &info, path, CONFIG_FILE_MAX, error);

	*config = (struct config){0};
	if (result == -EFBIG || result == -EISDIR)
		result = -EINVAL;
	if (!result)
		result = config_parse(config, path, text.data, text.len, mode, error);
	buffer_fini(&text);
	if (!result)
		result = resolve(config, earlier, error);
	if (result)
		config_fini(config);
	else
		config->exposed = others_can_read(&info) && holds_secret(config);
	return result;
}

bool config_seems_to_set(const char *path, const char *key)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	struct error unread;
	bool is_set = false;

	if (file_read(&text, NULL, path, CONFIG_FILE_MAX, &unread) < 0)
		return false;

	struct span rest = {buffer_text(&text), text.len};

	for (struct line line = {0}; line_next(&line, &rest);)
		if (line.kind == LINE_SETTING && span_spells(line.key, key))
			is_set = !span_spells(line.value, "false");
		else if (line.kind == LINE_OTHER &&
			 span_spells((struct span){line.text.at, MIN(line.text.len, strlen(key))},
				     key))
			is_set = true;
	return is_set;
}

int config_read_key(const struct config *config, struct mceliece_public *out,
		    const struct config_key_file *key, struct error *error)
{
	int result = key_file_read_public(out, key->file.path, error);

	if (!result && memcmp(key_id_of(out).bytes, key->id.bytes, KEY_LEN) != 0) {
		error_set(error, "%s has changed since it was loaded; reload", key->file.path);
		result = -ESTALE;
	}
	if (result)
		fail_at(config, key->file.line, "RosenpassPublicKey", result, error);
	return result;
}
