/* `wgd [-f] NAME`: an empty interface as wireguard-go makes one, for wg-quick and other managers.
 * It is not persistent. Deleting it, or its control socket, is the request to stop. */
#include "base/number.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/network/interface.h"
#include "daemon/monitor/process/retry.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

/* The descriptor that @variable names, or -1 without one, or -2 if it is no number. */
static int inherited_fd(const char *variable, struct error *error)
{
	const char *text = getenv(variable);
	uint64_t fd;

	if (!text || !*text)
		return -1;
	error_set(error, "%s is not the number of a descriptor", variable);
	return number_parse(&fd, text, INT_MAX) ? (int)fd : -2;
}

static bool open_device(struct host *host, struct error *error)
{
	int fd = inherited_fd("WG_TUN_FD", error);
	int failure, tries = 0;

	if (fd == -1) {
		do
			failure = interface_open(host, true, error);
		while (busy_try_again(failure, &tries));
		return !failure;
	}
	if (fd < 0)
		return false;
	failure = tun_inherit(&host->tun, fd, host->offloads);
	if (failure)
		error_set(error, "WG_TUN_FD is not a TUN device: %s", strerror(-failure));
	return !failure;
}

static bool open_control(struct host *host, struct error *error)
{
	int fd = inherited_fd("WG_UAPI_FD", error);
	int failure, tries = 0;

	if (fd == -1) {
		do
			failure = control_socket_open(&host->control, host->name, error);
		while (busy_try_again(failure, &tries));
		return !failure;
	}
	return fd >= 0 && control_socket_inherit(&host->control, fd, host->name, error) == 0;
}

static bool acquire(struct host *host, struct error *error)
{
	static char name[IFNAMSIZ];

	if (!interface_open_netlink(host, error) || !open_device(host, error))
		return false;
	host->name = memcpy(name, host->tun.name, sizeof(name));
	log_init("wgd", host->name);
	/* Whoever hands us a device may keep the privilege to change it. */
	if (!interface_prepare(host, error))
		log_warning("%s", error->text);
	return open_control(host, error) &&
	       sockets_bind(&host->sockets, PORT_MAIN, 0, host->offloads, error) == 0;
}

static void on_directory_changed(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct host *host = ev_userdata(loop);
	char notices[4096];

	(void)events;
	if (read(watcher->fd, notices, sizeof(notices)) > 0 &&
	    !control_socket_exists(&host->control)) {
		log_info("the control socket has been removed");
		host->stop_wanted = true;
	}
}

/* inotify's instances are few for each user, and we can do without. */
static void watch_socket_file(struct host *host)
{
	static ev_io watcher;
	int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

	if (fd < 0 || inotify_add_watch(fd, CONTROL_DIRECTORY, IN_DELETE | IN_MOVE) < 0) {
		log_warning("removing the control socket will not stop the daemon: %m");
		return;
	}
	ev_io_init(&watcher, on_directory_changed, fd, EV_READ);
	ev_io_start(host->loop, &watcher);
}

/* Only the child returns. The parent exits when the child writes to the descriptor that is
 * returned, or fails when it is closed. */
static int fork_into_background(void)
{
	int ends[2];
	pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
	char ready;

	if (pid < 0)
		return -1;
	close(ends[pid > 0 ? 1 : 0]);
	if (pid == 0)
		return ends[1];
	if (TEMP_FAILURE_RETRY(read(ends[0], &ready, 1)) == 1)
		_exit(EXIT_OK);
	log_error("cannot start: `wgd -f` shows why");
	_exit(EXIT_FAILED);
}

/* wireguard-go logs to standard output, and in the background only if LOG_LEVEL asks for it. */
static void redirect_streams(bool foreground)
{
	const bool logs = getenv("LOG_LEVEL") && log_level() != LOG_LEVEL_SILENT;
	int null = foreground ? -1 : open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null >= 0) {
		dup2(null, STDIN_FILENO);
		if (!logs)
			dup2(null, STDOUT_FILENO);
		close(null);
	}
	if (logs || !foreground)
		dup2(STDOUT_FILENO, STDERR_FILENO);
}

static int refuse_reload(struct host *host, struct error *error)
{
	(void)host;
	error_set(error, "this interface was started without a file");
	return -ENOTSUP;
}

static bool start(struct host *host, bool foreground, struct error *error)
{
	if (!acquire(host, error))
		return false;

	int parent = foreground ? -1 : fork_into_background();

	if (!foreground && parent < 0) {
		error_set(error, "cannot go into the background: %m");
		return false;
	}
	redirect_streams(foreground);
	if (!host_start_loop(host, error) || !supervisor_start(host, error) ||
	    !link_watch_start(host, error))
		return false;
	watch_socket_file(host);
	if (parent >= 0 && (write(parent, "", 1) < 0 || close(parent) < 0))
		log_debug("the parent process has gone");
	return true;
}

enum exit_status bare_run(struct host *host, bool foreground)
{
	struct error error;

	if (!start(host, foreground, &error)) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	log_info("started");
	host_serve(host, refuse_reload);
	return EXIT_OK;
}
