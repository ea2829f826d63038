/* What a node is given when it is made, and the events that it tells its owner of. */
#pragma once

#include "daemon/channel/guest.h"
#include "daemon/node/status.h"

enum node_event_kind {
	NODE_EVENT_STATE,	/* The peer's protection or reason has changed. */
	NODE_EVENT_ROTATED,	/* A new key is confirmed and, with a tunnel, a session uses it. */
	NODE_EVENT_DOWNGRADED,	/* Its last session was hybrid, and the new one is not. */
	NODE_EVENT_ROAMED,	/* The peer wrote from a new endpoint, or from its first. */
	NODE_EVENT_PATH_MTU,	/* Its path has been found to carry less than before, or more. */
	NODE_EVENT_UNREACHABLE, /* The peer does not answer: its names may have new addresses. */
	NODE_EVENT_KEY,		/* An exchange gave @key. Only for peers with `key_out`. */
	NODE_EVENT_KEY_STALE,	/* That key expired or was revoked, and no newer one followed. */
	NODE_EVENT_OFFER,	/* An invited guest has sent @offer. Answer with node_judge(). */
};

struct node_event {
	enum node_event_kind kind;
	const struct peer_status *peer;
	const struct sym_key *key;
	const struct join_offer *offer;
};

struct node_setup {
	struct wire *wire;
	struct rng *rng;
	bool keys_only; /* Rosenpass alone: there is no interface and no link state. */
	/* Must not call the node. */
	void (*on_event)(void *context, const struct node_event *event);
	void *context;
	struct guest *guest; /* Gets the inviter's answers, on a node that is joining; or NULL. */
};
