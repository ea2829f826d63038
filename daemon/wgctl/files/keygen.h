/* Making a host's keys, and writing key files that never replace others. */
#pragma once

#include "base/error.h"
#include "crypto/dh.h"
#include "crypto/kem/mceliece.h"

#include <sys/types.h>

#define SECRET_FILE_MODE 0600
#define PUBLIC_FILE_MODE 0644

struct host_keys {
	struct dh_secret wireguard_secret;
	struct dh_public wireguard_public;
	/* In the layout of Rosenpass 0.2, which refuses the longer one. */
	uint8_t rosenpass_secret[MCELIECE_SHORT_SECRET_LEN];
	struct mceliece_public rosenpass_public;
};

MUST_USE struct host_keys *host_keys_new(struct rng *rng);
/* Wipes and frees. Accepts NULL. */
void host_keys_free(struct host_keys *keys);

struct new_file {
	const char *name;
	const void *bytes;
	size_t len;
	mode_t mode;
};

/* Makes all of @files in @directory, or none: it is -EEXIST if any is there already. Makes the
 * directory too, with mode 0700, if it is missing. */
MUST_USE int files_create_all(const char *directory, const struct new_file *files, size_t count,
			      struct error *error);
