/* The one table of what the engine may ask of the monitor, and the answers.
 *
 * The engine parses strangers' packets, so the monitor trusts nothing that it says. It can do what
 * `wg set` can, have the file read or saved again, have names resolved again, and have keys written
 * to the places that the file names. It can name no path, program, address or route. */
#pragma once

#include "daemon/monitor/mode/monitor.h"

/* The handlers' owner is the monitor. */
extern const struct message_rule from_engine_rules[ENGINE_MESSAGE_COUNT];

/* Passes on what status is to say, if that has changed. */
void engine_tell_news(struct monitor *m);
void engine_tell_stamp_floor(struct monitor *m);
/* Has the file reloaded. Whatever holds that up, peers that it no longer has are removed at once.
 */
void engine_want_reload(struct monitor *m);
/* Answers the clients of @tickets, and empties that. Either text may be NULL. */
void engine_answer(struct monitor *m, enum engine_message errand, struct tickets *tickets,
		   int error, const struct error *why, const struct error *warning);
