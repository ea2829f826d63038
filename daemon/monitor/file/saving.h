/* SaveConfig. Until the file is written, the model is the only record of what `wg` has changed. */
#pragma once

#include <stdbool.h>

struct host;

/* Merges the model into the file, if that asks for it and is the one that the model came from.
 * Returns false after logging a failure. */
bool saving_save(struct host *host);
/* To be called before the model is dropped or overwritten. If it may have had to be saved and has
 * not been, leaves a copy of it beside the state file, once. */
void saving_rescue(struct host *host);
