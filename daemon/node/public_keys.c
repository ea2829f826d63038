#include "daemon/node/public_keys.h"

#include "base/bytes.h"

#include <errno.h>
#include <stdlib.h>

/* An id is a hash already, and comes from the host alone. */
static uint64_t hash(const struct key_id *id)
{
	return load_le64(id->bytes);
}

static struct stored_key *find(const struct keystore *store, const struct key_id *id)
{
	for (struct table_entry *e = table_first(&store->by_id, hash(id)); e; e = table_next(e)) {
		struct stored_key *stored = CONTAINER_OF(e, struct stored_key, entry);

		if (memcmp(&stored->id, id, sizeof(*id)) == 0)
			return stored;
	}
	return NULL;
}

void keystore_fini(struct keystore *store)
{
	keystore_settle(store, true); /* Nothing is claimed between preparations. */
	table_fini(&store->by_id);
}

int keystore_offer(struct keystore *store, const struct key_id *id,
		   const struct mceliece_public *bytes,
		   void (*release)(const struct mceliece_public *bytes))
{
	if (find(store, id)) {
		release(bytes);
		return 0;
	}

	struct stored_key *stored = malloc(sizeof(*stored));
	struct rp_key *key = stored ? rp_key_new(bytes, release) : NULL;

	if (!key) {
		free(stored);
		release(bytes);
		return -ENOMEM;
	}
	*stored = (struct stored_key){.id = *id, .key = key};
	table_insert(&store->by_id, &stored->entry, hash(id));
	SLIST_INSERT_HEAD(&store->keys, stored, link);
	return 0;
}

int keystore_claim(struct keystore *store, struct rp_key **out, const struct key_id *id)
{
	struct stored_key *stored = find(store, id);

	if (!stored)
		return -ENOKEY;
	if (stored->claimed)
		return -EINVAL;
	stored->claimed = true;
	*out = stored->key;
	return 0;
}

void keystore_settle(struct keystore *store, bool committed)
{
	for (struct stored_key **link = &SLIST_FIRST(&store->keys); *link;) {
		struct stored_key *stored = *link;

		if (committed)
			stored->in_use = stored->claimed;
		stored->claimed = false;
		if (stored->in_use) {
			link = &SLIST_NEXT(stored, link);
			continue;
		}
		*link = SLIST_NEXT(stored, link);
		table_remove(&store->by_id, &stored->entry);
		rp_key_unref(stored->key);
		free(stored);
	}
}
