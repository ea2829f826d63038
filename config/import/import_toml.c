/* The keys of a Rosenpass configuration file, in release 0.2 and after. */
#include "config/import/import.h"
#include "config/import/toml.h"
#include "config/value/values.h"

#include <stdlib.h>
#include <string.h>

enum table {
	TABLE_TOP,
	TABLE_PEER,
	TABLE_API,
};

struct toml_reader {
	struct import *import;
	struct toml toml;
	enum table table;
	unsigned seen; /* In this table, a bit for each key. */
	bool peer_has_device;
	unsigned line; /* At fault. */
	struct error why;
};

static int refuse(struct toml_reader *reader, const char *cause)
{
	error_set(&reader->why, "%s", cause);
	return -EINVAL;
}

static struct import_peer *peer_of(const struct toml_reader *reader)
{
	return &reader->import->peers[reader->import->peer_count - 1];
}

/* The string after @previous, or the first after NULL. NULL after the last. */
static const char *next_string(const struct toml_reader *reader, const char *previous)
{
	const struct buffer *strings = &reader->toml.strings;
	const char *next = previous ? previous + strlen(previous) + 1 : buffer_text(strings);

	return next < buffer_text(strings) + strings->len ? next : NULL;
}

static int copy(char **out, const char *value)
{
	*out = strdup(value);
	return *out ? 0 : -ENOMEM;
}

static int copy_path(struct toml_reader *reader, char **out, const char *value)
{
	if (!*value || (value_may_be_secret(value) && value[strlen(value) - 1] == '='))
		return refuse(reader, "expected the path of a file");
	return copy(out, value);
}

static int read_secret_key(struct toml_reader *reader, const char *value)
{
	return copy_path(reader, &reader->import->secret_key, value);
}

static int read_public_key(struct toml_reader *reader, const char *value)
{
	return copy_path(reader,
			 reader->table == TABLE_PEER ? &peer_of(reader)->public_key
						     : &reader->import->public_key,
			 value);
}

static int read_listen(struct toml_reader *reader, const char *value)
{
	int result = 0;

	for (; value && !result; value = next_string(reader, value))
		result = import_listen(reader->import, value, &reader->why);
	return result;
}

static int read_empty(struct toml_reader *reader, const char *value)
{
	return value ? refuse(reader, "wgd has nothing like it, so it must be empty") : 0;
}

static int read_endpoint(struct toml_reader *reader, const char *value)
{
	return value_endpoint(&peer_of(reader)->rosenpass_endpoint, value, &reader->why);
}

static int read_preshared_key(struct toml_reader *reader, const char *value)
{
	return copy_path(reader, &peer_of(reader)->preshared_key, value);
}

static int read_key_out(struct toml_reader *reader, const char *value)
{
	return copy_path(reader, &peer_of(reader)->key_out, value);
}

static int read_device(struct toml_reader *reader, const char *value)
{
	reader->peer_has_device = true;
	return import_device(reader->import, value, &reader->why);
}

static int read_wireguard_key(struct toml_reader *reader, const char *value)
{
	peer_of(reader)->has_wireguard_key = true;
	return value_key(peer_of(reader)->wireguard_key.bytes, value, &reader->why);
}

static int read_extra_params(struct toml_reader *reader, const char *option)
{
	while (option) {
		const char *value = next_string(reader, option);
		int result = import_wireguard_option(reader->import, option, value, &reader->why);

		if (result)
			return result;
		option = next_string(reader, value);
	}
	return 0;
}

static int read_version(struct toml_reader *reader, const char *value)
{
	peer_of(reader)->v03 = strcmp(value, "V03") == 0;
	if (peer_of(reader)->v03 || strcmp(value, "V02") == 0)
		return 0;
	return refuse(reader, "expected \"V02\" or \"V03\"");
}

static int check_label(struct toml_reader *reader, const char *part)
{
	if (*part && value_is_plain(part) && !strchr(part, ','))
		return 0;
	return refuse(reader, "RosenpassKeyLabel cannot hold a part that is empty, has a comma or "
			      "#, or begins or ends with a blank");
}

static int read_organization(struct toml_reader *reader, const char *value)
{
	return check_label(reader, value) ? -EINVAL : copy(&peer_of(reader)->organization, value);
}

static int read_labels(struct toml_reader *reader, const char *value)
{
	struct buffer labels = {0};
	int result = value ? 0 : refuse(reader, "RosenpassKeyLabel needs at least one");

	for (; value && !result; value = next_string(reader, value)) {
		result = check_label(reader, value);
		buffer_printf(&labels, ",%s", value);
	}
	if (!result)
		result = labels.failed ? -ENOMEM
				       : copy(&peer_of(reader)->labels, buffer_text(&labels));
	buffer_fini(&labels);
	return result;
}

