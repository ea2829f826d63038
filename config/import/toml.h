/* The part of TOML 1.0 that Rosenpass's files use: [table], [[table]], and keys whose values are
 * one-line strings or arrays of them. Anything else is refused, with its line. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum toml_kind {
	TOML_END,
	TOML_TABLE,
	TOML_TABLE_ARRAY,
	TOML_STRING,
	TOML_ARRAY,
};

struct toml {
	const char *at, *end;
	unsigned line; /* Where the reader is. */

	/* The item last read. */
	enum toml_kind kind;
	unsigned item_line;
	char name[32];	       /* Of the table or key. */
	struct buffer strings; /* @count of them, each with its NUL. None holds a control byte. */
	size_t count;
};

/* @text is borrowed. */
void toml_init(struct toml *toml, const char *text, size_t len);
void toml_fini(struct toml *toml);

/* Reads the next item. Returns 0, -ENOMEM, or -EINVAL with the cause in @why. */
MUST_USE int toml_next(struct toml *toml, struct error *why);
