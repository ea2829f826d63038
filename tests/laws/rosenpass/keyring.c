/* The ring of exchanged keys, against a list that forgets nothing. */
#include "daemon/node/keys/keyring.h"
#include "tests/laws/law.h"

#include <string.h>

#define STEPS 60
#define SESSIONS_MAX 5

struct history {
	struct held_key keys[STEPS + 1]; /* By id. */
	bool evicted[STEPS + 1];
	uint64_t last_id;
};

static bool is_held(const struct history *h, uint64_t id, const struct instant *now)
{
	return !h->evicted[id] && now->ns - h->keys[id].born_ns < 180 * NS_PER_S;
}

static void add(struct keyring *ring, struct history *h, const struct instant *now)
{
	struct held_key *key = &h->keys[++h->last_id];
	bool in_use[KEYRING_SIZE] = {0}, needed[STEPS + 1] = {0};
	uint64_t confirmed = 0, spare = 1;

	*key = (struct held_key){.id = h->last_id, .born_ns = now->ns, .confirmed = !law_below(8)};
	law_draw(&key->key, sizeof(key->key));
	for (size_t i = 0; ring->count && i < SESSIONS_MAX; i++) {
		size_t at = law_below(ring->count);

		in_use[at] = needed[ring->keys[at].id] = true;
	}
	for (uint64_t id = 1; id < key->id; id++)
		if (is_held(h, id, now) && h->keys[id].confirmed)
			confirmed = id;
	while (!is_held(h, spare, now) || needed[spare] || spare == confirmed)
		spare++;
	h->evicted[spare] = ring->count == KEYRING_SIZE;
	keyring_add(ring, key, in_use, now);
}

LAW(R10, a_full_ring_keeps_the_keys_that_are_needed, 300)
{
	struct keyring ring = {0};
	struct history h = {0};
	struct instant now = {0};

	for (int step = 0; step < STEPS; step++) {
		now.ns += law_below(law_below(16) ? 10 : 200) * NS_PER_S;
		keyring_expire(&ring, &now);
		if (law_below(4))
			add(&ring, &h, &now);

		uint64_t confirmed = law_below(STEPS) + 1;

		keyring_confirm(&ring, confirmed);
		h.keys[confirmed].confirmed = true;
		for (uint64_t id = 1; id <= h.last_id; id++) {
			const struct held_key *key = keyring_find(&ring, id, &now);

			LAW_CHECK((key != NULL) == is_held(&h, id, &now));
			LAW_CHECK(!key || (key->confirmed == h.keys[id].confirmed &&
					   memcmp(&key->key, &h.keys[id].key, KEY_LEN) == 0));
		}
		for (size_t i = ring.count; i < KEYRING_SIZE; i++)
			LAW_CHECK(secret_is_zero(&ring.keys[i].key, KEY_LEN));
	}
}
