#include "config/edit/edit.h"

#include "base/file.h"
#include "config/value/lines.h"
#include "config/value/values.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOTE_PREFIX "# "

struct change {
	struct change *next;
	const char *key; /* Borrowed: always a literal. */
	bool written;
	char value[];
};

struct edit_target {
	struct change *changes;
	bool removed;
	const struct config_section *last_section; /* Where new values go, so that they win. */
};

struct writer {
	struct buffer *out;
	const char *line_end;
	size_t empty_at, empty_end; /* The last empty line written. */
	bool after_removal;
	size_t section_at; /* Where the output of the section at hand begins. */
	bool wants_gap;
};

static struct edit_target *target_of(const struct config_edit *edit, size_t peer)
{
	return &edit->targets[peer == CONFIG_INTERFACE ? edit->config.peer_count : peer];
}

static int parse_text(struct config_edit *edit, const char *path, enum config_mode mode,
		      struct error *error)
{
	const struct config *config = &edit->config;
	int result =
		config_parse(&edit->config, path, edit->text.data, edit->text.len, mode, error);

	if (result)
		return result;
	edit->targets = calloc(config->peer_count + 1, sizeof(*edit->targets));
	if (!edit->targets)
		return value_fail(error, config->path, 0, -ENOMEM, "");
	for (size_t i = 0; i < config->section_count; i++)
		target_of(edit, config->sections[i].peer)->last_section = &config->sections[i];
	return 0;
}

static int open_with_lock(struct config_edit *edit, int lock, const char *path,
			  enum config_mode mode, struct error *error)
{
	*edit = (struct config_edit){.lock = lock, .locked = lock >= 0};

	const int result =
		lock < 0 ? lock : file_read(&edit->text, NULL, path, CONFIG_FILE_MAX, error);

	return result ? result : parse_text(edit, path, mode, error);
}

int config_edit_open(struct config_edit *edit, const char *path, enum config_mode mode,
		     struct error *error)
{
	return open_with_lock(edit, file_lock(path, error), path, mode, error);
}

int config_edit_try_open(struct config_edit *edit, const char *path, enum config_mode mode,
			 struct error *error)
{
	return open_with_lock(edit, file_try_lock(path, error), path, mode, error);
}

int config_edit_init(struct config_edit *edit, const char *path, const char *text, size_t len,
		     enum config_mode mode, struct error *error)
{
	*edit = (struct config_edit){0};
	buffer_append(&edit->text, text, len);
	if (!edit->text.failed)
		return parse_text(edit, path, mode, error);
	return value_fail(error, path, 0, -ENOMEM, "");
}

void config_edit_fini(struct config_edit *edit)
{
	for (size_t i = 0; edit->targets && i <= edit->config.peer_count; i++) {
		for (struct change *change; (change = edit->targets[i].changes);) {
			edit->targets[i].changes = change->next;
			secret_free(change, sizeof(*change) + strlen(change->value));
		}
	}
	free(edit->targets);
	config_fini(&edit->config);
	buffer_fini(&edit->tail);
	buffer_fini(&edit->text);
	if (edit->locked)
		close(edit->lock);
	*edit = (struct config_edit){0};
}

void config_edit_add_peer(struct config_edit *edit)
{
	buffer_append_text(&edit->tail, "\n[Peer]\n");
}

static void add_change(struct config_edit *edit, size_t peer, const char *key, const char *value)
{
	struct change **end = &target_of(edit, peer)->changes;

	while (*end) {
		struct change *earlier = *end;

		if (strcmp(earlier->key, key) != 0) {
			end = &earlier->next;
			continue;
		}
		*end = earlier->next;
		secret_free(earlier, sizeof(*earlier) + strlen(earlier->value));
	}
	*end = calloc(1, sizeof(**end) + strlen(value) + 1);
	if (!*end) {
		edit->failed = true;
		return;
	}
	(*end)->key = key;
	memcpy((*end)->value, value, strlen(value) + 1);
}

void config_edit_set(struct config_edit *edit, size_t peer, const char *key, const char *value)
{
	if (*value && !value_is_plain(value))
		edit->unwritable_key = key;
	else if (peer != CONFIG_NEW_PEER)
		add_change(edit, peer, key, value);
	else if (*value)
		buffer_printf(&edit->tail, "%s = %s\n", key, value);
}

