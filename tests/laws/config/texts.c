#include "tests/laws/config/texts.h"

#include "tests/laws/draws.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Replaces a short run by nothing, by one byte, or by another part of the text. Or cuts it off. */
static void damage(struct buffer *text)
{
	static const char marks[] = "\n\r\t #=,:/%[]\"'\\$(){}`+-.09x\xff\xc2";
	const size_t at = law_below(text->len + 1), from = law_below(text->len + 1);
	const size_t lost = law_below(MIN(text->len - at, 6) + 1);
	const uint64_t kind = law_below(10);
	struct buffer damaged = {0};

	buffer_append(&damaged, text->data, at);
	if (kind < 5)
		buffer_append(&damaged, &ONE_OF(marks), 1);
	else if (kind < 7)
		buffer_append(&damaged, buffer_text(text) + from,
			      law_below(MIN(text->len - from, 80) + 1));
	if (kind != 9)
		buffer_append(&damaged, buffer_text(text) + at + lost, text->len - at - lost);
	buffer_fini(text);
	*text = damaged;
}

void text_draw(struct buffer *out, void (*make)(struct buffer *out))
{
	static char input[DRAWS_INPUT_MAX];

	buffer_append(out, input, law_rest(input, sizeof(input)));
	if (out->len)
		return;
	make(out);
	for (uint64_t count = law_below(4); count > 0; count--)
		damage(out);
}

char *text_exact(const struct buffer *text)
{
	char *copy = malloc(MAX(text->len, 1));

	LAW_CHECK(copy);
	return memcpy(copy, buffer_text(text), text->len);
}

void text_replace(struct buffer *out, const char *text, const char *mark, const char *with)
{
	for (const char *found; (found = strstr(text, mark)); text = found + strlen(mark)) {
		buffer_append(out, text, (size_t)(found - text));
		buffer_append_text(out, with);
	}
	buffer_append_text(out, text);
}

size_t text_count(const struct buffer *text, const char *part)
{
	const char *at = buffer_text(text), *end = at + text->len;
	size_t count = 0;

	for (; (at = memmem(at, (size_t)(end - at), part, strlen(part))); at++)
		count++;
	return count;
}

void check_refusal(int result, const struct error *error, const char *path,
		   const struct buffer *text)
{
	char *cause;

	LAW_CHECK(result == -EINVAL);
	LAW_CHECK(strncmp(error->text, path, strlen(path)) == 0);
	LAW_CHECK(error->text[strlen(path)] == ':');
	LAW_CHECK(strtoul(&error->text[strlen(path) + 1], &cause, 10) <=
		  text_count(text, "\n") + 1);
	LAW_CHECK(strlen(cause) > strlen(": "));
	for (; *cause; cause++)
		LAW_CHECK(!iscntrl((unsigned char)*cause));
}
