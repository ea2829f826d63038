/* Removes a tunnel, in wg-quick's order. Every step is tried, whatever became of the one before. */
#pragma once

#include <stdbool.h>

struct host;

/* Removes all that the state records, and then the state. With @as_user_asked it also runs the down
 * hooks and SaveConfig, and returns false if one of those failed. */
bool teardown(struct host *host, bool as_user_asked);
