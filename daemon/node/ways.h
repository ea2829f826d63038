/*
 * The ways to a peer: its endpoint, the same name's address of the other family, and TCP.
 *
 * While our calls go unanswered, the ways take turns. On a stream, UDP is tried every minute.
 */
#pragma once

#include "daemon/node/state.h"

/* Takes the endpoint of @block. A peer that is on a stream stays there until UDP answers. */
void ways_configure(struct peer *peer, const struct request_peer *block, const struct instant *now);

/* Returns its next deadline. */
uint64_t ways_update(struct peer *peer, const struct instant *now);
