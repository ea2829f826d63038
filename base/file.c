#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LOCK_TRIES_PER_S 100

/* A file to be written. */
struct draft {
	const void *bytes;
	size_t len;
	mode_t mode;
	const struct stat *owner; /* Or NULL for ourselves. */
	bool replace;
};

static int report(struct error *error, const char *path, int code)
{
	if (code < 0)
		error_set(error, "%s: %s", path, strerror(-code));
	return code;
}

/* @size is only a hint: the file may be growing, and those in /proc claim to be empty. */
static int read_all(struct buffer *out, int fd, size_t size, size_t max_len)
{
	for (size_t total = 0; total <= max_len;) {
		size_t step = total < size ? size - total : 128;
		char *end = buffer_reserve(out, step);

		if (!end)
			return -ENOMEM;

		ssize_t got = UNINTERRUPTED(read(fd, end, step));

		if (got <= 0)
			return got < 0 ? -errno : 0;
		buffer_commit(out, (size_t)got);
		total += (size_t)got;
	}
	return -EFBIG;
}

int file_read_rest(struct buffer *out, int fd, size_t max_len)
{
	struct stat st;

	return fstat(fd, &st) < 0
		       ? -errno
		       : read_all(out, fd, (size_t)MIN((uintmax_t)st.st_size, max_len), max_len);
}

int file_make_directory(const char *path, mode_t mode, struct error *error)
{
	char part[PATH_MAX];

	for (size_t len = 1; path[len - 1]; len++) {
		const mode_t wanted = path[len] ? 0755 : mode;

		if (path[len] && path[len] != '/')
			continue;
		snprintf(part, sizeof(part), "%.*s", (int)len, path);
		if (mkdir(part, wanted) == 0 ? chmod(part, wanted) < 0 : errno != EEXIST)
			return report(error, part, -errno);
	}
	return 0;
}

int file_read(struct buffer *out, struct stat *info, const char *path, size_t max_len,
	      struct error *error)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat st;
	int result;

	if (fd < 0)
		return report(error, path, -errno);
	if (fstat(fd, &st) < 0)
		result = -errno;
	else if (!S_ISREG(st.st_mode))
		result = S_ISDIR(st.st_mode) ? -EISDIR : -EINVAL;
	else if ((uintmax_t)st.st_size > max_len)
		result = -EFBIG;
	else
		result = read_all(out, fd, (size_t)st.st_size, max_len);
	close(fd);

	if (result == -EFBIG)
		error_set(error, "%s: too large: the limit is %zu bytes", path, max_len);
	else if (result == -EINVAL)
		error_set(error, "%s: not a regular file", path);
	else if (result)
		report(error, path, result);
	else if (info)
		*info = st;
	return result;
}

