/* The name servers that the system would use if there were no tunnel. */
#pragma once

#include "base/buffer.h"

#define RESOLV_CONF_PATH "/etc/resolv.conf"
#define RESOLVED_PATH "/run/systemd/resolve/resolv.conf"
#define RESOLV_CONF_MAX 65536
/* Servers, and domains, are tried in turn, so more would only use up a look-up's time. */
#define SERVERS_MAX 8

/* Both are lists with commas. A zeroed struct has none. */
struct servers {
	struct buffer addresses, domains;
};

void servers_fini(struct servers *servers);

/* Adds what @text, in the form of resolv.conf, names. Alters it. */
void servers_parse(struct servers *servers, char *text, const struct servers *except);
/* Adds those of the system, and those that its links have announced. */
void servers_gather(struct servers *servers, const struct servers *except);
void servers_add_all(struct servers *servers, const struct servers *more);

/* A cache on this host would pass a question on without our mark, into a tunnel that may be dead.
 * So this moves it to the end, behind the servers that the kernel has seen this host ask. */
void servers_bypass_caches(struct servers *servers, const struct servers *except);
