/* The timer that wakes the loop. Any lane may set it, under the lanes' lock. */
#pragma once

#include "daemon/engine/core/state.h"

MUST_USE bool alarm_start(struct engine *engine);
/* Makes it ring no later than the node has work, and at once if that @may_have_job. */
void alarm_follow(struct engine *engine, bool may_have_job);
