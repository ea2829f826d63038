/* What the file says of each WireGuard public key beyond WireGuard's own settings: a name,
 * Hybrid and Rosenpass. The list is replaced whole, and only by the monitor (hand-over rule 7). */
#pragma once

#include "daemon/node/state.h"

/* Builds the list that @request asks for, claiming its keys from @keys. Returns what node_apply()
 * does. Call settings_fini() after a failure too. */
MUST_USE int settings_init(struct settings_list *list, const struct request *request,
			   struct public_keys *keys);
/* No peer may be using the list. */
void settings_fini(struct settings_list *list);

/* NULL if the file says nothing of @key. */
struct settings *settings_find(const struct settings_list *list, const struct dh_public *key);

/* Swaps each running exchange of @old into @list, unless a change revokes it. With a new key pair
 * of our own (@revoke_all), only resolved endpoints carry over. */
void settings_inherit(struct settings_list *list, struct settings_list *old, bool revoke_all);
