/* How the running device follows its file.
 *
 * Whatever the file names wins, and a setting that was deleted from it is cleared. A setting that
 * it never named, such as a key from a hook, stays. Peers that it lacks are removed. The private
 * key and the port are never cleared, since the tunnel cannot run without them. */
#pragma once

#include "config/edit/baseline.h"
#include "config/request/model.h"
#include "config/value/lines.h"

enum reload_scope {
	RELOAD_WHOLE_FILE,
	RELOAD_EDITS, /* Only what the file has changed, so that all else that `wg` did stays. */
};

struct reload {
	enum reload_scope scope;
	const struct model *running;
	const struct baseline *before;
	struct baseline *after; /* Of the new file. Inherits what @before knows of deletions. */
};

/* Turns @request, from config_to_request(), into the one that makes this change. Returns 0 or
 * -ENOMEM. */
MUST_USE int reload_plan(struct request *request, const struct reload *reload);

/* Adds the removal of each peer that @baseline has and @config lacks to @request, and takes those
 * peers out of @baseline. Returns 0, or -ENOMEM and then @baseline has not changed. */
MUST_USE int reload_plan_removals(struct request *request, struct baseline *baseline,
				  const struct config *config);

/* The same for a file that does not parse. A peer stays if either end of its key stands anywhere
 * outside a comment, so that no slip of the hand removes one. Without a section, all stay. */
MUST_USE int reload_plan_removals_by_text(struct request *request, struct baseline *baseline,
					  struct span text);
