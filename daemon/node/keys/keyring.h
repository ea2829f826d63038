/* The exchanged keys that we hold for one peer (docs/rosenpass.md).
 *
 * The two ends learn each key at different moments, so each holds several: any of them may be the
 * one that the other end uses. A key is confirmed once the other end is known to have it. Every
 * look-up checks ages, so a late timer cannot lengthen a key's life. A zeroed ring is empty. */
#pragma once

#include "daemon/wireguard/wireguard.h"
#include "rosenpass/rosenpass.h"

#define KEYRING_SIZE WG_MAX_PSKS

/* The id under which WireGuard knows the configured PresharedKey. Exchanged keys count up from 1.
 */
#define CLASSICAL_KEY_ID 0

struct held_key {
	struct sym_key key;
	uint64_t id;
	uint64_t born_ns;
	bool confirmed;
};

struct keyring {
	struct held_key keys[KEYRING_SIZE]; /* Oldest first. */
	size_t count;
};

/* Adds the newest key. A full ring first gives up its oldest key that is neither the newest
 * confirmed one nor marked in @in_use, which is indexed like @ring->keys. There is always such a
 * key, since a peer has at most five sessions. */
void keyring_add(struct keyring *ring, const struct held_key *key, const bool in_use[KEYRING_SIZE],
		 const struct instant *now);
void keyring_confirm(struct keyring *ring, uint64_t id);

/* Each returns NULL if no such key is held and younger than RP_REJECT_AFTER_NS. */
const struct held_key *keyring_find(const struct keyring *ring, uint64_t id,
				    const struct instant *now);
const struct held_key *keyring_newest(const struct keyring *ring, const struct instant *now);
const struct held_key *keyring_newest_confirmed(const struct keyring *ring,
						const struct instant *now);

/* Lists the keys for a WireGuard handshake: first the one to answer with, which is the newest
 * confirmed or else the newest, then the others from new to old. */
size_t keyring_offer(const struct keyring *ring, struct wg_psk out[WG_MAX_PSKS],
		     const struct instant *now);

/* Wipes the keys that have expired. Returns when the next one does, or TIME_NEVER. */
uint64_t keyring_expire(struct keyring *ring, const struct instant *now);
