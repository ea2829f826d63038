/* Changes to a configuration file that leave every other byte of it alone: comments, order,
 * spelling and line ends.
 *
 * Changes are collected, then made in one pass. The calls that collect cannot fail; a lack of
 * memory shows when the result is asked for. A zeroed struct may be finished. */
#pragma once

#include "config/file/config.h"

struct config_edit {
	struct config config; /* The file before any change. Parsed, but not resolved. */

	struct buffer text;
	struct buffer tail;	     /* New sections. */
	struct edit_target *targets; /* One for each peer, then one for the interface. */
	const char *unwritable_key;
	bool failed, locked;
	bool replaced; /* A commit has written the file. */
	int lock;
};

/* Takes the editors' lock, and reads and parses the file. Finish @edit even after a failure. */
MUST_USE int config_edit_open(struct config_edit *edit, const char *path, enum config_mode mode,
			      struct error *error);
/* The same without waiting: -EWOULDBLOCK if another editor has the lock. */
MUST_USE int config_edit_try_open(struct config_edit *edit, const char *path, enum config_mode mode,
				  struct error *error);
/* Begins a new file from @text. Committing it never replaces one that exists. */
MUST_USE int config_edit_init(struct config_edit *edit, const char *path, const char *text,
			      size_t len, enum config_mode mode, struct error *error);
void config_edit_fini(struct config_edit *edit);

/* Begins a [Peer] at the end of the file. Until the next, CONFIG_NEW_PEER stands for it. */
void config_edit_add_peer(struct config_edit *edit);
#define CONFIG_NEW_PEER (CONFIG_INTERFACE - 1)

/* Makes @value the only one that @key has for @peer, which is an index or CONFIG_INTERFACE. It
 * replaces an earlier change of that key. An empty value removes the key. A @key such as "# Name"
 * is a note in a comment. The caller sees to it that @value is of the key's kind; one that is not
 * value_is_plain() fails the edit. @key is not copied. */
void config_edit_set(struct config_edit *edit, size_t peer, const char *key, const char *value);
/* These three set a value as the file spells it. Zero, or an empty list, removes the key. */
void config_edit_set_number(struct config_edit *edit, size_t peer, const char *key,
			    uint32_t number);
void config_edit_set_key(struct config_edit *edit, size_t peer, const char *key,
			 const uint8_t bytes[KEY_LEN]);
void config_edit_set_prefixes(struct config_edit *edit, size_t peer, const char *key,
			      const struct config_prefixes *list);
/* An unset endpoint changes nothing. */
void config_edit_set_endpoint(struct config_edit *edit, size_t peer, const char *key,
			      const struct config_endpoint *endpoint);
/* Removes the sections of @peer, and of its comment lines only its name and our notes. */
void config_edit_remove(struct config_edit *edit, size_t peer);

/* Writes the changed text to an empty @out, and gives its meaning in @result. It is an error if
 * that does not parse. */
MUST_USE int config_edit_render(struct config_edit *edit, struct buffer *out, struct config *result,
				struct error *error);
/* Replaces the file atomically, unless nothing has changed. With @resolve, only if the result
 * would also load. */
MUST_USE int config_edit_commit(struct config_edit *edit, bool resolve, struct error *error);

/* Puts back the text that an opened file had before the commit. */
MUST_USE int config_edit_undo(struct config_edit *edit, struct error *error);