/* Finishes @value. */
static void set_buffer(struct config_edit *edit, size_t peer, const char *key, struct buffer *value)
{
	edit->failed |= value->failed;
	config_edit_set(edit, peer, key, buffer_text(value));
	buffer_fini(value);
}

void config_edit_set_number(struct config_edit *edit, size_t peer, const char *key, uint32_t number)
{
	struct buffer value = {0};

	if (number)
		buffer_printf(&value, "%u", number);
	set_buffer(edit, peer, key, &value);
}

void config_edit_set_key(struct config_edit *edit, size_t peer, const char *key,
			 const uint8_t bytes[KEY_LEN])
{
	WIPED(key_text) text = key_to_base64(bytes);

	config_edit_set(edit, peer, key, secret_is_zero(bytes, KEY_LEN) ? "" : text.text);
}

void config_edit_set_prefixes(struct config_edit *edit, size_t peer, const char *key,
			      const struct config_prefixes *list)
{
	struct buffer value = {0};

	value_put_prefixes(&value, list);
	set_buffer(edit, peer, key, &value);
}

void config_edit_set_endpoint(struct config_edit *edit, size_t peer, const char *key,
			      const struct config_endpoint *endpoint)
{
	struct buffer value = {0};

	if (!endpoint->host)
		return;
	value_put_endpoint(&value, endpoint);
	set_buffer(edit, peer, key, &value);
}

void config_edit_remove(struct config_edit *edit, size_t peer)
{
	target_of(edit, peer)->removed = true;
}

static void put_range(struct writer *writer, const char *from, const char *to)
{
	buffer_append(writer->out, from, (size_t)(to - from));
}

static const char *end_of(struct span span)
{
	return span.at + span.len;
}

/* Before adding a line: the file's last may have no line end. */
static void end_line(struct writer *writer)
{
	if (writer->out->len && writer->out->data[writer->out->len - 1] != '\n')
		buffer_append_text(writer->out, writer->line_end);
}

/* A removed section takes one of the two empty lines round it along. */
static void close_gap(struct writer *writer)
{
	if (writer->after_removal && writer->empty_end == writer->out->len)
		buffer_truncate(writer->out, writer->empty_at);
	writer->after_removal = false;
}

static void copy_line(struct writer *writer, const struct line *line)
{
	if (line->kind == LINE_EMPTY) {
		close_gap(writer);
		writer->empty_at = writer->out->len;
		writer->empty_end = writer->out->len + line->whole.len;
	}
	writer->after_removal = false;
	put_range(writer, line->whole.at, end_of(line->whole));
}

/* Whether @line sets @key, and then where its value is. */
static bool line_sets(const struct line *line, const char *key, struct span *value)
{
	if (strncmp(key, NOTE_PREFIX, strlen(NOTE_PREFIX)) == 0)
		return line_note(line, key, value);
	*value = line->value;
	return line->kind == LINE_SETTING && span_spells(line->key, key);
}

static void edit_line(struct writer *writer, const struct line *line, struct change *change,
		      bool in_last_section)
{
	struct span value;

	while (change && !line_sets(line, change->key, &value))
		change = change->next;
	if (!change) {
		copy_line(writer, line);
	} else if (in_last_section && change->value[0] && !change->written) {
		change->written = true;
		put_range(writer, line->whole.at, value.at);
		buffer_append_text(writer->out, change->value);
		put_range(writer, end_of(value), end_of(line->whole));
	} else if (line->kind == LINE_HEADER) {
		put_range(writer, line->whole.at, end_of(line->key));
		end_line(writer);
	} else if (line->kind == LINE_SETTING && line->comment.len) {
		buffer_printf(writer->out, "# %.*s", (int)line->comment.len, line->comment.at);
		end_line(writer);
	}
}

static void add_unwritten(struct writer *writer, struct change *change)
{
	for (; change; change = change->next) {
		if (change->value[0] && !change->written) {
			end_line(writer);
			buffer_printf(writer->out, "%s = %s%s", change->key, change->value,
				      writer->line_end);
		}
		change->written = false;
	}
}

static bool is_name(const struct line *line)
{
	return line_note(line, "# Name", &(struct span){0}) ||
	       line_foreign_name(line, &(struct span){0});
}

static bool is_peers_note(const struct line *line)
{
	bool found = is_name(line) || line_note(line, EXPORTERS_NAME, &(struct span){0}) ||
		     line_note(line, "# Protection", &(struct span){0});

	for (size_t i = 0; i < CLIENT_NOTE_COUNT; i++)
		found |= line_note(line, client_note_keys[i], &(struct span){0});
	return found;
}

