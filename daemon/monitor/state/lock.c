#include "daemon/monitor/state/lock.h"

#include "base/file.h"
#include "config/request/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct lock_path {
	char text[sizeof(STATE_DIRECTORY "/.lock") + IFNAMSIZ];
};

static struct lock_path lock_path(const char *name)
{
	struct lock_path path;

	snprintf(path.text, sizeof(path.text), STATE_DIRECTORY "/%s.lock", name);
	return path;
}

uint32_t lock_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/net", &namespace) == 0 ? (uint32_t) namespace.st_ino : 0;
}

/* The length of the locked range tells others the holder's namespace. Returns -EAGAIN if the holder
 * has just left, perhaps taking the file with it. */
static int try_lock(int fd, pid_t *holder)
{
	const off_t ours = lock_namespace() & INT32_MAX;
	struct flock lock = {.l_type = F_WRLCK, .l_len = ours};
	struct stat file;

	if (fcntl(fd, F_SETLK, &lock) == 0)
		return fstat(fd, &file) == 0 && file.st_nlink == 0 ? -EAGAIN : 0;
	if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_GETLK, &lock) < 0)
		return -errno;
	*holder = lock.l_pid;
	if (lock.l_type == F_UNLCK)
		return -EAGAIN;
	return lock.l_len && ours && lock.l_len != ours ? -EXDEV : -EBUSY;
}

int lock_take(const char *name, pid_t *holder, struct error *error)
{
	const struct lock_path path = lock_path(name);
	int failure = file_make_directory(STATE_DIRECTORY, 0700, error);

	if (failure)
		return failure;
	failure = -EAGAIN;
	while (failure == -EAGAIN) {
		int fd = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

		failure = fd < 0 ? -errno : try_lock(fd, holder);
		if (!failure)
			return fd;
		if (fd >= 0)
			close(fd);
	}
	if (failure == -EBUSY)
		error_set(error, "already running, as process %d", *holder);
	else if (failure == -EXDEV)
		error_set(error, "a tunnel of this name runs in another network namespace");
	else
		error_set(error, "cannot lock %s: %s", path.text, strerror(-failure));
	return failure;
}

void lock_release(int fd, const char *name)
{
	unlink(lock_path(name).text);
	close(fd);
}
