#include "daemon/monitor/supervisor/control_socket.h"

#include "base/file.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define NEW_SUFFIX ".new"

/* Returns 0 if there is nothing at @address now, or -errno. */
static int clear_place(const struct sockaddr_un *address)
{
	struct stat file;

	if (lstat(address->sun_path, &file) < 0)
		return errno == ENOENT ? 0 : -errno;
	if (!S_ISSOCK(file.st_mode))
		return -EEXIST;

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;

	int error = connect(fd, (const void *)address, sizeof(*address)) < 0 ? -errno : -EADDRINUSE;

	close(fd);
	if (error == -ECONNREFUSED)
		return unlink(address->sun_path) < 0 ? -errno : 0;
	return error == -EAGAIN ? -EADDRINUSE : error;
}

/* `wg` removes a socket that refuses it, so ours gets its name only once it listens. */
static int listen_at(struct control_socket *control)
{
	const char *path = control->address.sun_path;
	struct sockaddr_un new = control->address;

	memcpy(new.sun_path + strlen(path), NEW_SUFFIX, sizeof(NEW_SUFFIX));

	int error = clear_place(&new);

	if (error)
		return error;
	control->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	mode_t mask = umask(0177);

	if (control->fd < 0 || bind(control->fd, (const void *)&new, sizeof(new)) < 0 ||
	    (control->group && (chown(new.sun_path, (uid_t)-1, control->group) < 0 ||
				chmod(new.sun_path, 0660) < 0)) ||
	    listen(control->fd, SOMAXCONN) < 0 || lstat(new.sun_path, &control->file) < 0 ||
	    link(new.sun_path, path) < 0)
		error = -errno;
	umask(mask);
	unlink(new.sun_path);
	return error;
}

static int open_for(struct control_socket *control, const char *path, gid_t group,
		    struct error *error)
{
	int failure = -ENAMETOOLONG;

	*control = (struct control_socket){.fd = -1, .address.sun_family = AF_UNIX, .group = group};
	if (strlen(path) + sizeof(NEW_SUFFIX) <= sizeof(control->address.sun_path)) {
		memcpy(control->address.sun_path, path, strlen(path));
		failure = clear_place(&control->address);
	}
	if (!failure)
		failure = listen_at(control);
	if (failure) {
		error_set(error, "cannot listen on %s: %s", path,
			  failure == -EADDRINUSE ? "in use by another program"
						 : strerror(-failure));
		control_socket_close(control);
	}
	return failure;
}

int control_socket_open_at(struct control_socket *control, const char *path, struct error *error)
{
	return open_for(control, path, 0, error);
}

/* Other users look for their interfaces' sockets in that directory. */
static int open_in(struct control_socket *control, const char *directory, const char *name,
		   gid_t group, struct error *error)
{
	int failure = file_make_directory(directory, 0755, error);

	if (!failure)
		failure = open_for(control, socket_in(directory, name).sun_path, group, error);
	control->directory = directory;
	return failure;
}

int control_socket_open(struct control_socket *control, const char *name, struct error *error)
{
	return open_in(control, CONTROL_DIRECTORY, name, 0, error);
}

void control_socket_open_status(struct control_socket *control, const char *name)
{
	const struct group *group = getgrnam(STATUS_GROUP);
	struct error error;

	if (group && open_in(control, STATUS_DIRECTORY, name, group->gr_gid, &error) < 0)
		log_info("the group " STATUS_GROUP " will not see this tunnel: %s", error.text);
}

int control_socket_inherit(struct control_socket *control, int fd, const char *name,
			   struct error *error)
{
	*control = (struct control_socket){.fd = fd, .address = control_address(name)};
	if (fcntl(fd, F_SETFL, O_NONBLOCK) == 0 && fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 &&
	    lstat(control->address.sun_path, &control->file) == 0)
		return 0;
	error_set(error, "cannot use WG_UAPI_FD for %s: %m", control->address.sun_path);
	return -errno;
}

static bool has_file(const struct control_socket *control)
{
	struct stat now;

	return lstat(control->address.sun_path, &now) == 0 && now.st_dev == control->file.st_dev &&
	       now.st_ino == control->file.st_ino;
}

static void on_file_changed(struct ev_loop *ev, ev_stat *watcher, int events)
{
	(void)ev, (void)watcher, (void)events;
}

void control_socket_watch(struct control_socket *control, struct ev_loop *ev)
{
	ev_stat_init(&control->waker, on_file_changed, control->address.sun_path, 1);
	if (control->fd >= 0)
		ev_stat_start(ev, &control->waker);
}

bool control_socket_is_lost(const struct control_socket *control)
{
	return control->fd >= 0 && !has_file(control);
}

bool control_socket_remake(struct control_socket *control)
{
	struct control_socket fresh;
	struct error error;

	if ((control->directory && file_make_directory(control->directory, 0755, &error) < 0) ||
	    open_for(&fresh, control->address.sun_path, control->group, &error) < 0) {
		if (!control->has_warned)
			log_error("the control socket has been removed, and will be made again: %s",
				  error.text);
		control->has_warned = true;
		return false;
	}
	log_warning("the control socket was removed, and has been made again");
	close(control->fd);
	control->fd = fresh.fd;
	control->file = fresh.file;
	control->has_warned = false;
	return true;
}

void control_socket_leave(struct control_socket *control)
{
	if (control->fd >= 0)
		close(control->fd);
	control->fd = -1;
}

void control_socket_close(struct control_socket *control)
{
	if (control->fd >= 0 && has_file(control))
		unlink(control->address.sun_path);
	control_socket_leave(control);
}

void control_socket_remove_stale(const char *directory, const char *name)
{
	const struct sockaddr_un address = socket_in(directory, name);

	clear_place(&address);
}
