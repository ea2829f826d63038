/* What is wrong with a file that loads all the same. Each text is "FILE:LINE: cause". */
#pragma once

#include "config/file/config.h"

/* Whether the file keeps some or all of @peer's traffic from flowing, and then why. */
bool config_peer_flaw(const struct config *config, const struct config_peer *peer,
		      struct error *why);
/* Whether some peer is blocked, since its key file cannot be used. Then @why is the first cause. */
bool config_blocks_peer(const struct config *config, struct error *why);
/* Whether the file names no Rosenpass keys, though those that wgctl made for it lie beside it.
 * `wg-quick save` leaves a file so. */
bool config_seems_stripped(const struct config *config, struct error *why);

/* Logs all of these, and the lesser things. */
void config_warn(const struct config *config);
