/* /run/wgd/NAME.state: what the next start needs to adopt the interface after a crash, to go on
 * from a restart, or to remove what is left.
 *
 * It is text with mode 0600: "wgd-state=2", `key=value` lines, an empty line, and then a body that
 * running.h describes. Each part of the monitor registers the keys that it owns, and records what
 * it is about to make before it makes it. Unknown keys are ignored. Version 1 is read too.
 *
 * Nothing waits for the file to be written: a failure is logged, and the write is tried again. */
#pragma once

#include "base/buffer.h"
#include "config/request/socket.h"
#include "daemon/monitor/process/main_loop.h"

#include <stdint.h>

#define STATE_FIELDS_MAX 48

struct state_field {
	const char *key; /* NULL for the body. */
	void *owner;
	/* Appends whole lines. NULL for a key that is only read. */
	void (*write)(struct buffer *out, const char *key, const void *owner);
	/* Takes the value of one line, which it may alter. Returns false if that is damaged. */
	bool (*read)(void *owner, char *value);
};

struct state_file {
	struct main_loop *loop;
	const char *name;
	struct state_field fields[STATE_FIELDS_MAX];
	size_t field_count;
	/* Amends the old file in place, when a new one cannot be written. Takes the body's owner.
	 */
	void (*strike)(const void *owner, char *text, size_t len);
	uint32_t was_stale; /* The file that was read had missed a write. */
	unsigned version;   /* Of the file that was read, or 0. */

	bool is_kept;	 /* Until this is set, and without an interface, nothing is written. */
	bool is_behind;	 /* The last write failed, or there has been none. */
	bool has_warned; /* The last write failed. */
	ev_timer timer;
	uint64_t next_write_ns;
};

void state_file_init(struct state_file *state, struct main_loop *loop, const char *name);
void state_file_add(struct state_file *state, struct state_field field);
void state_file_add_number(struct state_file *state, const char *key, uint32_t *number);
void state_file_add_text(struct state_file *state, const char *key, struct buffer *text);

/* For the readers of fields. Each takes the next word off @*rest, which is NULL after the last. */
const char *state_take_word(char **rest);
MUST_USE bool state_take_number(uint32_t *out, char **rest);

void state_file_format(const struct state_file *state, struct buffer *out);
/* Alters @file. Returns the number of a line that is damaged, or 0. */
MUST_USE unsigned state_file_parse(struct state_file *state, struct buffer *file);

/* Returns 0 or -errno: -ENOENT if there is no file. */
MUST_USE int state_file_read(struct state_file *state, struct error *error);
void state_file_write(struct state_file *state);
/* A storm of changes spends a tenth of its time on these writes at most. */
void state_file_write_soon(struct state_file *state);
/* Adds @text, which a write would now include, to the body. Returns 0 once it is there, or -errno.
 */
MUST_USE int state_file_append(struct state_file *state, const struct buffer *text,
			       struct error *error);
void state_file_remove(struct state_file *state);

bool state_file_exists(const struct state_file *state);
/* False only if there is surely no state: no tunnel of this name runs, is held or has crashed. */
bool state_file_may_exist(const struct state_file *state);
