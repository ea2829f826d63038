/* The one table of what the engine may ask of the host.
 *
 * The engine parses strangers' packets, so the host trusts nothing that it says. It can have
 * sockets bound and marked, the file read again, names resolved again, and keys written to the
 * places that the file names. It can name no path, program, address or route. */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/ipc/messages.h"

/* The handlers' owner is the host. */
extern const struct message_rule from_engine_rules[ENGINE_MESSAGE_COUNT];
