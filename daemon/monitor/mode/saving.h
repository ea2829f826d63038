/* SaveConfig. Until the file is written, the model is the only record of what `wg` has changed. */
#pragma once

#include "daemon/monitor/mode/monitor.h"

/* Merges the model into the file, if that asks for it as it stands now. Returns 0 or -errno, which
 * is -EWOULDBLOCK while another editor has the file. */
MUST_USE int saving_merge(struct monitor *m, struct error *error);
/* The same before the model is dropped: waits for other editors, and logs a failure. After one, the
 * model is marked to be kept for the next start. */
bool saving_finish(struct monitor *m);
