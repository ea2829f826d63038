#include "config/value/lines.h"

#include <ctype.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NESTING_MAX 32

static bool is_space(char c)
{
	return isspace((unsigned char)c);
}

struct span span_trim(struct span span)
{
	while (span.len && is_space(span.at[0]))
		span = (struct span){span.at + 1, span.len - 1};
	while (span.len && is_space(span.at[span.len - 1]))
		span.len--;
	return span;
}

bool span_spells(struct span span, const char *word)
{
	for (size_t i = 0; i < span.len; i++) {
		if (is_space(span.at[i]))
			continue;
		if (!*word || tolower((unsigned char)span.at[i]) != tolower((unsigned char)*word))
			return false;
		word++;
	}
	return !*word;
}

/* Cuts @span at its first @mark, if there is one. Both parts are trimmed. */
static bool split(struct span span, char mark, struct span *before, struct span *after)
{
	const char *found = memchr(span.at, mark, span.len);
	const size_t len = found ? (size_t)(found - span.at) : span.len;
	const size_t skipped = found ? len + 1 : len;

	*before = span_trim((struct span){span.at, len});
	*after = span_trim((struct span){span.at + skipped, span.len - skipped});
	return found != NULL;
}

bool line_next(struct line *line, struct span *rest)
{
	if (rest->len == 0)
		return false;

	const char *end = memchr(rest->at, '\n', rest->len);
	const size_t mark_len = strlen(BYTE_ORDER_MARK);
	struct span text = {rest->at, end ? (size_t)(end + 1 - rest->at) : rest->len};
	struct span code;

	line->number++;
	line->whole = text;
	*rest = (struct span){rest->at + text.len, rest->len - text.len};

	/* On any line, since files get joined. */
	if (text.len >= mark_len && memcmp(text.at, BYTE_ORDER_MARK, mark_len) == 0)
		text = (struct span){text.at + mark_len, text.len - mark_len};
	line->text = span_trim(text);

	const bool has_comment = split(line->text, '#', &code, &line->comment);

	if (split(code, '=', &line->key, &line->value))
		line->kind = LINE_SETTING;
	else if (code.len)
		line->kind = code.at[0] == '[' ? LINE_HEADER : LINE_OTHER;
	else
		line->kind = has_comment ? LINE_COMMENT : LINE_EMPTY;
	return true;
}

bool line_note(const struct line *line, const char *key, struct span *value)
{
	struct span before;

	return (line->kind == LINE_COMMENT || line->kind == LINE_HEADER) &&
	       split(line->comment, '=', &before, value) && span_spells(before, key + strlen("# "));
}

static bool take_lead(struct span *span, const char *lead)
{
	const size_t len = strlen(lead);

	if (span->len < len || memcmp(span->at, lead, len) != 0)
		return false;
	*span = (struct span){span->at + len, span->len - len};
	return true;
}

bool line_foreign_name(const struct line *line, struct span *name)
{
	static const struct {
		const char *lead, *end; /* The name stops at the last @end... */
		char last;		/* ...and the line with this, unless it is 0. */
	} forms[] = {
		{"Client:", " (", ')'},	    /* wg-easy, with an id in brackets. */
		{"## begin ", " ###", '#'}, /* PiVPN. */
		{"Name:", "", 0},	    /* wireguard-ui. */
	};

	for (size_t i = 0; line->kind == LINE_COMMENT && i < ARRAY_LEN(forms); i++) {
		const size_t end_len = strlen(forms[i].end);

		*name = line->comment;
		if (!take_lead(name, forms[i].lead) || !name->len ||
		    (forms[i].last && name->at[name->len - 1] != forms[i].last))
			continue;
		for (size_t len = name->len; len > end_len; len--) {
			if (memcmp(name->at + len - end_len, forms[i].end, end_len) == 0) {
				*name = span_trim((struct span){name->at, len - end_len});
				return true;
			}
		}
	}
	return false;
}

/* What would close the quotation or substitution that @c opens inside one closed by @within. */
static char closer_of(char c, char previous, char within)
{
	if (c == '(' && (previous == '$' || within == ')'))
		return ')';
	if (c == '{' && previous == '$')
		return '}';
	if (c == '"' || c == '`' || (c == '\'' && within != '"'))
		return c;
	return '\0';
}

struct span line_command(const struct line *line)
{
	const char *start = line->value.at, *end = line->text.at + line->text.len;
	char closers[NESTING_MAX] = {0};
	char previous = ' ';
	size_t depth = 0;

	for (const char *at = start; at < end && depth + 1 < NESTING_MAX; at++) {
		const char within = closers[depth];
		char c = *at;

		if (c == '#' && depth == 0 && (is_space(previous) || previous == ';')) {
			end = at;
			break;
		}
		if (depth > 0 && c == within)
			depth--;
		else if (c == '\\' && within != '\'' && at + 1 < end)
			at++;
		else if (within != '\'' && closer_of(c, previous, within))
			closers[++depth] = closer_of(c, previous, within);
		previous = c;
	}
	return span_trim((struct span){start, (size_t)(end - start)});
}
