/* The control socket's place in the file system. The engine serves it; the monitor keeps it open
 * too, so that clients wait for a new engine instead of finding the socket dead and removing it. */
#pragma once

#include "base/error.h"
#include "config/request/socket.h"

#include <ev.h>
#include <stdbool.h>
#include <sys/stat.h>

struct control_socket {
	int fd; /* Or -1. */
	struct sockaddr_un address;
	struct stat file;
	const char *directory; /* That we make for it, or NULL. */
	gid_t group;	       /* That may use it too, or 0. */
	bool has_warned;
	ev_stat waker;
};

/* Each returns 0 or -errno: -EADDRINUSE if another program answers there. */
MUST_USE int control_socket_open(struct control_socket *control, const char *name,
				 struct error *error);
MUST_USE int control_socket_open_at(struct control_socket *control, const char *path,
				    struct error *error);
/* The one for STATUS_GROUP, if there is such a group. A tunnel runs without it too. */
void control_socket_open_status(struct control_socket *control, const char *name);
/* Takes over @fd, which listens at the usual address. */
MUST_USE int control_socket_inherit(struct control_socket *control, int fd, const char *name,
				    struct error *error);

/* Has the loop wake up when the file changes. */
void control_socket_watch(struct control_socket *control, struct ev_loop *ev);
/* Whether the socket is open, but its file has been removed or replaced. */
bool control_socket_is_lost(const struct control_socket *control);
/* Listens anew in the same place. Returns false, after logging that once, if it cannot. */
bool control_socket_remake(struct control_socket *control);
/* Removes the file too. */
void control_socket_close(struct control_socket *control);
/* Closes it, and leaves its file. */
void control_socket_leave(struct control_socket *control);
/* Removes the file of @name in @directory, if nobody answers there. */
void control_socket_remove_stale(const char *directory, const char *name);
