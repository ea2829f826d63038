#include "daemon/monitor/process/notify.h"

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>

static struct {
	int fd;
	struct sockaddr_un address;
	socklen_t address_len; /* 0 without a manager. */
	ev_timer watchdog;
} manager;

void notify(const char *state)
{
	if (manager.address_len)
		sendto(manager.fd, state, strlen(state), MSG_DONTWAIT, (void *)&manager.address,
		       manager.address_len);
}

void notify_reloading(void)
{
	struct timespec now;
	char state[64];

	clock_gettime(CLOCK_MONOTONIC, &now);
	snprintf(state, sizeof(state), "RELOADING=1\nMONOTONIC_USEC=%jd",
		 (intmax_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
	notify(state);
}

static void feed_watchdog(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)loop, (void)watcher, (void)events;
	notify("WATCHDOG=1");
}

void notify_start(struct ev_loop *loop)
{
	const char *path = getenv("NOTIFY_SOCKET"), *watchdog = getenv("WATCHDOG_USEC");
	size_t len = path ? strlen(path) : 0;
	uint64_t limit_us;

	if (len == 0 || len > sizeof(manager.address.sun_path))
		return;
	manager.fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	manager.address.sun_family = AF_UNIX;
	memcpy(manager.address.sun_path, path, len);
	if (path[0] == '@') /* The abstract namespace. */
		manager.address.sun_path[0] = '\0';
	manager.address_len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + len);

	if (watchdog && number_parse(&limit_us, watchdog, UINT64_MAX) && limit_us) {
		ev_timer_init(&manager.watchdog, feed_watchdog, 0, (double)limit_us / 1e6 / 3);
		ev_timer_start(loop, &manager.watchdog);
	}
	unsetenv("NOTIFY_SOCKET");
	unsetenv("WATCHDOG_USEC");
	unsetenv("WATCHDOG_PID");
}
