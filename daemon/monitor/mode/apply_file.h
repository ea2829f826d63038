/* Makes the engine follow the file. */
#pragma once

#include "daemon/monitor/file/config_file.h"

struct host;

/* Gives the engine the peers, keys and ports of @file, and @mark. If @file is not the host's own,
 * the two are swapped on success. Peers that the file lacks are removed if @prune. A private key or
 * a port that the file leaves out stays as it is. Returns 0 or -errno, and then nothing has
 * changed. */
MUST_USE int follow_file(struct host *host, struct loaded *file, uint32_t mark, bool prune,
			 struct error *error);

/* A request with the file's settings and no more: it makes no peer. Returns 0 or -ENOMEM. */
MUST_USE int follow_settings(struct request *out, const struct loaded *file);

/* Reads the host's file again, as @out. Any fault of the file is -EINVAL. */
MUST_USE int follow_read_again(struct host *host, struct loaded *out, struct error *error);
