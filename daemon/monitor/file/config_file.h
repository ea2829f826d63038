/* A configuration file, with all that the monitor derives from it before anything changes. */
#pragma once

#include "daemon/monitor/file/key_out.h"
#include "daemon/monitor/file/key_store.h"
#include <sys/stat.h>

/* A zeroed struct is no file. */
struct config_file {
	struct config config;
	struct stat info; /* From before it was read. */
	struct key_id digest;
	struct buffer keys; /* Where its Rosenpass keys lie in the store. */
	struct key_outs outs;
};

/* As config_load(). Returns 0 or -errno, and leaves @file empty on failure. */
MUST_USE int config_file_load(struct config_file *file, const char *path, enum config_mode mode,
			      const struct config *earlier, struct key_store *store,
			      struct error *error);
void config_file_fini(struct config_file *file);

/* Whether the file on the disk may no longer be the one that was loaded. */
bool config_file_is_stale(const struct config_file *file);
