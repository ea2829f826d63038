/* The steps of a join, from the first call to the first session under our own keys. */
#pragma once

#include "daemon/wgctl/join/guest_file.h"

/* With @has_files, it goes on with those of an earlier try. @key gets our public key. Returns as
 * the calls of interface_dir.h do. */
MUST_USE int enrol(struct interface_dir *dir, struct dh_public *key, struct token *token,
		   bool has_files);
