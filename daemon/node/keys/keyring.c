#include "daemon/node/keys/keyring.h"

#include <assert.h>
#include <string.h>

static uint64_t expires_ns(const struct held_key *key)
{
	return key->born_ns + RP_REJECT_AFTER_NS;
}

static bool is_alive(const struct held_key *key, const struct instant *now)
{
	return now->ns < expires_ns(key);
}

static void drop(struct keyring *ring, size_t at)
{
	ring->count--;
	memmove(&ring->keys[at], &ring->keys[at + 1], (ring->count - at) * sizeof(ring->keys[0]));
	secret_wipe(&ring->keys[ring->count], sizeof(ring->keys[0]));
}

void keyring_add(struct keyring *ring, const struct held_key *key, const bool in_use[KEYRING_SIZE],
		 const struct instant *now)
{
	if (ring->count == KEYRING_SIZE) {
		const struct held_key *keep = keyring_newest_confirmed(ring, now);
		size_t spare = 0;

		while (spare < KEYRING_SIZE && (in_use[spare] || &ring->keys[spare] == keep))
			spare++;
		assert(spare < KEYRING_SIZE);
		drop(ring, spare);
	}
	ring->keys[ring->count++] = *key;
}

void keyring_confirm(struct keyring *ring, uint64_t id)
{
	for (size_t i = 0; i < ring->count; i++)
		if (ring->keys[i].id == id)
			ring->keys[i].confirmed = true;
}

const struct held_key *keyring_find(const struct keyring *ring, uint64_t id,
				    const struct instant *now)
{
	for (size_t i = ring->count; i-- > 0 && is_alive(&ring->keys[i], now);)
		if (ring->keys[i].id == id)
			return &ring->keys[i];
	return NULL;
}

const struct held_key *keyring_newest(const struct keyring *ring, const struct instant *now)
{
	return ring->count ? keyring_find(ring, ring->keys[ring->count - 1].id, now) : NULL;
}

const struct held_key *keyring_newest_confirmed(const struct keyring *ring,
						const struct instant *now)
{
	for (size_t i = ring->count; i-- > 0 && is_alive(&ring->keys[i], now);)
		if (ring->keys[i].confirmed)
			return &ring->keys[i];
	return NULL;
}

static struct wg_psk as_psk(const struct held_key *key)
{
	return (struct wg_psk){.key = &key->key, .id = key->id, .expires_ns = expires_ns(key)};
}

size_t keyring_offer(const struct keyring *ring, struct wg_psk out[WG_MAX_PSKS],
		     const struct instant *now)
{
	const struct held_key *best = keyring_newest_confirmed(ring, now);
	size_t count = 0;

	if (best)
		out[count++] = as_psk(best);
	for (size_t i = ring->count; i-- > 0 && is_alive(&ring->keys[i], now);)
		if (&ring->keys[i] != best)
			out[count++] = as_psk(&ring->keys[i]);
	return count;
}

uint64_t keyring_expire(struct keyring *ring, const struct instant *now)
{
	while (ring->count && !is_alive(&ring->keys[0], now))
		drop(ring, 0);
	return ring->count ? expires_ns(&ring->keys[0]) : TIME_NEVER;
}
