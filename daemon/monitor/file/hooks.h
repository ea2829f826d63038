/* PreUp, PostUp, PreDown and PostDown, run as wg-quick runs them. */
#pragma once

#include "config/file/config.h"
#include "daemon/monitor/process/witness.h"
#include "daemon/monitor/state/state_file.h"

struct hooks {
	struct state_file *state;
	struct witness witness;
	uint32_t begun[CONFIG_HOOK_COUNT]; /* How many of each kind. */
	uint32_t up_digest;		   /* Of the up hooks that ran, or 0. */
	bool has_run;			   /* This process has begun one. */

	const char *running_key; /* Or NULL. */
	uint32_t running_number;
	uint64_t began_ns;
};

/* @on_route is told of each route that a hook adds. */
void hooks_init(struct hooks *hooks, struct state_file *state, route_fn *on_route, void *context);

/* Runs the hooks of one kind in order, up to the first that fails. The state file counts each
 * before it starts, and those that it has counted are left out: a crash runs no hook twice. */
MUST_USE bool hooks_run(struct hooks *hooks, const struct config *config, enum config_hook kind,
			struct error *error);
/* Has them all run again, for a new link. */
void hooks_rewind(struct hooks *hooks);

/* Notes that the link came up with @config's hooks, unless it is known to have with others. */
void hooks_note_up(struct hooks *hooks, const struct config *config);
/* Whether it did with others. */
bool hooks_have_changed(const struct hooks *hooks, const struct config *config);
