/* Whether this host is meant to forward what comes out of the tunnel, and does not.
 *
 * Nothing states the intent. Two signs count: a hook that sets up NAT, and packets that the kernel
 * discards, while we watch, because they are for another host. */
#pragma once

#include "config/file/config.h"
#include "daemon/wgctl/doctor/core/findings.h"

/* For IPv4, then IPv6. */
struct forwarding {
	bool off[2];
	uint64_t discarded[2];
};

/* What cannot be read counts as forwarding. */
struct forwarding forwarding_read(const char *device);
/* Whether packets have been discarded, but none between the two: watching longer might tell. */
bool forwarding_wants_time(const struct forwarding *before, const struct forwarding *after);
void forwarding_diagnose(struct findings *findings, const struct config *config,
			 const struct forwarding *before, const struct forwarding *after);
