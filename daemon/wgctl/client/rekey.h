/* wgctl rekey, as far as other commands use it. */
#pragma once

#include "daemon/wgctl/client/daemons.h"

/* Has @daemon exchange a key with @peer now, and says nothing. */
bool rekey_succeeds(const struct daemon *daemon, const json_t *peer);
