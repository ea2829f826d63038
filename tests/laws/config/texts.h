/* Inputs for the harnesses of parsers, and what must hold of any refusal. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "tests/laws/law.h"

#define ONE_OF(array) ((array)[law_below(ARRAY_LEN(array))])

/* Fills an empty @out with the fuzzer's input, or else with what @make writes, often damaged. */
void text_draw(struct buffer *out, void (*make)(struct buffer *out));

/* A copy with no byte to spare, not even a NUL, so that ASan sees any read past it. To be freed. */
char *text_exact(const struct buffer *text);

/* Appends @text, with @with in place of every @mark. */
void text_replace(struct buffer *out, const char *text, const char *mark, const char *with);
size_t text_count(const struct buffer *text, const char *part);

/* The result is -EINVAL, and the message one line: "@path[:LINE]: cause", with a line of @text. */
void check_refusal(int result, const struct error *error, const char *path,
		   const struct buffer *text);
