/* The files of a host that joins. The calls return as those of interface_dir.h. */
#pragma once

#include "config/card/token.h"
#include "daemon/wgctl/files/interface_dir.h"

/* Sets @exists if an earlier join with @token has written the file. Any other file is refused. */
MUST_USE int guest_file_find(struct interface_dir *dir, bool *exists, const struct token *token);

/* Moves the routes that would take a network of this host from @token to @left_out. */
MUST_USE int guest_file_spare_networks(struct interface_dir *dir, struct token *token,
				       struct config_prefixes *left_out);

/* Makes our keys, and writes them and the whole file. The token's card has the inviter's key by
 * now. */
MUST_USE int guest_file_write(struct interface_dir *dir, const struct token *token);
