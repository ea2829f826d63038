/* One spelling for all loaded files that mean the same. */
#pragma once

#include "config/file/config.h"

/* Appends the form that `wgd --check` prints: keys in a fixed order, sets sorted, defaults and
 * comments left out. Secrets are hidden, and a Rosenpass public key is shown by its id. */
void config_format_canonical(struct buffer *out, const struct config *config);

/* A hash of that form and of the secrets that it hides. Returns 0 or -ENOMEM. */
MUST_USE int config_digest(struct key_id *out, const struct config *config);
