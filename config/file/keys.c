#include "config/file/keys.h"

#include "crypto/encoding.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

int key_read_text(char **out, const char *value)
{
	free(*out);
	*out = strdup(value);
	return *out ? 0 : -ENOMEM;
}

int key_read_path(struct reader *reader, struct config_path *out, const char *value)
{
	if (value_may_be_secret(value) && value[strlen(value) - 1] == '=') {
		error_set(&reader->why, "expected the path of a file, not a key");
		return -EINVAL;
	}
	out->line = reader->line;
	return key_read_text(&out->text, value);
}

void key_path_fini(struct config_path *path)
{
	free(path->text);
	free(path->path);
}

void key_show_text(const struct shown_key *key, const char *text)
{
	buffer_append_text(key->out, text ? text : "");
}

void key_show_number(const struct shown_key *key, uint32_t number)
{
	if (number)
		buffer_printf(key->out, "%u", number);
}

void key_show_id(const struct shown_key *key, const struct config_key_file *file)
{
	if (file->fault)
		key_show_text(key, "(unusable)");
	else if (file->file.text)
		buffer_printf(key->out, "(BLAKE2b-256 %s)", key_to_hex(file->id.bytes).text);
}

static const char *const hybrid_words[] = {
	[HYBRID_AUTO] = "auto",
	[HYBRID_TRUE] = "true",
	[HYBRID_FALSE] = "false",
};

int key_read_hybrid(struct reader *reader, enum hybrid *out, const char *value)
{
	for (*out = HYBRID_AUTO; *out < ARRAY_LEN(hybrid_words); ++*out)
		if (strcasecmp(value, hybrid_words[*out]) == 0)
			return 0;
	error_set(&reader->why, "%s is not auto, true or false", value_quote(value).text);
	return -EINVAL;
}

void key_show_hybrid(const struct shown_key *key, enum hybrid hybrid)
{
	key_show_text(key, hybrid_words[hybrid]);
}
