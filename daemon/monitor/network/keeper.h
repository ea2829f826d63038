/* Keeps the kernel's network as an intent asks, and puts back whatever anyone removes.
 *
 * A first start, an adoption, a reload and a repair are all the same pass. A change takes two
 * steps: a proposal only adds, and what it replaces goes when it is settled. So traffic that
 * belongs in the tunnel never has a moment without its route, even if the change is withdrawn. */
#pragma once

#include "daemon/monitor/network/made.h"
#include "daemon/monitor/network/notices.h"

struct keeper {
	struct state_file *state;
	struct intent intent, proposal;
	bool has_intent, has_proposal;
	struct made made;

	struct notices notices;
	ev_timer next_pass;
	uint64_t next_pass_ns, rest_until_ns;
	struct error last_failure;
};

void keeper_init(struct keeper *keeper, struct state_file *state, struct interface *interface);
/* Whatever it has made stays. */
void keeper_fini(struct keeper *keeper);

/* Takes over @intent, in place of any earlier proposal. Fails if another link has one of its
 * routes. */
MUST_USE bool keeper_propose(struct keeper *keeper, struct intent *intent, struct error *error);
/* Makes the proposal the intent, or withdraws it. */
void keeper_settle(struct keeper *keeper, bool keep);
/* Makes a pass now. A failure is logged, and tried again. */
void keeper_repair(struct keeper *keeper);
/* Removes all that it has made. */
void keeper_clear(struct keeper *keeper);

/* Call these round the up hooks of each kind. */
void keeper_begin_hooks(struct keeper *keeper);
void keeper_end_hooks(struct keeper *keeper);

/* A route_fn, for the routes that a hook adds meanwhile. @context is the keeper. */
void keeper_on_hooks_route(const struct route *route, void *context);
