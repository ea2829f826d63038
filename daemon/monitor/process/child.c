#include "daemon/monitor/process/child.h"
#include "base/descriptors.h"
#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXTRA_FD 3
/* Between asking a child to end and making it. */
#define GRACE_S 2

struct child_setup {
	const char *program;	 /* Looked for in $PATH. */
	const char *const *argv; /* Anyone can read these, so they hold no secret. */
	char *const *environment;
	int input, output, extra;
};

static bool plan_fds(posix_spawn_file_actions_t *actions, const struct child_setup *setup)
{
	descriptors_close_on_exec(EXTRA_FD);
	return posix_spawn_file_actions_adddup2(actions, setup->input, STDIN_FILENO) == 0 &&
	       posix_spawn_file_actions_adddup2(actions, setup->output, STDOUT_FILENO) == 0 &&
	       (setup->extra == CHILD_FD_NULL ||
		posix_spawn_file_actions_adddup2(actions, setup->extra, EXTRA_FD) == 0);
}

static pid_t spawn(const struct child_setup *setup)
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
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&actions);

	int error = plan_fds(&actions, setup)
			    ? posix_spawnp(&pid, setup->program, &actions, &attributes,
					   (char *const *)setup->argv, setup->environment)
			    : ENOMEM;

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return error ? -error : pid;
}

/* The first stays this very program when an upgrade has replaced the file. */
static const char *own_program(void)
{
	static const char running[] = "/proc/self/exe";

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives it so. */
	return access(running, F_OK) == 0 ? running : (const char *)getauxval(AT_EXECFN);
}

pid_t child_spawn_self(const char *name, int input, int output, int extra)
{
	static const char *const kept[] = {
		"LD_LIBRARY_PATH=", "JOURNAL_STREAM=", "RES_OPTIONS=", "LOCALDOMAIN="};
	char *environment[ARRAY_LEN(kept) + 1] = {NULL};
	size_t count = 0;

	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < ARRAY_LEN(kept) && count < ARRAY_LEN(kept); i++)
			if (strncmp(*variable, kept[i], strlen(kept[i])) == 0)
				environment[count++] = *variable;

	/* A pipe that has ended does for /dev/null, which may not exist. */
	int nothing[2];

	if (pipe2(nothing, O_CLOEXEC) < 0)
		return -errno;
	close(nothing[1]);

	const pid_t pid =
		spawn(&(struct child_setup){own_program(), (const char *[]){name, NULL},
					    environment, input == CHILD_FD_NULL ? *nothing : input,
					    output == CHILD_FD_NULL ? *nothing : output, extra});

	close(*nothing);
	return pid;
}

void child_describe_end(struct error *out, int status)
{
	if (WIFSIGNALED(status))
		error_set(out, "was killed by signal %d (%s)", WTERMSIG(status),
			  strsignal(WTERMSIG(status)));
	else
		error_set(out, "exited with status %d", WEXITSTATUS(status));
}

int child_open_input(const char *text)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text))
		return fd;
	close(fd);
	return -ENOMEM;
}

/* Ctrl-Z would leave the terminal to a child that nothing could wake. */
static void on_change_of_child(struct ev_loop *loop, ev_child *watcher, int events)
{
	const int status = watcher->rstatus;

	(void)events;
	if (WIFSTOPPED(status) && WSTOPSIG(status) == SIGTSTP)
		kill(-watcher->rpid, SIGCONT);
	if (WIFEXITED(status) || WIFSIGNALED(status)) {
		ev_child_stop(loop, watcher);
		*(bool *)watcher->data = true;
	}
}

static int wait_for(struct main_loop *loop, pid_t pid)
{
	const unsigned stop_count = loop->stop_count;
	bool ended = false;
	ev_child watcher;

	ev_child_init(&watcher, on_change_of_child, pid, 1);
	watcher.data = &ended;
	ev_child_start(loop->ev, &watcher);
	while (!ended && loop->stop_count == stop_count)
		ev_run(loop->ev, EVRUN_ONCE);
	for (int signal = SIGTERM; !ended; signal = SIGKILL) {
		kill(-pid, signal);
		main_loop_wait(loop, &ended, GRACE_S);
	}
	return watcher.rstatus;
}

static void give_terminal(pid_t group)
{
	sigset_t stop, before;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &stop, &before);
	tcsetpgrp(STDIN_FILENO, group);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static pid_t start(const char *const *argv, const char *input, struct error *error)
{
	const struct child_setup setup = {
		.program = argv[0],
		.argv = argv,
		.environment = environ,
		.input = input ? child_open_input(input) : STDIN_FILENO,
		.output = STDOUT_FILENO,
		.extra = CHILD_FD_NULL,
	};
	const pid_t pid = setup.input < 0 ? setup.input : spawn(&setup);

	if (input && setup.input >= 0)
		close(setup.input);
	if (pid < 0)
		error_set(error, "cannot be run: %s: %s", argv[0], strerror(-pid));
	return pid;
}

static int conclude(int status, struct error *error)
{
	child_describe_end(error, status);
	return status == 0 ? 0 : -ECHILD;
}

int child_run(struct main_loop *loop, const char *const *argv, const char *input,
	      struct error *error)
{
	const pid_t pid = start(argv, input, error);

	return pid < 0 ? pid : conclude(wait_for(loop, pid), error);
}

/* It gets the terminal, to ask for a passphrase. Ctrl-C then reaches it alone, and is passed on. */
int child_run_hook(struct main_loop *loop, const char *const *argv, struct witness *witness,
		   struct error *error)
{
	const bool on_terminal = tcgetpgrp(STDIN_FILENO) == getpgrp();
	const pid_t pid = start(argv, NULL, error);
	siginfo_t stopped;

	if (pid < 0)
		return pid;
	UNINTERRUPTED(waitid(P_PID, (id_t)pid, &stopped, WSTOPPED | WEXITED | WNOWAIT));
	if (on_terminal)
		give_terminal(pid);
	if (witness_start(witness, loop->ev, pid) < 0)
		log_warning("cannot see which routes the hook adds");
	kill(pid, SIGCONT);

	const int status = wait_for(loop, pid);

	witness_stop(witness, loop->ev);
	if (on_terminal)
		give_terminal(getpgrp());
	if (on_terminal && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT) {
		raise(SIGINT);
		ev_run(loop->ev, EVRUN_NOWAIT);
	}
	return conclude(status, error);
}
