/* SaveConfig makes the running interface a second author of the file. An edit must neither be
 * overwritten by it, nor drop what it has yet to write. */
#pragma once

#include "daemon/wgctl/files/interface_dir.h"

/* Refuses to edit the file that @site has opened, if either could happen. */
MUST_USE int unsaved_check(struct site *site);
