/* Rosenpass key files, which hold the raw bytes of a key.
 *
 * Each call returns 0 or -errno, and on failure sets @error to "PATH: cause". */
#pragma once

#include "base/error.h"
#include "config/request/request.h"

#include <sys/stat.h>

/* What any change to a file alters. It is all zero if that cannot be relied on. */
struct key_stamp {
	uint64_t device, inode, changed_ns;
};

struct key_stamp key_file_stamp(const char *path);

/* Peers' keys lie in the directory NAME.peers, beside NAME.conf. Each is named by its content, so
 * no stranger picks a path. */
#define KEY_FILE_DIRECTORY_SUFFIX ".peers"
#define KEY_FILE_ID_DIGITS 32

struct key_file_suffix {
	char text[sizeof(KEY_FILE_DIRECTORY_SUFFIX "/.pqpk") + KEY_FILE_ID_DIGITS];
};

/* What follows NAME in the path of @key. */
struct key_file_suffix key_file_suffix(const struct mceliece_public *key);

struct key_id key_id_of(const struct mceliece_public *key);

MUST_USE int key_file_read_public(struct mceliece_public *out, const char *path,
				  struct error *error);
/* Reads either layout, and fills @info unless that is NULL. */
MUST_USE int key_file_read_secret(struct mceliece_secret *out, struct stat *info, const char *path,
				  struct error *error);
