/* A peer of the node: its life, and the one function that acts for it.
 *
 * The protocols report events in the middle of their own work, when they must not be called back.
 * So a handler only notes what happened and wakes the peer, and peer_update() acts on it from the
 * next tick. */
#pragma once

#include "daemon/node/state.h"

/* What WireGuard asks and tells the node about a peer. */
extern const struct wg_policy peer_policy;

/* Allocates a peer that belongs to no node yet. NULL if memory is short. */
struct peer *peer_new(const struct dh_public *key);
/* Joins @node, with the settings that it has for this key. */
void peer_attach(struct peer *peer, struct node *node, const struct instant *now);
/* Leaves its node, if any, without an event. Accepts NULL. */
void peer_free(struct peer *peer);

struct peer *peer_find(const struct node *node, const struct dh_public *key);

/* Takes on @settings, which may be NULL. An exchange that it had must be this one, or stopped. */
void peer_adopt(struct peer *peer, const struct settings *settings, const struct instant *now);

/* The part of that which follows Hybrid. */
void peer_choose_handshake(struct peer *peer, const struct settings *settings,
			   const struct instant *now);

/* Leaves the peer with no endpoint, neither configured nor learned, until it next writes. */
void peer_forget_endpoint(struct peer *peer, const struct instant *now);

/* Does whatever is due, tells the node's owner what has changed, and sets the peer's timer. */
void peer_update(struct peer *peer, const struct instant *now);
