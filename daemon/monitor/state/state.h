/* What the next start needs to adopt the interface after a crash, or to remove it.
 *
 * /run/wgd/NAME.state is text: "wgd-state=1", `key=value` lines, an empty line, and then the
 * configuration as the body of a `set` request. It has mode 0600, since that holds the private key
 * and the preshared keys. Exchanged keys are never in it. Whatever is about to be made is recorded
 * first. Unknown keys are ignored. */
#pragma once

#include "daemon/monitor/network/plan.h"
#include "daemon/monitor/resolve/names.h"

#define STATE_DIRECTORY "/run/wgd"

/* A zeroed state is that of a first start. */
struct state {
	uint32_t ifindex;
	uint32_t was_up;			 /* A start has run to its end. */
	uint32_t hooks_begun[CONFIG_HOOK_COUNT]; /* How many of each kind. */
	struct key_id file_digest;		 /* Of the file as last applied, or zero. */
	uint32_t file_mtu, file_mark;		 /* What that file said, or 0. */
	uint32_t file_saves;			 /* SaveConfig has yet to write the model. */
	uint32_t rescued;	 /* It was saved or copied since a file was last applied. */
	uint32_t automatic_mark; /* Chosen for a default route, or 0. */
	struct plan owned;	 /* Sorted. */
	uint32_t dns_set;
	struct buffer servers; /* The name servers from before that. */
	struct request model;  /* The engine's configuration, without the file's settings. */
};

void state_fini(struct state *state);

/* Of @names, only what has been resolved is kept. */
void state_format(struct buffer *out, const struct state *state, const struct names *names);
/* Alters @file. Returns the number of a line that is wrong, or 0. Free both results either way. */
MUST_USE unsigned state_parse(struct state *state, struct names *names, struct buffer *file);

MUST_USE bool state_write(const struct state *state, const struct names *names, const char *name,
			  struct error *error);
/* Returns 0 or -errno: -ENOENT if there is no file. */
MUST_USE int state_read(struct state *state, struct names *names, const char *name,
			struct error *error);
void state_remove(const char *name);
/* False only if there is surely no state: no tunnel of this name runs or has crashed. */
bool state_may_exist(const char *name);
