/* The Rosenpass public keys that a node knows, by id.
 *
 * A key is half a megabyte and its cached hashes take milliseconds, so it is stored once and
 * survives every reload that still names it. A zeroed struct is empty. */
#pragma once

#include "base/table.h"
#include "config/request/request.h"
#include "rosenpass/rosenpass.h"

#include <sys/queue.h>

struct public_key_entry {
	struct table_entry entry;
	SLIST_ENTRY(public_key_entry) link;
	struct key_id id;
	struct rp_key *key;
	bool in_use;  /* The running settings name it. */
	bool claimed; /* The settings being prepared name it. */
};

struct public_keys {
	struct table by_id;
	SLIST_HEAD(, public_key_entry) all;
};

void public_keys_fini(struct public_keys *keys);

/* As node_offer_key(). */
MUST_USE int public_keys_offer(struct public_keys *keys, const struct key_id *id,
			       const struct mceliece_public *bytes,
			       void (*release)(const struct mceliece_public *bytes));

/* Lends a key to the settings being prepared. Returns 0, -ENOKEY, or -EINVAL if they have claimed
 * it before: two parties with one key could not be told apart. */
MUST_USE int public_keys_claim(struct public_keys *keys, struct rp_key **out,
			       const struct key_id *id);

/* Ends a preparation. Keeps the claimed keys if it was @committed, and else those in use. */
void public_keys_settle(struct public_keys *keys, bool committed);
