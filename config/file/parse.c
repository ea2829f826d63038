/* config_parse(): the walk through the lines. What each key means is in the tables of keys. */
#include "config/array.h"
#include "config/file/keys.h"
#include "config/value/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Longer than the name of any key, and much shorter than a secret that strayed into its place. */
#define QUOTABLE_KEY_MAX 24

struct walk {
	struct reader reader;
	struct buffer value; /* A copy of the value at hand. */

	/* Comments that follow an empty line, or begin with a name, belong to a
	 * header that comes right after them. */
	enum line_kind previous; /* Of the last line that was no comment. */
	unsigned comments_from;	 /* The first of those, or 0. */
	struct line name_line; /* A name whose section is not known yet, if its number is not 0. */

	/* The first key of this section that needs a RosenpassPublicKey. */
	const char *rosenpass_key;
	unsigned rosenpass_line;
};

static int refuse(struct walk *walk, const char *cause)
{
	error_set(&walk->reader.why, "%s", cause);
	return -EINVAL;
}

static struct config_section *section_of(const struct walk *walk)
{
	const struct config *config = walk->reader.config;

	return config->section_count ? &config->sections[config->section_count - 1] : NULL;
}

/* The copy lasts until the next. NULL without memory. */
static char *copy_value(struct walk *walk, struct span span, bool squeeze)
{
	size_t len = 0;

	buffer_truncate(&walk->value, 0);

	char *copy = buffer_reserve(&walk->value, span.len);

	if (!copy)
		return NULL;
	for (size_t i = 0; i < span.len; i++)
		if (!squeeze || !isspace((unsigned char)span.at[i]))
			copy[len++] = span.at[i];
	buffer_commit(&walk->value, len);
	return copy;
}

const char *const client_note_keys[CLIENT_NOTE_COUNT] = {"# ClientRoutes", "# ClientDNS",
							 "# ClientEndpoint", "# ClientKeepalive"};

/* The first of a kind counts. */
static int keep_note(struct walk *walk, char **out, struct span value)
{
	const char *text = *out ? NULL : copy_value(walk, value, false);

	return *out ? 0 : text ? key_read_text(out, text) : -ENOMEM;
}

/* A comment can never make a file fail: one that is no good as a name is only a comment. */
static int read_name(struct walk *walk, const struct line *line)
{
	struct config *config = walk->reader.config;
	struct config_section *section = section_of(walk);
	struct config_peer *peer =
		section && section->peer != CONFIG_INTERFACE ? &config->peers[section->peer] : NULL;
	struct span name;
	const bool is_ours = line_note(line, "# Name", &name);

	if (!section || (!is_ours && !(peer && (line_note(line, EXPORTERS_NAME, &name) ||
						line_foreign_name(line, &name)))))
		return 0;
	section->last_line = MAX(section->last_line, line->number);

	char **out = peer ? &peer->name : &config->name;
	const char *text = copy_value(walk, name, false);
	const int result = text ? value_name(text, &(struct error){0}) : -ENOMEM;

	if (result || (*out && !(is_ours && peer && peer->has_foreign_name)))
		return result == -ENOMEM ? result : 0;
	if (peer)
		peer->has_foreign_name = !is_ours;
	return key_read_text(out, text);
}

static int read_note(struct walk *walk, const struct line *line)
{
	struct config *config = walk->reader.config;
	struct config_section *section = section_of(walk);
	struct span value;

	if (section && section->peer == CONFIG_INTERFACE &&
	    line_note(line, "# PublicEndpoint", &value)) {
		section->last_line = line->number;
		return keep_note(walk, &config->public_endpoint, value);
	}
	if (!section || section->peer == CONFIG_INTERFACE || walk->previous == LINE_EMPTY)
		return 0;

	struct config_peer *peer = &config->peers[section->peer];

	if (line_note(line, "# Protection", &value)) {
		peer->marked_classical = true;
		section->last_line = line->number;
	}
	for (size_t i = 0; i < CLIENT_NOTE_COUNT; i++) {
		if (line_note(line, client_note_keys[i], &value)) {
			section->last_line = line->number;
			return keep_note(walk, &peer->client_notes[i], value);
		}
	}
	return 0;
}

static bool is_our_name(const struct line *line)
{
	return line->number && line_note(line, "# Name", &(struct span){0});
}

static int read_comment(struct walk *walk, const struct line *line)
{
	const bool is_name = is_our_name(line) || line_foreign_name(line, &(struct span){0});

	if (!walk->comments_from && (is_name || walk->previous == LINE_EMPTY))
		walk->comments_from = line->number;
	if (line_note(line, EXPORTERS_NAME, &(struct span){0}))
		return read_name(walk, line);
	if (!is_name)
		return read_note(walk, line);
	if (is_our_name(line) || !is_our_name(&walk->name_line))
		walk->name_line = *line;
	return 0;
}

/* Gives a name that has waited to its section, now that a line of @kind has ended the comments. One
 * that stands between empty lines counts only if a setting is still to come. */