static const struct {
	const char *name;
	enum table table;
	enum toml_kind kind;
	/* Gets the first string, which for an empty array is NULL. NULL for a key of no effect. */
	int (*read)(struct toml_reader *reader, const char *value);
} keys[] = {
	{"secret_key", TABLE_TOP, TOML_STRING, read_secret_key},
	{"public_key", TABLE_TOP, TOML_STRING, read_public_key},
	{"listen", TABLE_TOP, TOML_ARRAY, read_listen},
	{"verbosity", TABLE_TOP, TOML_STRING, NULL},
	{"peers", TABLE_TOP, TOML_ARRAY, read_empty},
	{"listen_path", TABLE_API, TOML_ARRAY, read_empty},
	{"listen_fd", TABLE_API, TOML_ARRAY, read_empty},
	{"stream_fd", TABLE_API, TOML_ARRAY, read_empty},
	{"public_key", TABLE_PEER, TOML_STRING, read_public_key},
	{"endpoint", TABLE_PEER, TOML_STRING, read_endpoint},
	{"pre_shared_key", TABLE_PEER, TOML_STRING, read_preshared_key},
	{"key_out", TABLE_PEER, TOML_STRING, read_key_out},
	{"device", TABLE_PEER, TOML_STRING, read_device},
	{"peer", TABLE_PEER, TOML_STRING, read_wireguard_key},
	{"extra_params", TABLE_PEER, TOML_ARRAY, read_extra_params},
	{"protocol_version", TABLE_PEER, TOML_STRING, read_version},
	{"osk_organization", TABLE_PEER, TOML_STRING, read_organization},
	{"osk_label", TABLE_PEER, TOML_ARRAY, read_labels},
	{"exchange_command", TABLE_PEER, TOML_ARRAY, NULL}, /* Rosenpass never runs it. */
};

static int read_key(struct toml_reader *reader)
{
	const struct toml *toml = &reader->toml;
	size_t i = 0;
	int result = 0;

	while (i < ARRAY_LEN(keys) &&
	       (keys[i].table != reader->table || strcmp(keys[i].name, toml->name) != 0))
		i++;
	if (i == ARRAY_LEN(keys))
		result = refuse(reader, "not a key of Rosenpass in this place");
	else if (reader->seen & 1U << i)
		result = refuse(reader, "given twice");
	else if (keys[i].kind != toml->kind)
		result = refuse(reader, toml->kind == TOML_ARRAY ? "expected a string"
								 : "expected an array");
	else if (keys[i].read)
		result = keys[i].read(reader, next_string(reader, NULL));
	reader->seen |= 1U << i;
	if (result == -EINVAL)
		error_set(&reader->why, "%s: %s", toml->name, reader->why.text);
	return result;
}

static int end_table(struct toml_reader *reader)
{
	if (reader->table != TABLE_PEER)
		return 0;

	const struct import_peer *peer = peer_of(reader);
	const char *cause = NULL;

	if (!peer->public_key)
		cause = "the peer has no public_key";
	else if (peer->has_wireguard_key != reader->peer_has_device)
		cause = "the peer needs both device and peer, or neither";
	else if (!peer->organization != !peer->labels)
		cause = "the peer needs both osk_organization and osk_label, or neither";
	if (!cause)
		return 0;
	reader->line = peer->line;
	return refuse(reader, cause);
}

static int begin_table(struct toml_reader *reader)
{
	const struct toml *toml = &reader->toml;
	int result = end_table(reader);

	reader->seen = 0;
	reader->peer_has_device = false;
	if (result || toml->kind == TOML_END)
		return result;
	if (toml->kind == TOML_TABLE && strcmp(toml->name, "api") == 0) {
		reader->table = TABLE_API;
		return 0;
	}
	if (toml->kind != TOML_TABLE_ARRAY || strcmp(toml->name, "peers") != 0)
		return refuse(reader, "unknown table; expected [[peers]]");
	reader->table = TABLE_PEER;
	result = import_add_peer(reader->import, &reader->why);
	if (!result)
		peer_of(reader)->line = toml->item_line;
	return result;
}

static int read_items(struct toml_reader *reader)
{
	const struct toml *toml = &reader->toml;
	int result;

	do {
		result = toml_next(&reader->toml, &reader->why);
		reader->line = result ? toml->line : toml->item_line;
		if (!result)
			result = toml->kind == TOML_STRING || toml->kind == TOML_ARRAY
					 ? read_key(reader)
					 : begin_table(reader);
	} while (!result && toml->kind != TOML_END);
	if (result || (reader->import->secret_key && reader->import->public_key))
		return result;
	reader->line = 1;
	return refuse(reader, "secret_key and public_key must stand before the first table");
}

int import_parse_toml(struct import *import, const char *path, const char *text, size_t len,
		      struct error *error)
{
	struct toml_reader reader = {.import = import};

	toml_init(&reader.toml, text, len);

	int result = read_items(&reader);

	toml_fini(&reader.toml);
	return result ? value_fail(error, path, reader.line, result, reader.why.text) : 0;
}
