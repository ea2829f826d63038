/* When to begin a Rosenpass exchange, and where to send it: the timed rotation, and hand-over rule
 * 5 of docs/rosenpass.md. */
#pragma once

#include "daemon/node/state.h"

void schedule_init(struct schedule *schedule);

/* Asks for a few InitHellos soon, even if the peer is one that the clock would not call. */
void schedule_call(struct schedule *schedule);

void schedule_on_wireguard(struct schedule *schedule, enum wg_event event);
void schedule_on_rosenpass(struct exchange *exchange, enum rp_event_kind kind,
			   const struct instant *now);

/* Begins an exchange if one is due. Returns the next deadline. */
uint64_t schedule_update(struct exchange *exchange, const struct instant *now);

/* Begins one whether due or not. There must be a path. */
void schedule_begin(struct exchange *exchange, enum rp_effort effort, const struct instant *now);

/* Where our exchanges go; its remote is unset if we know of no place. */
struct path schedule_path(const struct exchange *exchange, const struct instant *now);

/* When the clock alone will begin the next exchange, or TIME_NEVER. */
uint64_t schedule_timed_ns(const struct exchange *exchange, const struct instant *now);
