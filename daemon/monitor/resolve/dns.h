/* The file's DNS servers and search domains, given to resolvconf as wg-quick gives them. */
#pragma once

#include "config/file/config.h"

struct host;

/* Makes the system's DNS follow @config. Without resolvconf it fails, since queries would
 * otherwise go to servers that the user has asked not to use. */
MUST_USE bool dns_set(struct host *host, const struct config *config, struct error *error);
/* A failure is logged. */
void dns_clear(struct host *host);
