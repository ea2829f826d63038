#include "daemon/monitor/process/witness.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/rtnetlink.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COMM_MAX 64
#define AGAIN_S 0.05

static bool runs_route_command(pid_t group)
{
	glob_t files = {0};
	struct error unread;
	bool is_found = false;

	glob("/proc/[1-9]*/comm", GLOB_NOSORT, NULL, &files);
	for (size_t i = 0; i < files.gl_pathc && !is_found; i++) {
		CLEANUP(buffer_fini) struct buffer name = {0};
		const char *path = files.gl_pathv[i];

		is_found = getpgid((pid_t)strtol(path + strlen("/proc/"), NULL, 10)) == group &&
			   file_read(&name, NULL, path, COMM_MAX, &unread) == 0 &&
			   strcmp(buffer_text(&name), "route\n") == 0;
	}
	globfree(&files);
	return is_found;
}

/* route(8) uses an ioctl, whose notice names no process. */
static void note_route(const struct nlmsghdr *notice, void *context)
{
	const struct witness *witness = context;
	struct route route;

	if (notice->nlmsg_type != RTM_NEWROUTE || !route_read(&route, notice))
		return;
	if (notice->nlmsg_pid ? getpgid((pid_t)notice->nlmsg_pid) == witness->group
			      : route.protocol == RTPROT_BOOT && runs_route_command(witness->group))
		witness->on_route(&route, witness->context);
}

static void read_and_resume(struct witness *witness)
{
	while (netlink_drain(&witness->notices, note_route, witness) == -ENOBUFS)
		;
	kill(-witness->group, SIGCONT);
}

static void on_readable(struct ev_loop *ev, ev_io *watcher, int events)
{
	struct witness *witness = CONTAINER_OF(watcher, struct witness, reader);

	(void)events;
	read_and_resume(witness);
	ev_timer_again(ev, &witness->again);
}

static void on_again(struct ev_loop *ev, ev_timer *watcher, int events)
{
	(void)ev, (void)events;
	read_and_resume(CONTAINER_OF(watcher, struct witness, again));
}

int witness_start(struct witness *witness, struct ev_loop *ev, pid_t group)
{
	const int failure = netlink_open(&witness->notices, NETLINK_ROUTE,
					 RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE);

	if (failure)
		return failure;

	const int fd = mnl_socket_get_fd(witness->notices.socket);

	witness->group = group;
	ev_io_init(&witness->reader, on_readable, fd, EV_READ);
	ev_timer_init(&witness->again, on_again, 0, AGAIN_S);
	ev_io_start(ev, &witness->reader);
	if (fcntl(fd, F_SETOWN, -group) < 0 || fcntl(fd, F_SETSIG, SIGSTOP) < 0 ||
	    fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_ASYNC) < 0)
		return -errno;
	return 0;
}

/* What the group has left running must not stay stopped. */
void witness_stop(struct witness *witness, struct ev_loop *ev)
{
	ev_io_stop(ev, &witness->reader);
	ev_timer_stop(ev, &witness->again);
	netlink_close(&witness->notices);
	if (witness->group)
		kill(-witness->group, SIGCONT);
	witness->group = 0;
}