static int place_name(struct walk *walk, enum line_kind kind)
{
	const struct line name = walk->name_line;
	const bool is_adjacent = walk->comments_from && name.number >= walk->comments_from;
	const bool stands_alone = kind == LINE_EMPTY && walk->previous == LINE_EMPTY;

	walk->previous = kind;
	walk->comments_from = 0;
	if (!name.number || stands_alone)
		return 0;
	walk->name_line.number = 0;
	return kind != LINE_HEADER || is_adjacent ? read_name(walk, &name) : 0;
}

static int end_section(struct walk *walk)
{
	const struct config_section *section = section_of(walk);
	struct reader *reader = &walk->reader;
	const struct config *config = reader->config;

	if (!section || section->peer == CONFIG_INTERFACE)
		return 0;

	const struct config_peer *peer = &config->peers[section->peer];
	const bool has_rosenpass = peer->rosenpass_key.file.text != NULL;
	const unsigned line = reader->line;

	reader->line = peer->line;
	if (config->mode == CONFIG_TUNNEL && !peer->has_public_key)
		return refuse(walk, has_rosenpass
					    ? "[Peer] has no PublicKey, which only --keys-only "
					      "can do without"
					    : "[Peer] has no PublicKey");
	if (config->mode == CONFIG_KEYS_ONLY && !has_rosenpass)
		return refuse(walk, "[Peer] has no RosenpassPublicKey, which --keys-only needs");
	if (walk->rosenpass_key && !has_rosenpass) {
		reader->line = walk->rosenpass_line;
		error_set(&reader->why, "%s: this [Peer] has no RosenpassPublicKey",
			  walk->rosenpass_key);
		return -EINVAL;
	}
	walk->rosenpass_key = NULL;
	reader->line = line;
	return 0;
}

static int add_peer(struct reader *reader)
{
	struct config *config = reader->config;
	struct config_peer *peers = array_grow(config->peers, &reader->peer_capacity,
					       config->peer_count, 1, sizeof(*peers));

	if (!peers)
		return -ENOMEM;
	config->peers = peers;
	peers[config->peer_count++] =
		(struct config_peer){.line = reader->line, .list_line = reader->line};
	return 0;
}

static int read_header(struct walk *walk, const struct line *line)
{
	struct reader *reader = &walk->reader;
	struct config *config = reader->config;
	const bool is_peer = span_spells(line->key, "[Peer]");

	if (!is_peer && !span_spells(line->key, "[Interface]"))
		return refuse(walk, "unknown section; expected [Interface] or [Peer]");
	if (end_section(walk))
		return -EINVAL;
	if (config->section_count == CONFIG_SECTIONS_MAX) {
		error_set(&reader->why, "too many sections: the limit is %u", CONFIG_SECTIONS_MAX);
		return -EINVAL;
	}

	struct config_section *sections = array_grow(config->sections, &reader->section_capacity,
						     config->section_count, 1, sizeof(*sections));

	if (!sections)
		return -ENOMEM;
	config->sections = sections;

	/* wireguard-ui may put an empty line between a name and its header. */
	if (walk->name_line.number && !is_our_name(&walk->name_line))
		walk->comments_from = MIN(walk->comments_from ? walk->comments_from : line->number,
					  walk->name_line.number);

	const unsigned first_line = walk->comments_from ? walk->comments_from : line->number;
	struct config_section *before = section_of(walk);

	if (before)
		before->last_line = MIN(before->last_line, first_line - 1);
	sections[config->section_count++] = (struct config_section){
		.first_line = first_line,
		.last_line = line->number,
		.peer = is_peer ? config->peer_count : CONFIG_INTERFACE,
	};

	int result = is_peer ? add_peer(reader) : 0;

	if (!result)
		result = read_name(walk, line);
	return result ? result : read_note(walk, line);
}

static const struct key *find_key(const struct key *table, struct span name)
{
	while (table->name && !span_spells(name, table->name))
		table++;
	return table->name ? table : NULL;
}

static bool is_ascii(struct span span)
{
	for (size_t i = 0; i < span.len; i++)
		if (span.at[i] & 0x80)
			return false;
	return true;
}

#define NOT_ASCII "a character that is not ASCII, such as a no-break space or a curly quote"

static int refuse_key(struct walk *walk, const struct line *line)
{
	const struct key *of_interface = find_key(interface_keys, line->key);
	const struct key *known = of_interface ? of_interface : find_key(peer_keys, line->key);
	struct error *why = &walk->reader.why;

	if (known)
		error_set(why, "%s belongs under %s", known->name,
			  of_interface ? "[Interface]" : "[Peer]");
	else if (!is_ascii(line->key))
		error_set(why, "unknown key: it has " NOT_ASCII);
	else if (line->key.len && line->key.at[0] == ';')
		error_set(why, "a comment begins with #, not with ;");
	else if (line->key.len && line->key.len <= QUOTABLE_KEY_MAX && line->value.len)
		error_set(why, "unknown key %.*s", (int)line->key.len, line->key.at);
	else
		error_set(why, "expected Key = value, with a known key");
	return -EINVAL;
}