static const char *name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static int open_directory_of(const char *path)
{
	char directory[PATH_MAX];
	size_t len = (size_t)(name_of(path) - path);

	if (len + sizeof(".") > sizeof(directory))
		return -ENAMETOOLONG;
	memcpy(directory, path, len);
	memcpy(directory + len, ".", sizeof("."));

	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int write_all(int fd, const char *bytes, size_t len)
{
	for (size_t done = 0; done < len;) {
		ssize_t put = UNINTERRUPTED(write(fd, bytes + done, len - done));

		if (put < 0)
			return -errno;
		done += (size_t)put;
	}
	return 0;
}

static int fill(int fd, const struct draft *draft)
{
	const int result = write_all(fd, draft->bytes, draft->len);
	mode_t mode = draft->mode;

	if (result)
		return result;
	/* If the file cannot be given away, its group's rights must not pass to ours. */
	if (draft->owner && fchown(fd, draft->owner->st_uid, draft->owner->st_gid) < 0)
		mode &= S_IRWXU;
	return fchmod(fd, mode) < 0 || fsync(fd) < 0 ? -errno : 0;
}

/* Returns -EOPNOTSUPP where a file without a name cannot be made, or cannot be given one. */
static int write_then_name(int directory, const char *name, const struct draft *draft)
{
	int fd = openat(directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	char self[32];

	if (fd < 0)
		return -errno;
	snprintf(self, sizeof(self), "/proc/self/fd/%d", fd);

	int result = fill(fd, draft);

	if (!result && linkat(AT_FDCWD, self, directory, name, AT_SYMLINK_FOLLOW) < 0)
		result = errno == ENOENT || errno == EPERM ? -EOPNOTSUPP : -errno;
	close(fd);
	return result;
}

static int name_then_write(int directory, const char *name, const struct draft *draft)
{
	int fd = openat(directory, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;

	int result = fill(fd, draft);

	close(fd);
	return result;
}

static int publish(int directory, const char *name, const struct draft *draft)
{
	char spare[NAME_MAX + 1];

	snprintf(spare, sizeof(spare), ".%.250s.new", name);
	unlinkat(directory, spare, 0);

	int result = write_then_name(directory, draft->replace ? spare : name, draft);

	if (result == -EOPNOTSUPP)
		result = name_then_write(directory, spare, draft);
	else if (!draft->replace)
		return result;

	if (!result && (draft->replace ? renameat(directory, spare, directory, name)
				       : linkat(directory, spare, directory, name, 0)) < 0)
		result = -errno;
	unlinkat(directory, spare, 0);
	return result;
}

static int write_file(const char *path, const struct draft *draft)
{
	int directory = open_directory_of(path);

	if (directory < 0)
		return directory;

	int result = publish(directory, name_of(path), draft);

	/* The new file is in place whatever this says, so a failure must not be reported as one. */
	if (!result)
		fsync(directory);
	close(directory);
	return result;
}

int file_replace(const char *path, const void *bytes, size_t len, mode_t mode, struct error *error)
{
	const struct draft draft = {.bytes = bytes, .len = len, .mode = mode, .replace = true};
	struct stat st;

	/* As root, a key sent to /dev/null would otherwise take the device's place. */
	if (lstat(path, &st) == 0 && !S_ISREG(st.st_mode) && !S_ISLNK(st.st_mode)) {
		error_set(error, "%s: not a regular file", path);
		return -EINVAL;
	}
	return report(error, path, write_file(path, &draft));
}

int file_create(const char *path, const void *bytes, size_t len, mode_t mode, struct error *error)
{
	const struct draft draft = {.bytes = bytes, .len = len, .mode = mode};

	return report(error, path, write_file(path, &draft));
}

int file_rewrite(const char *path, const void *bytes, size_t len, struct error *error)
{
	char target[PATH_MAX];
	struct stat st;

	if (!realpath(path, target) || stat(target, &st) < 0)
		return report(error, path, -errno);

	/* A group that could read only what everyone could was not chosen to see secrets. */
	const mode_t kept = st.st_mode & S_IROTH ? S_IRWXU : S_IRWXU | S_IRWXG;
	const struct draft draft = {.bytes = bytes,
				    .len = len,
				    .mode = st.st_mode & kept,
				    .owner = &st,
				    .replace = true};

	return report(error, path, write_file(target, &draft));
}

bool file_is_same(const char *a, const char *b)
{
	struct stat x, y;

	return stat(a, &x) == 0 && stat(b, &y) == 0 && x.st_dev == y.st_dev && x.st_ino == y.st_ino;
}

static int lock_directory(const char *path, int wait_s, struct error *error)
{
	char target[PATH_MAX];
	int fd = open_directory_of(realpath(path, target) ? target : path);

	if (fd < 0)
		return report(error, path, fd);
	for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) < 0; tries++) {
		const int cause = errno;

		if (cause != EWOULDBLOCK || tries == wait_s * LOCK_TRIES_PER_S) {
			error_set(error, "%s: cannot lock its directory: %m", path);
			close(fd);
			return -cause;
		}
		usleep(1000000 / LOCK_TRIES_PER_S);
	}
	return fd;
}

int file_lock(const char *path, struct error *error)
{
	return lock_directory(path, FILE_LOCK_WAIT_S, error);
}

int file_try_lock(const char *path, struct error *error)
{
	return lock_directory(path, 0, error);
}

int file_append(const char *path, const void *bytes, size_t len, struct error *error)
{
	const int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
	const off_t end = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
	int result = end < 0 ? -errno : write_all(fd, bytes, len);

	if (result && end >= 0 && ftruncate(fd, end) < 0)
		result = -errno;
	if (fd >= 0)
		close(fd);
	return report(error, path, result);
}

const char *file_name_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}
