#include "daemon/monitor/process/main_loop.h"

#include "base/log.h"
#include "daemon/monitor/process/notify.h"

static void on_signal(struct ev_loop *ev, ev_signal *watcher, int events)
{
	struct main_loop *loop = ev_userdata(ev);

	(void)events;
	if (watcher->signum == SIGHUP) {
		loop->on_hangup(loop);
		return;
	}
	/* Of a stop and a restart, the stop counts. */
	loop->restart_wanted =
		watcher->signum == SIGUSR2 && (loop->restart_wanted || !loop->stop_wanted);
	loop->stop_wanted = true;
	loop->stop_count++;
}

bool main_loop_start(struct main_loop *loop, struct error *error)
{
	static const int signals[ARRAY_LEN(loop->signals)] = {SIGTERM, SIGINT, SIGHUP, SIGUSR2};

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	log_never_wait();
	loop->ev = ev_default_loop(EVBACKEND_POLL | EVFLAG_NOENV);
	if (!loop->ev) {
		error_set(error, "cannot start the event loop");
		return false;
	}
	ev_set_userdata(loop->ev, loop);
	for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
		ev_signal_init(&loop->signals[i], on_signal, signals[i]);
		ev_signal_start(loop->ev, &loop->signals[i]);
	}
	notify_start(loop->ev);
	return true;
}

void main_loop_set_timer(struct main_loop *loop, ev_timer *timer, double delay_s)
{
	ev_timer_stop(loop->ev, timer);
	ev_now_update(loop->ev);
	ev_timer_set(timer, delay_s, 0);
	ev_timer_start(loop->ev, timer);
}

static void on_time_up(struct ev_loop *ev, ev_timer *watcher, int events)
{
	(void)ev, (void)watcher, (void)events;
}

bool main_loop_wait(struct main_loop *loop, const bool *done, double limit_s)
{
	ev_timer limit;

	ev_init(&limit, on_time_up);
	main_loop_set_timer(loop, &limit, limit_s);
	while (!*done && ev_is_active(&limit))
		ev_run(loop->ev, EVRUN_ONCE);
	ev_timer_stop(loop->ev, &limit);
	return *done;
}
