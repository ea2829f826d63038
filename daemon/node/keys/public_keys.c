#include "daemon/node/keys/public_keys.h"

#include "base/bytes.h"

#include <errno.h>
#include <stdlib.h>

/* An id is a hash already, and comes from the monitor alone. */
static uint64_t hash(const struct key_id *id)
{
	return load_le64(id->bytes);
}

static struct public_key_entry *find(const struct public_keys *keys, const struct key_id *id)
{
	for (struct table_entry *e = table_first(&keys->by_id, hash(id)); e; e = table_next(e)) {
		struct public_key_entry *stored = CONTAINER_OF(e, struct public_key_entry, entry);

		if (memcmp(&stored->id, id, sizeof(*id)) == 0)
			return stored;
	}
	return NULL;
}

void public_keys_fini(struct public_keys *keys)
{
	public_keys_settle(keys, true); /* Nothing is claimed between preparations. */
	table_fini(&keys->by_id);
}

int public_keys_offer(struct public_keys *keys, const struct key_id *id,
		      const struct mceliece_public *bytes,
		      void (*release)(const struct mceliece_public *bytes))
{
	if (find(keys, id)) {
		release(bytes);
		return 0;
	}

	struct public_key_entry *stored = malloc(sizeof(*stored));
	struct rp_key *key = stored ? rp_key_new(bytes, release) : NULL;

	if (!key) {
		free(stored);
		release(bytes);
		return -ENOMEM;
	}
	*stored = (struct public_key_entry){.id = *id, .key = key};
	table_insert(&keys->by_id, &stored->entry, hash(id));
	SLIST_INSERT_HEAD(&keys->all, stored, link);
	return 0;
}

int public_keys_claim(struct public_keys *keys, struct rp_key **out, const struct key_id *id)
{
	struct public_key_entry *stored = find(keys, id);

	if (!stored)
		return -ENOKEY;
	if (stored->claimed)
		return -EINVAL;
	stored->claimed = true;
	*out = stored->key;
	return 0;
}

void public_keys_settle(struct public_keys *keys, bool committed)
{
	for (struct public_key_entry **link = &SLIST_FIRST(&keys->all); *link;) {
		struct public_key_entry *stored = *link;

		if (committed)
			stored->in_use = stored->claimed;
		stored->claimed = false;
		if (stored->in_use) {
			link = &SLIST_NEXT(stored, link);
			continue;
		}
		*link = SLIST_NEXT(stored, link);
		table_remove(&keys->by_id, &stored->entry);
		rp_key_unref(stored->key);
		free(stored);
	}
}
