/* The kernel's settings under /proc/sys/net, as they are in our network namespace. */
#pragma once

#include "base/compiler.h"

#include <net/if.h>
#include <stdbool.h>
#include <sys/socket.h>

/* Returned by value. */
struct setting {
	char path[sizeof("/proc/sys/net/ipv4/conf//") + IFNAMSIZ + 32];
};

/* @scope is the name of a link, "all" or "default". */
struct setting setting_of(sa_family_t family, const char *scope, const char *name);

/* The value, or -errno. */
int setting_read(struct setting setting);

/* Returns 0 or -errno. It writes nothing if the value is right, as it may be in a container that
 * can set none. */
MUST_USE int setting_write(struct setting setting, int value);

bool kernel_has_ipv6(void);
