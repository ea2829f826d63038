/* Which mark the tunnel's datagrams carry, and which routing table goes with it. */
#pragma once

#include "daemon/monitor/network/interface.h"
#include "daemon/monitor/network/plan/intent.h"

struct marks {
	uint32_t from_file; /* What the file said when it was last applied, or 0. */
	uint32_t automatic; /* What was chosen for want of any other, or 0. */
};

void marks_init(struct marks *marks, struct state_file *state);

/* Sets @intent's mark and table. The mark is the file's; else @running, if a hook or `wg` has set
 * that; else, if one is needed, our own. @after comes with the file's mark, and becomes what @marks
 * is to be once @intent is applied. */
MUST_USE bool marks_choose(const struct marks *marks, struct marks *after, struct intent *intent,
			   uint32_t running, struct interface *interface, struct error *error);
