/* Tells the log, the monitor and the control socket's clients what the node reports. */
#pragma once

#include "daemon/engine/core/state.h"

/* The `on_event` of a struct node_setup, whose context is the engine. */
void events_on_node(void *context, const struct node_event *event);
