/* Gets hold of the TUN device, with an error that says what to do about a failure. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct host;

/* Opens the socket over which the host changes the network. */
MUST_USE bool interface_open_netlink(struct host *host, struct error *error);

/* Creates the device or, with @may_exist, opens a persistent one. Returns 0 or -errno. */
MUST_USE int interface_open(struct host *host, bool may_exist, struct error *error);
/* Readies a new device: the usual MTU, and no address of the kernel's choosing. */
MUST_USE bool interface_prepare(struct host *host, struct error *error);
