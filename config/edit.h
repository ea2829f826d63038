/* Changes to a configuration file that leave every other byte of it alone: comments, order,
 * spelling and line ends.
 *
 * Changes are collected, then made in one pass. The calls that collect cannot fail; a lack of
 * memory shows when the result is asked for. A zeroed struct may be finished. */
#pragma once

#include "config/config.h"

struct config_edit {
	struct config config; /* The file before any change. Parsed, but not resolved. */
	struct buffer tail;   /* Whole sections to add at the end, with LF line ends. */

	struct buffer text;
	struct edit_target *targets; /* One for each peer, then one for the interface. */
	bool failed, locked;
	int lock;
};

/* Takes the editors' lock, and reads and parses the file. Finish @edit even after a failure. */
MUST_USE int config_edit_open(struct config_edit *edit, const char *path, enum config_mode mode,
			      struct error *error);
/* The same for a text that is not read from @path. */
MUST_USE int config_edit_init(struct config_edit *edit, const char *path, const char *text,
			      size_t len, enum config_mode mode, struct error *error);
void config_edit_fini(struct config_edit *edit);

/* Makes @value the only one that @key has for @peer, which is an index or CONFIG_INTERFACE. An
 * empty value removes the key. A @key such as "# Name" is a note in a comment. The caller sees to
 * it that @value is of the key's kind; a line end in it fails the edit. @key is not copied. */
void config_edit_set(struct config_edit *edit, size_t peer, const char *key, const char *value);
/* Removes the sections of @peer, with its name but no other comment lines. */
void config_edit_remove(struct config_edit *edit, size_t peer);

/* Writes the changed text to an empty @out, and gives its meaning in @result. It is an error if
 * that does not parse. */
MUST_USE int config_edit_render(struct config_edit *edit, struct buffer *out, struct config *result,
				struct error *error);
/* Replaces the file atomically, unless nothing has changed. With @resolve, only if the result
 * would also load. */
MUST_USE int config_edit_commit(struct config_edit *edit, bool resolve, struct error *error);
