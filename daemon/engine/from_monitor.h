/* What the engine does with each message of the monitor. */
#pragma once

#include "daemon/engine/core/state.h"

/* The handlers' owner is the engine. */
extern const struct message_rule from_monitor_rules[MONITOR_MESSAGE_COUNT];
