/* The lines of a configuration file, taken apart but not yet understood. Nothing is copied or
 * allocated. The reader and the editor share this, so they cannot disagree about a line. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

/* Borrowed text that need not end in a NUL. */
struct span {
	const char *at;
	size_t len;
};

enum line_kind {
	LINE_EMPTY,
	LINE_COMMENT,
	LINE_HEADER,
	LINE_SETTING,
	LINE_OTHER,
};

struct line {
	unsigned number; /* From 1. Start with a zeroed struct. */
	enum line_kind kind;
	struct span whole;   /* With its line end. */
	struct span text;    /* Without a byte order mark, and trimmed, as are the others. */
	struct span key;     /* Before the first '=', or a whole header. */
	struct span value;   /* Between that '=' and the first '#'. */
	struct span comment; /* After the first '#'. */
};

/* Takes the next line off @rest. Returns false at the end. */
MUST_USE bool line_next(struct line *line, struct span *rest);

/* Whether @line is a comment such as "# Key = value" for the @key "# Key", or a header with one.
 * Then sets @value. */
MUST_USE bool line_note(const struct line *line, const char *key, struct span *value);

/* Whether @line is a comment by which another program names the peer below it. Then sets @name. */
MUST_USE bool line_foreign_name(const struct line *line, struct span *name);

/* The Prometheus exporter's note, which names the peer that it stands in. */
#define EXPORTERS_NAME "# friendly_name"

/* A setting's value as a shell command, in which a '#' begins a comment only where bash agrees. */
struct span line_command(const struct line *line);

struct span span_trim(struct span span);
/* Whether @span is @word, as wg(8) compares: without regard to letter case or white space. */
bool span_spells(struct span span, const char *word);
