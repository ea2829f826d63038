#include "daemon/monitor/supervisor/door.h"

#include "base/log.h"
#include "daemon/ipc/messages.h"
#include "daemon/monitor/process/child.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define REST_S 1

/* It is waited for, so that the port is free when we say so. */
void door_stop(struct door *door, struct ev_loop *ev)
{
	if (ev_is_active(&door->child) && !ev_is_pending(&door->child) &&
	    kill(door->child.pid, SIGKILL) == 0)
		waitpid(door->child.pid, NULL, 0);
	ev_child_stop(ev, &door->child);
	ev_timer_stop(ev, &door->rest);
}

static void on_rested(struct ev_loop *ev, ev_timer *watcher, int events)
{
	(void)ev, (void)watcher, (void)events;
}

static void rest(struct door *door, struct ev_loop *ev)
{
	ev_timer_init(&door->rest, on_rested, REST_S, 0);
	ev_timer_start(ev, &door->rest);
}

/* It exits with 0 when its engine has gone. */
static void on_exit_of_doorman(struct ev_loop *ev, ev_child *watcher, int events)
{
	struct error end;

	(void)events;
	ev_child_stop(ev, watcher);
	child_describe_end(&end, watcher->rstatus);
	if (watcher->rstatus)
		log_error("the doorman %s; starting another", end.text);
	rest(CONTAINER_OF(watcher, struct door, child), ev);
}

void door_follow(struct door *door, struct supervisor *supervisor, const struct listener *listener)
{
	struct ev_loop *ev = supervisor->setup.loop->ev;
	int ends[2];

	if (door->port != listener->port || door->started_ns != supervisor->started_ns)
		door_stop(door, ev);
	door->port = listener->port;
	door->started_ns = supervisor->started_ns;
	if (!listener->port || !supervisor->serving || ev_is_active(&door->child) ||
	    ev_is_active(&door->rest))
		return;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		rest(door, ev);
		return;
	}

	const pid_t pid = child_spawn_self(DOORMAN_NAME, listener->fd, CHILD_FD_NULL, ends[1]);

	if (pid < 0) {
		rest(door, ev);
	} else {
		ev_child_init(&door->child, on_exit_of_doorman, pid, 0);
		ev_child_start(ev, &door->child);
		channel_post(&supervisor->channel,
			     message_with_fd(message_new(MONITOR_DOOR, NULL, 0), ends[0]));
	}
	close(ends[0]);
	close(ends[1]);
}
