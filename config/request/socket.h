/* Where an interface's control socket is, for wgd as for any userspace WireGuard. */
#pragma once

#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#define CONTROL_DIRECTORY "/var/run/wireguard"
/* wgd's own files for each interface: NAME.lock and NAME.state. */
#define STATE_DIRECTORY "/run/wgd"

/* @name must be a valid one. */
static inline struct sockaddr_un control_address(const char *name)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), CONTROL_DIRECTORY "/%.80s.sock", name);
	return address;
}
