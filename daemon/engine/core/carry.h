/* One batch of packets, from its read to its write, on any lane (docs/architecture.md).
 *
 * A read draws a ticket. The node's step and the write go in the order of the tickets, so nothing
 * is reordered, and what lies between them runs side by side with the other lanes. */
#pragma once

#include "daemon/engine/core/state.h"

/* Where batches come from. */
enum {
	SOURCE_TUN,
	SOURCE_STREAMS, /* Only for the loop. */
	SOURCE_UDP,	/* The first socket. Those of the other families and ports follow. */
	SOURCE_COUNT = SOURCE_UDP + PORT_COUNT * UDP_FAMILIES,
};

/* A lane_fn, whose owner is the engine. */
bool carry_batch(void *engine, size_t lane, unsigned source, uint64_t *spun_ns);
