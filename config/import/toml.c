#include "config/import/toml.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

static int refuse(struct error *why, const char *cause)
{
	error_set(why, "%s", cause);
	return -EINVAL;
}

/* For a byte that has no place where the reader is. Some cannot be seen in an editor. */
static int refuse_byte(const struct toml *toml, struct error *why, const char *expected)
{
	const unsigned char byte = toml->at < toml->end ? (unsigned char)*toml->at : 0;

	if (byte == '\r')
		return refuse(why, "a carriage return inside a line; end lines with LF or CRLF");
	error_set(why, "expected %s%s", expected,
		  byte == '.'	 ? "; dotted names are not supported"
		  : byte >= 0x80 ? ", not a no-break space, a curly quote or the like"
				 : "");
	return -EINVAL;
}

static bool take(struct toml *toml, const char *text)
{
	const size_t len = strlen(text);

	if ((size_t)(toml->end - toml->at) < len || memcmp(toml->at, text, len) != 0)
		return false;
	toml->at += len;
	return true;
}

void toml_init(struct toml *toml, const char *text, size_t len)
{
	*toml = (struct toml){.at = text, .end = text + len, .line = 1};
	take(toml, "\xef\xbb\xbf");
}

void toml_fini(struct toml *toml)
{
	buffer_fini(&toml->strings);
}

static void skip_blanks(struct toml *toml)
{
	while (take(toml, " ") || take(toml, "\t"))
		continue;
}

/* Passes blanks and a comment, and then a line end if one is there. */
static bool take_line_end(struct toml *toml)
{
	skip_blanks(toml);
	if (take(toml, "#"))
		while (toml->at < toml->end && *toml->at != '\n' && *toml->at != '\r')
			toml->at++;
	if (!take(toml, "\n") && !take(toml, "\r\n"))
		return false;
	toml->line++;
	return true;
}

static void skip_lines(struct toml *toml)
{
	while (take_line_end(toml))
		continue;
}

static bool read_name(struct toml *toml)
{
	size_t len = 0;

	skip_blanks(toml);

	const char *quote = take(toml, "\"") ? "\"" : take(toml, "'") ? "'" : "";

	while (toml->at < toml->end && len + 1 < sizeof(toml->name) &&
	       (isalnum((unsigned char)*toml->at) || *toml->at == '_' || *toml->at == '-'))
		toml->name[len++] = *toml->at++;
	toml->name[len] = '\0';
	if (len == 0 || !take(toml, quote))
		return false;
	skip_blanks(toml);
	return true;
}

static int read_string(struct toml *toml, struct error *why)
{
	if (take(toml, "\"\"\"") || take(toml, "'''"))
		return refuse(why, "strings of several lines are not supported");

	const bool basic = take(toml, "\"");

	if (!basic && !take(toml, "'"))
		return refuse_byte(toml, why, "a string in quotes");
	while (!take(toml, basic ? "\"" : "'")) {
		if (toml->at == toml->end || iscntrl((unsigned char)*toml->at))
			return refuse(why, "the string does not end, or holds a control character");
		if (basic && *toml->at == '\\') {
			if (!take(toml, "\\\\") && !take(toml, "\\\""))
				return refuse(why,
					      "of the escapes, only \\\\ and \\\" are supported");
		} else {
			toml->at++;
		}
		buffer_append(&toml->strings, toml->at - 1, 1);
	}
	buffer_append(&toml->strings, "", 1);
	toml->count++;
	return toml->strings.failed ? -ENOMEM : 0;
}

static int read_array(struct toml *toml, struct error *why)
{
	for (bool more = true;; more = take(toml, ",")) {
		skip_lines(toml);
		if (take(toml, "]"))
			return 0;
		if (!more)
			return refuse_byte(toml, why, ", or ] in the array");

		int result = read_string(toml, why);

		if (result)
			return result;
		skip_lines(toml);
	}
}

static int read_item(struct toml *toml, struct error *why)
{
	if (take(toml, "[")) {
		toml->kind = take(toml, "[") ? TOML_TABLE_ARRAY : TOML_TABLE;
		if (read_name(toml) && take(toml, toml->kind == TOML_TABLE ? "]" : "]]"))
			return 0;
		return refuse_byte(toml, why, "[name] or [[name]]");
	}
	if (!read_name(toml) || !take(toml, "="))
		return refuse_byte(toml, why, "key = value");
	skip_blanks(toml);
	toml->kind = take(toml, "[") ? TOML_ARRAY : TOML_STRING;
	return toml->kind == TOML_ARRAY ? read_array(toml, why) : read_string(toml, why);
}

int toml_next(struct toml *toml, struct error *why)
{
	buffer_truncate(&toml->strings, 0);
	toml->count = 0;
	toml->kind = TOML_END;
	if (toml->line == 1 && memchr(toml->at, '\0', (size_t)(toml->end - toml->at)))
		return refuse(why, "a NUL byte: the file is UTF-16 or not text; save it as UTF-8");
	skip_lines(toml);
	toml->item_line = toml->line;
	if (toml->at == toml->end)
		return 0;

	int result = read_item(toml, why);

	if (!result && !take_line_end(toml) && toml->at != toml->end)
		return refuse_byte(toml, why, "the end of the line");
	return result;
}
