/* A configuration file, with all that the host derives from it before anything changes. */
#pragma once

#include "daemon/monitor/file/key_out.h"
#include "daemon/monitor/resolve/names.h"

/* A sealed memfd. A mapped file would fault when somebody cut it short, and would not last for an
 * engine that starts later. */
struct public_key {
	struct key_id id;
	int fd;
};

/* A zeroed struct is no file. */
struct loaded {
	struct config config;
	struct key_id digest;	 /* The same for files that mean the same, secrets included. */
	struct public_key *keys; /* Sorted by id. */
	size_t key_count;
	struct names names;
	struct key_outs outs;
};

/* Shares keys with @old, and takes over what that knows of names. Returns 0 or -errno, and leaves
 * @file empty on failure. */
MUST_USE int loaded_read(struct loaded *file, const char *path, enum config_mode mode,
			 const struct loaded *old, struct error *error);
void loaded_fini(struct loaded *file);

/* The file as a request, with the names that have been resolved. Returns 0 or -ENOMEM. */
MUST_USE int loaded_to_request(struct request *out, const struct loaded *file);
