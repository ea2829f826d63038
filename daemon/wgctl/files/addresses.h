/* Who has which addresses in a file, for giving some to a peer. */
#pragma once

#include "config/file/config.h"

/* A wider prefix is a way to the internet, such as a tunnel's, and no network of its own. */
#define NETWORK_LEN_MIN 7

bool address_is_ours(const struct config *config, const struct ip_addr *address);
/* Whether one prefix of @list holds all of @prefix. */
bool prefixes_cover(const struct config_prefixes *list, const struct ip_prefix *prefix);

/* Returns -EINVAL, with the cause, if @prefix is one of our own addresses or overlaps the prefixes
 * of a peer other than @self, which may be NULL. */
MUST_USE int address_check_free(const struct config *config, const struct ip_prefix *prefix,
				const struct config_peer *self, struct error *why);

/* The lowest host address in @subnet that neither we nor a peer has. A peer's prefix that is wider
 * than the subnet, such as a default route, does not count. Returns 0, -ENOSPC or -ENOMEM. */
MUST_USE int address_next_free(struct ip_addr *out, const struct config *config,
			       const struct ip_prefix *subnet);
