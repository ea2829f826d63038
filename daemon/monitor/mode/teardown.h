/* Removes a tunnel, in wg-quick's order. Every step is tried, whatever became of the one before. */
#pragma once

#include "daemon/monitor/mode/monitor.h"

/* Removes the link and, unless it @holds the traffic, all else that the state records. If the
 * tunnel was up it runs the down hooks and SaveConfig, and returns false if one of those failed. */
bool teardown(struct monitor *m, bool holds);

/* Forgets what belonged to the link, so that the next one is set up from the beginning. */
void teardown_forget_link(struct monitor *m);

/* Call before down hooks that a start will follow. See from_hooks_keep_rules(). */
void teardown_keep_rules(struct monitor *m);
