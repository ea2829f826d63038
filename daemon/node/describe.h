/* Works out a peer's status, above all why it lacks its protection, and tells the node's owner. */
#pragma once

#include "daemon/node/state.h"

void peer_status(const struct peer *peer, struct peer_status *out, const struct instant *now);
/* Sends an event with that status. @key is for NODE_EVENT_KEY. */
void peer_tell(const struct peer *peer, enum node_event_kind kind, const struct sym_key *key,
	       const struct instant *now);