/* Right above a header, such a name would be read as the next section's. */
static bool ends_in_name(const struct writer *writer)
{
	struct span rest = {buffer_text(writer->out) + writer->section_at,
			    writer->out->len - writer->section_at};
	bool found = false;

	for (struct line line = {0}; line_next(&line, &rest);)
		found = line.kind == LINE_COMMENT && (found || is_name(&line));
	return found;
}

static void section_line(struct writer *writer, const struct line *line,
			 const struct config_section *section, const struct edit_target *target)
{
	const bool is_last = section == target->last_section;

	if (!target->removed) {
		if (line->kind == LINE_HEADER)
			writer->section_at = writer->out->len;
		edit_line(writer, line, target->changes, is_last);
		if (line->number != section->last_line || !target->changes)
			return;
		if (is_last)
			add_unwritten(writer, target->changes);
		writer->wants_gap = ends_in_name(writer);
	} else if (line->kind == LINE_COMMENT && !is_peers_note(line)) {
		copy_line(writer, line);
	} else {
		writer->after_removal = true;
	}
}

static void add_lines(struct writer *writer, struct span rest)
{
	for (struct line line = {0}; line_next(&line, &rest);) {
		end_line(writer);
		put_range(writer, line.text.at, end_of(line.text));
		buffer_append_text(writer->out, writer->line_end);
	}
}

static void write_text(struct writer *writer, const struct config_edit *edit)
{
	const struct config_section *section = edit->config.sections;
	const struct config_section *end = section + edit->config.section_count;
	const struct edit_target *interface = target_of(edit, CONFIG_INTERFACE);
	struct span rest = {edit->text.data, edit->text.len};

	for (struct line line = {0}; line_next(&line, &rest);) {
		if (writer->wants_gap && line.kind != LINE_EMPTY)
			buffer_append_text(writer->out, writer->line_end);
		writer->wants_gap = false;
		if (section < end && line.number > section->last_line)
			section++;
		if (section < end && line.number >= section->first_line)
			section_line(writer, &line, section, target_of(edit, section->peer));
		else
			copy_line(writer, &line);
	}
	close_gap(writer);

	/* Without this, removing the last peer could leave a file that counts as empty. */
	if (!interface->last_section && (interface->changes || edit->targets[0].removed)) {
		add_lines(writer, (struct span){"\n[Interface]", strlen("\n[Interface]")});
		add_unwritten(writer, interface->changes);
	}
	add_lines(writer, (struct span){edit->tail.data, edit->tail.len});
}

int config_edit_render(struct config_edit *edit, struct buffer *out, struct config *result,
		       struct error *error)
{
	const struct config *config = &edit->config;
	struct writer writer = {.out = out,
				.line_end = strstr(edit->text.data, "\r\n") ? "\r\n" : "\n",
				.empty_end = SIZE_MAX};

	*result = (struct config){0};
	write_text(&writer, edit);
	if (edit->failed || edit->tail.failed || out->failed)
		return value_fail(error, config->path, 0, -ENOMEM, "");
	if (edit->unwritable_key) {
		error_set(error,
			  "%s: a value cannot hold # or a control character, nor begin or end with "
			  "a blank",
			  edit->unwritable_key);
		return value_fail(error, config->path, 0, -EINVAL, error->text);
	}
	return config_parse(result, config->path, out->data, out->len, config->mode, error);
}

int config_edit_commit(struct config_edit *edit, bool resolve, struct error *error)
{
	struct buffer text = {0};
	struct config changed;
	int result = config_edit_render(edit, &text, &changed, error);

	if (!result && resolve)
		result = config_resolve(&changed, error);
	if (result == -EINVAL)
		error_set(error, "nothing was written, because the file would fail: %s",
			  error->text);
	if (!result &&
	    (!edit->locked || edit->replaced || strcmp(buffer_text(&text), edit->text.data) != 0)) {
		result = edit->locked
				 ? file_rewrite(edit->config.path, text.data, text.len, error)
				 : file_create(edit->config.path, text.data, text.len, 0600, error);
		edit->replaced |= !result;
	}
	config_fini(&changed);
	buffer_fini(&text);
	return result;
}

int config_edit_undo(struct config_edit *edit, struct error *error)
{
	return edit->replaced
		       ? file_rewrite(edit->config.path, edit->text.data, edit->text.len, error)
		       : 0;
}
