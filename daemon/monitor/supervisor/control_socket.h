/* The control socket's place in the file system. The engine serves it; the host keeps it open too,
 * so that clients wait for a new engine instead of finding the socket dead and removing it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/un.h>

#define CONTROL_DIRECTORY "/var/run/wireguard"

struct control_socket {
	int fd; /* Or -1. */
	struct sockaddr_un address;
	struct stat file;
};

/* The usual address for an interface, whose @name must be a valid one. */
struct sockaddr_un control_socket_address(const char *name);

/* Each returns 0 or -errno: -EADDRINUSE if another program answers there. */
MUST_USE int control_socket_open(struct control_socket *control, const char *name,
				 struct error *error);
MUST_USE int control_socket_open_at(struct control_socket *control, const char *path,
				    struct error *error);
/* Takes over @fd, which listens at the usual address. */
MUST_USE int control_socket_inherit(struct control_socket *control, int fd, const char *name,
				    struct error *error);

/* Whether the file is still there, and ours. */
bool control_socket_exists(const struct control_socket *control);
/* Removes the file too. */
void control_socket_close(struct control_socket *control);
/* Removes the file of @name, if nobody answers there. */
void control_socket_remove_stale(const char *name);
