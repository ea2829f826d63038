/* Cryptokey routing (WireGuard paper, section 2): each prefix has one owner, and an address belongs
 * to the owner of the longest prefix that covers it.
 *
 * The prefixes are in one hash table. A look-up probes it once for each prefix length in use, from
 * the longest, so its cost does not grow with the number of prefixes. */
#pragma once

#include "base/net/addr.h"
#include "base/table.h"

#include <sys/queue.h>

#define PREFIX_LEN_COUNT 129

/* What an owner holds, oldest first. It stands for the owner. Begin with TAILQ_INIT(). */
TAILQ_HEAD(wg_prefixes, wg_prefix);

struct wg_prefix_lens {
	size_t uses[PREFIX_LEN_COUNT];
	uint8_t in_use[PREFIX_LEN_COUNT]; /* Longest first. */
	size_t in_use_count;
};

/* A zeroed struct is an empty table. */
struct wg_allowed_ips {
	struct table table;
	struct wg_prefix_lens v4, v6;
	struct wg_prefix *spares;
	size_t spare_count;
};

/* Clear every owner first. */
void wg_allowed_ips_fini(struct wg_allowed_ips *ips);

/* Keeps memory for exactly @count additions. Returns 0 or -ENOMEM. */
MUST_USE int wg_allowed_ips_reserve(struct wg_allowed_ips *ips, size_t count);
/* Needs a reservation. Ignores host bits, and takes the prefix from any former owner. */
void wg_allowed_ips_add(struct wg_allowed_ips *ips, struct wg_prefixes *owner,
			const struct ip_prefix *prefix);
/* Does nothing unless @owner has this very prefix. */
void wg_allowed_ips_remove(struct wg_allowed_ips *ips, struct wg_prefixes *owner,
			   const struct ip_prefix *prefix);
void wg_allowed_ips_clear(struct wg_allowed_ips *ips, struct wg_prefixes *owner);
/* Pass NULL, then each result, until NULL comes back. */
const struct ip_prefix *wg_allowed_ips_next(const struct wg_prefixes *owner,
					    const struct ip_prefix *previous);

/* The last look-up of a batch, whose packets mostly share an address. Begin with a zeroed one, and
 * again whenever the table has changed. */
struct wg_last_lookup {
	sa_family_t family;
	uint64_t high, low;
	struct wg_prefixes *owner;
};

/* The owner of the 4 or 16 bytes at @address, or NULL. */
struct wg_prefixes *wg_allowed_ips_find(const struct wg_allowed_ips *ips,
					struct wg_last_lookup *last, sa_family_t family,
					const uint8_t *address);
