/* Whether the kernel discards packets while we watch, because they are for another host. */
#pragma once

#include "config/file/config.h"
#include "daemon/wgctl/doctor/core/findings.h"
#include <sys/socket.h>

/* For IPv4, then IPv6. */
struct forwarding {
	bool off[2];
	uint64_t discarded[2];
};

/* What cannot be read counts as forwarding. */
bool forwarding_is_off(const char *device, sa_family_t family);
struct forwarding forwarding_read(const char *device);
/* Whether packets have been discarded, but none between the two: watching longer might tell. */
bool forwarding_wants_time(const struct forwarding *before, const struct forwarding *after);
void forwarding_diagnose(struct findings *findings, const struct forwarding *before,
			 const struct forwarding *after);
