/* What the engine does with each message of the host. */
#pragma once

#include "daemon/engine/core/state.h"

/* The handlers' owner is the engine. */
extern const struct message_rule from_host_rules[HOST_MESSAGE_COUNT];
