/* Every command. Each is defined beside the code that runs it, and listed in main.c. */
#pragma once

#include "daemon/wgctl/cli/command.h"

/* Those that work on files. */
extern const struct command init_command;
extern const struct command invite_command;
extern const struct command join_command;
extern const struct command set_command;
extern const struct command card_command;
extern const struct command keys_replace_command;
extern const struct command peer_add_command;
extern const struct command peer_new_command;
extern const struct command peer_set_command;
extern const struct command peer_list_command;
extern const struct command peer_remove_command;
extern const struct command upgrade_command;
extern const struct command import_command;
extern const struct command keygen_command;
extern const struct command boot_command;

/* Those that talk to a running daemon. */
extern const struct command status_command;
extern const struct command events_command;
extern const struct command check_command;
extern const struct command metrics_command;
extern const struct command doctor_command;
extern const struct command rekey_command;
extern const struct command reload_command;
