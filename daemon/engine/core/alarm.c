#include "daemon/engine/core/alarm.h"

#include <sys/timerfd.h>
#include <unistd.h>

static void on_alarm(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct engine *engine = CONTAINER_OF(watcher, struct engine, alarm);
	uint64_t expirations;

	(void)loop, (void)events;
	lanes_lock(&engine->traffic.lanes);
	if (read(watcher->fd, &expirations, sizeof(expirations)) > 0)
		engine->alarm_ns = TIME_NEVER;
	lanes_unlock(&engine->traffic.lanes);
}

bool alarm_start(struct engine *engine)
{
	const int fd = timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC);

	if (fd < 0)
		return false;
	engine->alarm_ns = TIME_NEVER;
	ev_io_init(&engine->alarm, on_alarm, fd, EV_READ);
	ev_io_start(engine->loop, &engine->alarm);
	return true;
}

/* A deadline that has moved later leaves the alarm alone: waking once in vain costs less than a
 * system call for each batch. */
void alarm_follow(struct engine *engine, bool may_have_job)
{
	const bool is_due = may_have_job || wg_device_has_ready(node_device(engine->node));
	const uint64_t due_ns = is_due ? 0 : node_deadline_ns(engine->node);

	if (due_ns >= engine->alarm_ns)
		return;

	const struct itimerspec when = {
		.it_value = {(time_t)(due_ns / NS_PER_S), (long)MAX(due_ns % NS_PER_S, 1)}};

	timerfd_settime(engine->alarm.fd, TFD_TIMER_ABSTIME, &when, NULL);
	engine->alarm_ns = due_ns;
}
