/* Making a daemon read its file again. */
#pragma once

#include "daemon/wgctl/cli/command.h"

/* For a command that has just changed @config_path: reloads the daemon of interface @name if it
 * runs from that very file, and says what it did. That none runs is no failure. */
MUST_USE enum exit_status reload_if_running(const char *name, const char *config_path);
