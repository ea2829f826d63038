/* Whole files, read within a bound and written atomically.
 *
 * Each call returns 0 or -errno, and on failure sets @error to "PATH: cause".
 *
 * A new file gets its name only once it is whole and on the disk. So a full disk or a kill leaves
 * the old file as it was, and no part of the new one. Two cases can leave ".NAME.new" beside it,
 * with the same mode, until the next write: a kill between the two system calls that end a
 * replacement, and a kill on a file system without O_TMPFILE. Writers of one path take turns. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/stat.h>

/* Appends a regular file to @out, and fills @info unless that is NULL. Anything else, such as a
 * FIFO or a device, is refused without being waited for. Past @max_len bytes it is -EFBIG. */
MUST_USE int file_read(struct buffer *out, struct stat *info, const char *path, size_t max_len,
		       struct error *error);

/* Appends what is left to read of @fd. Returns 0 or -errno. */
MUST_USE int file_read_rest(struct buffer *out, int fd, size_t max_len);

/* Makes the directory @path with exactly @mode, unless it exists. Those above it get 0755. */
MUST_USE int file_make_directory(const char *path, mode_t mode, struct error *error);

/* Makes or replaces @path, with exactly @mode. A symbolic link there is replaced, not followed. */
MUST_USE int file_replace(const char *path, const void *bytes, size_t len, mode_t mode,
			  struct error *error);
/* Makes @path, or returns -EEXIST and leaves it alone. */
MUST_USE int file_create(const char *path, const void *bytes, size_t len, mode_t mode,
			 struct error *error);
/* Replaces a user's existing file, which may hold secrets. Follows symbolic links, and keeps the
 * owner, the group and their permissions; others get none. */
MUST_USE int file_rewrite(const char *path, const void *bytes, size_t len, struct error *error);

/* Adds all of @bytes to a file that exists, or none. A kill may leave some of them. */
MUST_USE int file_append(const char *path, const void *bytes, size_t len, struct error *error);

/* Whether both paths lead to one file that exists. */
bool file_is_same(const char *a, const char *b);

/* Takes the lock that editors of @path share, waiting at most FILE_LOCK_WAIT_S. It lies on the
 * directory, since the file itself is replaced. Returns a descriptor to close, or -errno. */
#define FILE_LOCK_WAIT_S 30
MUST_USE int file_lock(const char *path, struct error *error);
/* The same without waiting: -EWOULDBLOCK if another has the lock. */
MUST_USE int file_try_lock(const char *path, struct error *error);

/* What follows the last slash. */
const char *file_name_of(const char *path);
