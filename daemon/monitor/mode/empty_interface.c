/* `wgd [-f] NAME`: an empty interface as wireguard-go makes one, for wg-quick and other managers.
 * It is not persistent. Deleting it, or its control socket, is the request to stop. */
#include "base/number.h"
#include "daemon/monitor/mode/serve.h"
#include "daemon/monitor/mode/to_engine.h"
#include "daemon/monitor/process/retry.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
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

static bool open_device(struct monitor *m, struct error *error)
{
	int fd = inherited_fd("WG_TUN_FD", error);
	int failure, tries = 0;

	if (fd == -1) {
		do
			failure = interface_open(&m->interface, true, error);
		while (retry_if_busy(failure, &tries));
		return !failure;
	}
	if (fd < 0)
		return false;
	failure = tun_inherit(&m->interface.tun, fd, m->interface.offloads);
	if (failure)
		error_set(error, "WG_TUN_FD is not a TUN device: %s", strerror(-failure));
	return !failure;
}

static bool open_control(struct monitor *m, struct error *error)
{
	int fd = inherited_fd("WG_UAPI_FD", error);
	int failure, tries = 0;

	if (fd == -1) {
		do
			failure = control_socket_open(&m->control, m->name, error);
		while (retry_if_busy(failure, &tries));
		return !failure;
	}
	return fd >= 0 && control_socket_inherit(&m->control, fd, m->name, error) == 0;
}

static bool acquire(struct monitor *m, struct error *error)
{
	static char name[IFNAMSIZ];

	if (!interface_open_netlink(&m->interface, error) || !open_device(m, error))
		return false;
	m->name = memcpy(name, m->interface.tun.name, sizeof(name));
	log_init("wgd", m->name);
	/* Whoever hands us a device may keep the privilege to change it. */
	if (!interface_prepare(&m->interface, error))
		log_warning("%s", error->text);
	return open_control(m, error) && sockets_bind(&m->sockets, PORT_MAIN, 0, error) == 0;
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
	if (UNINTERRUPTED(read(ends[0], &ready, 1)) == 1)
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

static bool start(struct monitor *m, bool foreground, struct error *error)
{
	if (!acquire(m, error))
		return false;

	int parent = foreground ? -1 : fork_into_background();

	if (!foreground && parent < 0) {
		error_set(error, "cannot go into the background: %m");
		return false;
	}
	redirect_streams(foreground);
	if (!serve_prepare(m, error) || !engine_start(m, error) ||
	    !link_watch_start(&m->link_watch, error))
		return false;
	if (parent >= 0 && (write(parent, "", 1) < 0 || close(parent) < 0))
		log_debug("the parent process has gone");
	return true;
}

enum exit_status empty_interface_run(struct monitor *m, bool foreground)
{
	struct error error;

	if (!start(m, foreground, &error))
		return monitor_fail(&error);
	log_info("started");
	serve(m, NULL);
	return EXIT_OK;
}
