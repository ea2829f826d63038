/* A peer's channel (docs/protocol.md): the greeting, and the desk of an invitation. */
#pragma once

#include "daemon/node/state.h"

/* For each new session. */
void talk_begin(struct peer *peer);
/* A member of struct wg_policy. */
bool talk_on_frame(void *owner, struct channel_frame *reply, const struct channel_frame *frame,
		   const struct instant *now);
/* Sends the greetings that are due, and hands on a guest's offer. Returns its next deadline. */
uint64_t talk_update(struct peer *peer, const struct instant *now);
