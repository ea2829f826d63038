/* The Rosenpass public keys, copied into one file without a name that every engine maps.
 *
 * The keys' own files would fault when somebody cut them short, and would not last for an engine
 * that starts later. One descriptor serves any number of keys. */
#pragma once

#include "config/file/config.h"
#include "daemon/ipc/messages.h"

/* A zeroed store is empty. */
struct key_store {
	bool is_open;
	int fd, read_only_fd;
	uint64_t end;
	struct buffer places; /* Of struct key_place, in order of id. */
};

void key_store_fini(struct key_store *store);

/* Reads those of @config's usable keys that are new, and makes @places the list of them all, in
 * order of id. Returns 0 or -errno. */
MUST_USE int key_store_add(struct key_store *store, struct buffer *places,
			   const struct config *config, struct error *error);
/* Gives back the room of all keys but those at @places. */
void key_store_keep(struct key_store *store, const struct buffer *places);

/* MONITOR_PUBLIC_KEYS for @places, of which there must be some. NULL on failure. */
struct message *key_store_offer(const struct key_store *store, const struct buffer *places);
