#include "daemon/monitor/supervisor/supervisor.h"

#include "base/time/now.h"
#include "daemon/monitor/process/child.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* An engine that lived this long is replaced at once. Otherwise the delay doubles, within bounds.
 */
#define HEALTHY_AFTER_NS (10 * NS_PER_S)
#define RESTART_DELAY_MIN_S 0.05
#define RESTART_DELAY_MAX_S 2.0

/* Pings are counted rather than timed, so that a suspend is not taken for a hang. */
#define PING_INTERVAL_S 5
#define PINGS_UNANSWERED_MAX 2

#define EXIT_LIMIT_S 2

/* Ends our side of the conversation. The engine exits when it notices. */
static void hang_up(struct supervisor *s)
{
	channel_close(&s->channel);
	ev_timer_stop(s->setup.loop->ev, &s->ping);
	s->serving = false;
	s->setup.on_loss(s->setup.owner);
}

static void kill_engine(const struct supervisor *s)
{
	if (ev_is_active(&s->child) && !ev_is_pending(&s->child))
		kill(s->child.pid, SIGKILL);
}

void supervisor_restart(struct supervisor *s, const char *why)
{
	if (why && s->channel.open)
		log_error("ending the engine: %s", why);
	hang_up(s);
	kill_engine(s);
}

static void on_channel_end(struct channel *channel, int error)
{
	if (error != -EPIPE && error != -ECONNRESET)
		log_error("ending the engine: its channel failed: %s", strerror(-error));
	supervisor_restart(CONTAINER_OF(channel, struct supervisor, channel), NULL);
}

static void on_ping_due(struct ev_loop *ev, ev_timer *watcher, int events)
{
	struct supervisor *s = CONTAINER_OF(watcher, struct supervisor, ping);

	(void)events;
	log_catch_up();
	ev_timer_again(ev, watcher); /* From now, so that a late timer does not catch up. */
	if (s->pings_unanswered++ < PINGS_UNANSWERED_MAX)
		channel_send(&s->channel, MONITOR_PING, NULL, 0);
	else
		supervisor_restart(s, "it does not answer");
}

/* Returns its id or -errno. */
static pid_t spawn_engine(int *channel_fd)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;

	const pid_t pid = child_spawn_self(ENGINE_NAME, CHILD_FD_NULL, CHILD_FD_NULL, ends[1]);

	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	*channel_fd = ends[0];
	return pid;
}

static void plan_restart(struct supervisor *s, const char *what_happened)
{
	s->gone = true;
	if (!s->wanted)
		return;
	log_error("the engine %s%s", what_happened, s->has_served ? "; starting another" : "");
	if (!s->has_served)
		return;
	if (instant_now().ns - s->started_ns >= HEALTHY_AFTER_NS)
		s->restart_delay_s = 0;
	main_loop_set_timer(s->setup.loop, &s->restart, s->restart_delay_s);
	s->restart_delay_s =
		MIN(MAX(2 * s->restart_delay_s, RESTART_DELAY_MIN_S), RESTART_DELAY_MAX_S);
}

static void on_engine_exit(struct ev_loop *ev, ev_child *watcher, int events)
{
	struct supervisor *s = CONTAINER_OF(watcher, struct supervisor, child);
	struct error end;

	(void)events;
	ev_child_stop(ev, watcher);
	channel_drain(&s->channel); /* Its last commit. */
	hang_up(s);
	child_describe_end(&end, watcher->rstatus);
	plan_restart(s, end.text);
}

static void launch(struct supervisor *s)
{
	struct ev_loop *ev = s->setup.loop->ev;
	int fd = -1;
	const pid_t pid = spawn_engine(&fd);
	struct error failure;

	s->started_ns = instant_now().ns;
	if (pid < 0) {
		error_set(&failure, "cannot be started: %s", strerror(-pid));
		plan_restart(s, failure.text);
		return;
	}
	s->gone = false;
	s->pings_unanswered = 0;
	ev_child_init(&s->child, on_engine_exit, pid, 0);
	ev_child_start(ev, &s->child);
	ev_timer_again(ev, &s->ping);
	channel_open(&s->channel, fd,
		     &(struct channel_setup){
			     .loop = ev,
			     .rules = s->setup.rules,
			     .rule_count = ENGINE_MESSAGE_COUNT,
			     .on_end = on_channel_end,
			     .owner = s->setup.owner,
		     });
	s->setup.on_launch(s->setup.owner);
}

static void on_restart_due(struct ev_loop *ev, ev_timer *watcher, int events)
{
	(void)ev, (void)events;
	launch(CONTAINER_OF(watcher, struct supervisor, restart));
}

bool supervisor_start(struct supervisor *s, const struct supervisor_setup *setup,
		      struct error *error)
{
	*s = (struct supervisor){.setup = *setup, .wanted = true};
	ev_init(&s->restart, on_restart_due);
	ev_timer_init(&s->ping, on_ping_due, 0, PING_INTERVAL_S);
	launch(s);
	while (!s->has_served && !s->gone)
		ev_run(setup->loop->ev, EVRUN_ONCE);
	error_set(error, "cannot start without the engine");
	return s->has_served;
}

void supervisor_stop(struct supervisor *s)
{
	if (!s->wanted)
		return;
	s->wanted = false;
	ev_timer_stop(s->setup.loop->ev, &s->restart);
	hang_up(s);
	while (ev_is_active(&s->child) && !main_loop_wait(s->setup.loop, &s->gone, EXIT_LIMIT_S))
		kill_engine(s);
}
