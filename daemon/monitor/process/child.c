#include "daemon/monitor/process/child.h"

#include "daemon/monitor/mode/monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXTRA_FD 3
/* Between asking a child to end and making it. */
#define GRACE_S 2

static int give_fd(posix_spawn_file_actions_t *actions, int fd, int as)
{
	return fd == CHILD_FD_NULL
		       ? posix_spawn_file_actions_addopen(actions, as, "/dev/null", O_RDWR, 0)
		       : posix_spawn_file_actions_adddup2(actions, fd, as);
}

static bool plan_fds(posix_spawn_file_actions_t *actions, const struct child_setup *setup)
{
	bool has_extra = setup->extra != CHILD_FD_NULL;

	return give_fd(actions, setup->input, STDIN_FILENO) == 0 &&
	       give_fd(actions, setup->output, STDOUT_FILENO) == 0 &&
	       (!has_extra || give_fd(actions, setup->extra, EXTRA_FD) == 0) &&
	       posix_spawn_file_actions_addclosefrom_np(actions, EXTRA_FD + has_extra) == 0;
}

static pid_t spawn(const struct child_setup *setup, short flags)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	pid_t pid;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes,
				 (short)(flags | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF));
	posix_spawn_file_actions_init(&actions);

	int error = plan_fds(&actions, setup)
			    ? posix_spawnp(&pid, setup->program, &actions, &attributes,
					   (char *const *)setup->argv, setup->environment)
			    : ENOMEM;

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error ? -error : pid;
}

pid_t child_spawn(const struct child_setup *setup)
{
	return spawn(setup, POSIX_SPAWN_SETPGROUP);
}

void child_describe_end(struct error *out, int status)
{
	if (WIFSIGNALED(status))
		error_set(out, "was killed by SIG%s", sigabbrev_np(WTERMSIG(status)));
	else
		error_set(out, "exited with status %d", WEXITSTATUS(status));
}

/* A file in memory, which unlike a pipe takes any length without a reader. Returns it or -errno. */
static int open_input(const char *text)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text))
		return fd;
	close(fd);
	return -ENOMEM;
}

static void on_exit_of_child(struct ev_loop *loop, ev_child *watcher, int events)
{
	(void)events;
	ev_child_stop(loop, watcher);
	*(bool *)watcher->data = true;
}

static int wait_for(struct host *host, pid_t pid, pid_t signalled)
{
	const bool was_stopping = host->stop_wanted;
	bool ended = false;
	ev_child watcher;

	ev_child_init(&watcher, on_exit_of_child, pid, 0);
	watcher.data = &ended;
	ev_child_start(host->loop, &watcher);
	host->stop_wanted = false;
	while (!ended && !host->stop_wanted)
		ev_run(host->loop, EVRUN_ONCE);
	for (int signal = SIGTERM; !ended; signal = SIGKILL) {
		kill(signalled, signal);
		host_wait(host, &ended, GRACE_S);
	}
	host->stop_wanted |= was_stopping;
	return watcher.rstatus;
}

int child_run(struct host *host, const char *const *argv, const char *input, struct error *error)
{
	/* In a group of its own all of a hook can be ended, but it could not ask for a passphrase.
	 */
	const bool on_terminal = tcgetpgrp(STDIN_FILENO) == getpgrp();
	const struct child_setup setup = {
		.program = argv[0],
		.argv = argv,
		.environment = environ,
		.input = input ? open_input(input) : STDIN_FILENO,
		.output = STDOUT_FILENO,
		.extra = CHILD_FD_NULL,
	};
	pid_t pid = setup.input < 0 ? setup.input
				    : spawn(&setup, on_terminal ? 0 : POSIX_SPAWN_SETPGROUP);

	if (input && setup.input >= 0)
		close(setup.input);
	if (pid < 0) {
		error_set(error, "cannot be run: %s: %s", argv[0], strerror(-pid));
		return pid;
	}

	int status = wait_for(host, pid, on_terminal ? pid : -pid);

	child_describe_end(error, status);
	return status == 0 ? 0 : -ECHILD;
}
