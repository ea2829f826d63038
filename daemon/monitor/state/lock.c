#include "daemon/monitor/state/lock.h"

#include "daemon/monitor/state/state.h"

#include <errno.h>
#include <fcntl.h>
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

/* -EAGAIN if the holder has just left, perhaps taking the file with it. */
static int try_lock(int fd, pid_t *holder)
{
	struct flock lock = {.l_type = F_WRLCK};
	struct stat file;

	if (fcntl(fd, F_SETLK, &lock) == 0)
		return fstat(fd, &file) == 0 && file.st_nlink == 0 ? -EAGAIN : 0;
	if ((errno != EAGAIN && errno != EACCES) || fcntl(fd, F_GETLK, &lock) < 0)
		return -errno;
	*holder = lock.l_pid;
	return lock.l_type == F_UNLCK ? -EAGAIN : -EBUSY;
}

int lock_take(const char *name, pid_t *holder, struct error *error)
{
	const struct lock_path path = lock_path(name);
	int failure = mkdir(STATE_DIRECTORY, 0700) < 0 && errno != EEXIST ? -errno : -EAGAIN;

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
	else
		error_set(error, "cannot lock %s: %s", path.text, strerror(-failure));
	return failure;
}

void lock_release(int fd, const char *name)
{
	unlink(lock_path(name).text);
	close(fd);
}
