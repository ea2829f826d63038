/* The monitor's event loop, and what signals have asked of it.
 *
 * Starting, reloading and stopping are straight-line code. Wherever they wait they run the loop, so
 * that the engine is served meanwhile and a hook can call `wg`. The loop's callbacks never wait. */
#pragma once

#include "base/error.h"

#include <ev.h>
#include <stdbool.h>

struct main_loop {
	struct ev_loop *ev; /* NULL until it is started. */
	ev_signal signals[4];
	bool stop_wanted;
	bool restart_wanted; /* That stop is for a restart, so traffic stays held. */
	unsigned stop_count; /* Of signals. Each ends the child that is being waited for. */
	void (*on_hangup)(struct main_loop *loop);
};

/* Takes over the signals and the log. Do not fork after this. */
MUST_USE bool main_loop_start(struct main_loop *loop, struct error *error);

/* Runs the loop until @*done, or for at most @limit_s. Returns @*done. */
bool main_loop_wait(struct main_loop *loop, const bool *done, double limit_s);
/* Has @timer go off once, after @delay_s, in place of any time that it was set to. */
void main_loop_set_timer(struct main_loop *loop, ev_timer *timer, double delay_s);
