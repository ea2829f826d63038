/* `wgd -c FILE --down` and `--block`, which change the network and leave no daemon. */
#include "daemon/monitor/mode/reconcile.h"
#include "daemon/monitor/mode/remains.h"
#include "daemon/monitor/mode/teardown.h"
#include "daemon/monitor/state/lock.h"

#include <unistd.h>

/* --down waits this many times for a running monitor, which has hooks to run. */
#define RETRY_US 20000
#define STOP_TRIES 3000

/* Asks a running monitor to stop, once, and waits for its lock. */
static int take_lock_from_monitor(const char *name, struct error *error)
{
	pid_t holder = 0, asked = 0;
	int lock = lock_take(name, &holder, error);

	for (int tries = 0; lock == -EBUSY && holder > 0 && tries < STOP_TRIES; tries++) {
		if (holder != asked && kill(holder, SIGTERM) < 0 && errno != ESRCH) {
			error_set(error, "cannot stop process %d: %m", holder);
			break;
		}
		asked = holder;
		usleep(RETRY_US);
		lock = lock_take(name, &holder, error);
	}
	return lock;
}

static enum exit_status take_down(struct monitor *m)
{
	struct error error;
	const enum remains remains = remains_find(m, &error);

	if (remains == REMAINS_ELSEWHERE)
		error_set(&error, "what is left of this tunnel is in another network namespace");
	if (remains == REMAINS_NONE)
		error_set(&error, "the interface is left alone, since " STATE_DIRECTORY
				  " has no record of it");
	if (remains == REMAINS_NONE && !if_nametoindex(m->name)) {
		log_info("there is nothing of this name to take down");
		return EXIT_OK;
	}
	if (remains != REMAINS_RECORDED && remains != REMAINS_UNRECORDED)
		return monitor_fail(&error);
	if (m->was_up && m->interface.ifindex && m->file.config.hooks[CONFIG_PRE_DOWN].count &&
	    !secret_is_zero(&m->file.digest, KEY_LEN))
		tunnel_revive(m);
	return teardown(m, false) ? EXIT_OK : EXIT_FAILED;
}

enum exit_status tunnel_down(struct monitor *m)
{
	struct error error;
	const int lock = remains_prepare(m, &error) ? take_lock_from_monitor(m->name, &error) : -1;

	if (lock < 0)
		return monitor_fail(&error);

	const enum exit_status status = take_down(m);

	lock_release(lock, m->name);
	return status;
}

static enum exit_status block(struct monitor *m)
{
	struct error error;
	const enum remains remains = remains_find(m, &error);

	if (remains == REMAINS_UNRECORDED)
		m->state.is_kept = false; /* The next start is to find it so. */
	if (remains == REMAINS_UNUSABLE ||
	    !reconcile_early(m, m->file.config.path ? &m->file.config : NULL, &error))
		return monitor_fail(&error);
	state_file_write(&m->state);
	log_info("the tunnel's traffic is blocked until it starts, or --down");
	return EXIT_OK;
}

/* A daemon that runs keeps the block itself. */
enum exit_status tunnel_block(struct monitor *m)
{
	struct error error;
	pid_t holder;
	const int lock = remains_prepare(m, &error) ? lock_take(m->name, &holder, &error) : -1;

	if (lock < 0)
		return lock == -EBUSY ? EXIT_OK : monitor_fail(&error);

	const enum exit_status status = block(m);

	lock_release(lock, m->name);
	return status;
}