static int read_value(struct walk *walk, const struct line *line, const struct key *key)
{
	const struct span span = key->flags & KEY_COMMAND ? line_command(line) : line->value;
	char *value = copy_value(walk, span, key->flags & KEY_SQUEEZED);

	if (!value)
		return -ENOMEM;
	if (!*value && !(key->flags & KEY_MAY_BE_EMPTY))
		return refuse(walk, "the value is missing");

	int result = key->read(&walk->reader, value);

	if (result == -EINVAL && !is_ascii(span))
		error_set(&walk->reader.why, "%s (the value has " NOT_ASCII ")",
			  walk->reader.why.text);
	return result;
}

/* Checks the value of a key that has no effect, by reading it into a configuration of its own. */
static int read_unused(struct walk *walk, const struct line *line, const struct key *key)
{
	struct config *config = walk->reader.config;
	struct config_peer peer = {0};
	struct config unused = {.peers = &peer, .peer_count = 1};

	if (!config->unused_key) {
		config->unused_key = key->name;
		config->unused_line = line->number;
	}
	walk->reader.config = &unused;

	const int result = read_value(walk, line, key);

	walk->reader.config = config;
	buffer_fini(&walk->reader.claims);
	peer_keys_fini(&peer);
	interface_keys_fini(&unused);
	secret_wipe(&unused, sizeof(unused));
	return result;
}

static int read_setting(struct walk *walk, const struct line *line)
{
	struct config *config = walk->reader.config;
	struct config_section *section = section_of(walk);
	const struct key *key = NULL;

	if (section)
		key = find_key(section->peer == CONFIG_INTERFACE ? interface_keys : peer_keys,
			       line->key);
	if (!key)
		return refuse_key(walk, line);
	section->last_line = line->number;
	if (key->flags & KEY_ROSENPASS && !walk->rosenpass_key) {
		walk->rosenpass_key = key->name;
		walk->rosenpass_line = line->number;
	}

	const int result = key->flags & KEY_TUNNEL && config->mode == CONFIG_KEYS_ONLY
				   ? read_unused(walk, line, key)
				   : read_value(walk, line, key);

	if (result == -EINVAL)
		error_set(&walk->reader.why, "%s: %s", key->name, walk->reader.why.text);
	return result;
}

static int read_code(struct walk *walk, const struct line *line)
{
	if (line->kind == LINE_OTHER)
		return refuse(walk, is_ascii(line->key)
					    ? "expected Key = value, a [Section] or a # comment"
					    : "expected Key = value; the line has " NOT_ASCII);
	return line->kind == LINE_HEADER ? read_header(walk, line) : read_setting(walk, line);
}

static int read_line(struct walk *walk, const struct line *line)
{
	walk->reader.line = line->number;
	if (line->number > CONFIG_LINES_MAX) {
		error_set(&walk->reader.why, "too many lines: the limit is %u", CONFIG_LINES_MAX);
		return -EINVAL;
	}
	if (memchr(line->text.at, '\0', line->text.len))
		return refuse(walk, "a NUL byte: the file is UTF-16 or not text; save it as UTF-8");
	/* Otherwise a comment would swallow the lines after it. */
	if (memchr(line->text.at, '\r', line->text.len))
		return refuse(walk, "a carriage return inside a line; end lines with LF or CRLF");
	if (line->kind == LINE_COMMENT)
		return read_comment(walk, line);

	int result = line->kind == LINE_EMPTY ? 0 : read_code(walk, line);

	return result ? result : place_name(walk, line->kind);
}

static int read_text(struct walk *walk, struct span rest)
{
	struct line line = {0};
	int result = 0;

	if (rest.len > CONFIG_FILE_MAX) {
		error_set(&walk->reader.why, "too large: the limit is %u bytes", CONFIG_FILE_MAX);
		return -EINVAL;
	}
	while (!result && line_next(&line, &rest))
		result = read_line(walk, &line);
	if (!result)
		result = place_name(walk, LINE_EMPTY);
	if (!result)
		result = end_section(walk);
	return result ? result : reader_finish(&walk->reader);
}

int config_parse(struct config *config, const char *path, const char *text, size_t len,
		 enum config_mode mode, struct error *error)
{
	struct walk walk = {.reader.config = config, .previous = LINE_EMPTY};

	*config = (struct config){.path = strdup(path), .mode = mode};
	if (!config->path)
		return value_fail(error, path, 0, -ENOMEM, "");

	int result = read_text(&walk, (struct span){text, len});

	if (result) {
		value_fail(error, config->path, walk.reader.line, result, walk.reader.why.text);
		config_fini(config);
	}
	buffer_fini(&walk.reader.claims);
	buffer_fini(&walk.value);
	return result;
}

void config_fini(struct config *config)
{
	interface_keys_fini(config);
	for (size_t i = 0; i < config->peer_count; i++)
		peer_keys_fini(&config->peers[i]);
	free(config->peers);
	free(config->sections);
	free(config->path);
	free(config->name);
	free(config->public_endpoint);
	secret_wipe(config, sizeof(*config));
}
