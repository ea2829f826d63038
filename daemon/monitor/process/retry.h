/* A daemon that has just been killed holds the lock, the device and the sockets a moment longer, so
 * a start that finds one of them taken tries again for 2 s. */
#pragma once

#include <stdbool.h>

/* Whether to repeat a step that gave @failure, which is 0 or -errno. If so, it has paused first.
 * @*tries starts at 0. */
bool retry_if_busy(int failure, int *tries);
