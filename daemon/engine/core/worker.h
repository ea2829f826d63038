/* The thread that runs Rosenpass's jobs, one at a time, so that they never hold up packets. */
#pragma once

#include "rosenpass/rosenpass.h"

#include <ev.h>
#include <pthread.h>

struct worker {
	void (*on_done)(struct worker *worker, struct rp_job *job); /* Called on the loop. */
	struct ev_loop *loop;
	ev_async done;
	pthread_t thread;
	bool busy; /* The loop's own. */

	pthread_mutex_t lock; /* Guards the rest. */
	pthread_cond_t wake;
	struct rp_job *waiting, *finished;
	bool started, stopping;
};

/* Set @on_done first. Returns 0 once the thread runs, or -errno. */
MUST_USE int worker_start(struct worker *worker, struct ev_loop *loop);
/* Waits for the job that is out, if any, and passes it to on_done(). */
void worker_stop(struct worker *worker);

/* The worker must not be @busy. */
void worker_run(struct worker *worker, struct rp_job *job);
