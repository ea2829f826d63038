/* The file's DNS servers and search domains, given to resolvconf as wg-quick gives them, and given
 * again if another program takes them away. */
#pragma once

#include "config/file/config.h"
#include "daemon/monitor/resolve/servers.h"
#include "daemon/monitor/state/state_file.h"

struct dns {
	struct state_file *state;
	uint32_t is_set;
	struct servers before; /* The system's, from before that. */
	struct buffer record;  /* What this process has given to resolvconf. */

	ev_timer check;
	struct buffer seen; /* The system's files, as they were at the last look. */
	bool needs_repair;
};

void dns_init(struct dns *dns, struct state_file *state);
void dns_fini(struct dns *dns);

/* Makes the system's DNS follow @config. Without resolvconf it fails, since queries would
 * otherwise go to servers that the user has asked not to use. */
MUST_USE bool dns_set(struct dns *dns, const struct config *config, struct error *error);
/* These two log a failure. */
void dns_repair(struct dns *dns);
void dns_clear(struct dns *dns);
