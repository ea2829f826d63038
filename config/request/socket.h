/* Where an interface's control socket is, for wgd as for any userspace WireGuard. */
#pragma once

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CONTROL_DIRECTORY "/var/run/wireguard"
/* A second socket, which only tells the status, and the group that may use it. */
#define STATUS_DIRECTORY "/run/wgd-status"
#define STATUS_GROUP "wgd-status"
/* wgd's own files for each interface: NAME.lock and NAME.state. */
#define STATE_DIRECTORY "/run/wgd"

/* @name must be a valid one. */
static inline struct sockaddr_un socket_in(const char *directory, const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "%.20s/%.80s.sock", directory, name);
	return address;
}

static inline struct sockaddr_un control_address(const char *name)
{
	return socket_in(CONTROL_DIRECTORY, name);
}
