/* The engine's state as lines of the control protocol (docs/control.md). Where memory is short, the
 * buffer is marked as failed. */
#pragma once

#include "base/buffer.h"
#include "daemon/engine/core/state.h"

/* The answer to `get`. */
void report_device(struct buffer *out, const struct engine *engine);
void report_peer(struct buffer *out, const struct peer_status *peer, const struct instant *now);

/* The answer to `status`, and a line of `events`. These are in report_json.c. */
void report_interface_json(struct buffer *out, const struct engine *engine);
void report_peer_json(struct buffer *out, const struct peer_status *peer,
		      const struct instant *now);
void report_event_json(struct buffer *out, const struct engine *engine, const char *event,
		       const struct peer_status *peer);
