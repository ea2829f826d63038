#include "daemon/sandbox/sandbox.h"

#include "base/dumps.h"
#include "base/log.h"
#include "crypto/secret.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534
/* systemd, useradd and SSSD leave the ids from here on unused, and a process id has at most 22
 * bits. */
#define OWN_ID_BASE 0x78000000U

/* Names rather than numbers, since each processor has only some of them. */
static const char *const allowed_calls[] = {
	/* Descriptors that the monitor gave us, and clients of the control socket. */
	"read",
	"write",
	"writev",
	"recv",
	"recvfrom",
	"recvmsg",
	"shutdown",
	"recvmmsg",
	"recvmmsg_time64",
	"accept4",
	"close",
	"lseek",
	"_llseek",
	/* Waiting, and the time. */
	"poll",
	"epoll_ctl",
	"epoll_wait",
	"epoll_pwait",
	"ppoll",
	"ppoll_time64",
	"futex",
	"futex_time64",
	"restart_syscall",
	"clock_gettime",
	"clock_gettime64",
	"gettimeofday",
	"timerfd_settime",
	"timerfd_settime64",
	/* Memory. Before glibc 2.37, qsort() asks how much the machine has. */
	"brk",
	"munmap",
	"mremap",
	"madvise",
	"mlock2",
	"munlock",
	"sysinfo",
	/* Keys. */
	"getrandom",
	/* The end of a thread, of the process, and of a failed assertion. */
	"exit",
	"exit_group",
	"rt_sigprocmask",
	"rt_sigreturn",
	"getpid",
	"gettid",
};

/* Allowed unless they ask for executable memory. */
static const char *const mapping_calls[] = {"mmap", "mmap2", "mprotect"};

/* What c-ares and the C library's sources of names need besides: to read files, to load modules, to
 * start threads and to talk to servers. */
static const char *const lookup_calls[] = {
	"fstat",
	"fstat64",
	"newfstatat",
	"fstatat64",
	"stat",
	"stat64",
	"statx",
	"access",
	"faccessat",
	"faccessat2",
	"readlink",
	"readlinkat",
	"getdents64",
	"pread64",
	"readv",
	"membarrier",
	"fcntl",
	"fcntl64",
	"dup2",
	"dup3",
	"mmap",
	"mmap2",
	"mprotect",
	"clone",
	"clone3",
	"rseq",
	"set_robust_list",
	"rt_sigaction",
	"socket",
	"bind",
	"connect",
	"getsockname",
	"getpeername",
	"getsockopt",
	"setsockopt",
	"select",
	"_newselect",
	"pselect6",
	"pselect6_time64",
	"nanosleep",
	"clock_nanosleep",
	"clock_nanosleep_time64",
	"uname",
	"getuid",
	"geteuid",
	"getgid",
	"getegid",
	"sched_getaffinity",
};

bool sandbox_has_capability(int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[capability / 32].effective & 1U << capability % 32;
}

/* Without /proc, a directory that has been removed does as well. */
static int enter_nowhere(void *unused)
{
	char removed[] = "/run/wgd-XXXXXX";

	(void)unused;
	if (chdir("/proc/self/fdinfo") < 0 &&
	    (!mkdtemp(removed) || chdir(removed) < 0 || rmdir(removed) < 0))
		_exit(EXIT_FAILURE);
	_exit(chroot(".") < 0);
}

/* A child that shares our root moves it into its own directory of /proc, and exits. That leaves a
 * root which is empty for good, and nothing to create or to clean up. */
static bool leave_filesystem(void)
{
	static _Alignas(16) char stack[32 * 1024];
	int status;

	/* A user namespace of our own lends the privilege, over nothing but ourselves. */
	if (!sandbox_has_capability(CAP_SYS_CHROOT) && unshare(CLONE_NEWUSER) < 0)
		return false;

	pid_t child = clone(enter_nowhere, stack + sizeof(stack), CLONE_FS | SIGCHLD, NULL);

	return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool become(uid_t id)
{
	return setgroups(0, NULL) == 0 && setresgid(id, id, id) == 0 && setresuid(id, id, id) == 0;
}

static bool drop_capabilities(void)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capset, &header, none) == 0;
}

/* Takes CAP_SETPCAP. Without it no_new_privs does the same work. */
static void drop_bounding_set(void)
{
	for (unsigned long capability = 0; prctl(PR_CAPBSET_DROP, capability) == 0; capability++)
		;
}

static bool finish_dropping(struct sandbox *sandbox, struct error *error)
{
	/* A change of user resets both this signal and the ban on dumps. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sandbox->no_core_dumps = dumps_forbid();
	sandbox->capabilities = drop_capabilities();
	sandbox->no_new_privs = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
	if (sandbox->no_core_dumps && sandbox->capabilities && sandbox->no_new_privs)
		return true;
	error_set(error, "cannot give up privileges: %m");
	return false;
}

/* We must still be able to end a child that runs as another user. */
uid_t sandbox_own_id(void)
{
	return sandbox_has_capability(CAP_SETUID) && sandbox_has_capability(CAP_SETGID) &&
			       sandbox_has_capability(CAP_KILL)
		       ? OWN_ID_BASE + (uid_t)getpid()
		       : 0;
}

bool sandbox_drop_privileges(struct sandbox *sandbox, uid_t id, struct error *error)
{
	/* In a new user namespace there is no other user to become, so that has to come first. */
	bool may_chroot = sandbox_has_capability(CAP_SYS_CHROOT);

	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) /* Each stream takes one. */
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	log_never_wait();
	sandbox_lock_memory(sandbox);
	if (may_chroot)
		sandbox->filesystem = leave_filesystem();
	drop_bounding_set();
	sandbox->user = id && (become(id) || become(NOBODY)); /* A container may have few ids. */
	if (!may_chroot) {
		sandbox->filesystem = leave_filesystem();
		drop_bounding_set();
	}
	return finish_dropping(sandbox, error);
}

static int allow_all(scmp_filter_ctx filter, const char *const *calls, size_t count)
{
	int error = 0;

	for (size_t i = 0; i < count && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
					 seccomp_syscall_resolve_name(calls[i]), 0);
	return error;
}

static int add_engine_rules(scmp_filter_ctx filter)
{
	const struct scmp_arg_cmp not_executable = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);
	int error = 0;

	for (size_t i = 0; i < ARRAY_LEN(mapping_calls) && !error; i++)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW,
					 seccomp_syscall_resolve_name(mapping_calls[i]), 1,
					 not_executable);
	/* How much waits below a socket, and when it leaves. */
	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1,
					 SCMP_A1(SCMP_CMP_EQ, SIOCOUTQ, 0));
	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(setsockopt), 2,
					 SCMP_A1(SCMP_CMP_EQ, SOL_SOCKET, 0),
					 SCMP_A2(SCMP_CMP_EQ, SO_TIMESTAMPING, 0));
	return error;
}

static int add_doorman_rules(scmp_filter_ctx filter)
{
	int error = add_engine_rules(filter);

	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(setsockopt), 2,
					 SCMP_A1(SCMP_CMP_EQ, SOL_SOCKET, 0),
					 SCMP_A2(SCMP_CMP_EQ, SO_RCVLOWAT, 0));
	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
					 SCMP_A1(SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0));
	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl64), 1,
					 SCMP_A1(SCMP_CMP_EQ, F_DUPFD_CLOEXEC, 0));
	return error;
}

static int add_lookup_rules(scmp_filter_ctx filter)
{
	int error = allow_all(filter, lookup_calls, ARRAY_LEN(lookup_calls));

	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1,
					 SCMP_A1(SCMP_CMP_EQ, FIONREAD, 0));
	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(ioctl), 1,
					 SCMP_A1(SCMP_CMP_EQ, SIOCGIFINDEX, 0));
	return error;
}

static int add_reading_lookup_rules(scmp_filter_ctx filter)
{
	const scmp_datum_t writing = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
	int error = add_lookup_rules(filter);

	if (!error)
		error = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(open), 1,
					 SCMP_A1(SCMP_CMP_MASKED_EQ, writing, 0));
	return error ? error
		     : seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(openat), 1,
					SCMP_A2(SCMP_CMP_MASKED_EQ, writing, 0));
}

/* With MSG_FASTOPEN, a send would connect a TCP socket that has our mark to any address. */
static int allow_sending(scmp_filter_ctx filter)
{
	static const struct {
		const char *name;
		unsigned flags_at;
	} calls[] = {{"send", 3}, {"sendto", 3}, {"sendmsg", 2}, {"sendmmsg", 3}};
	int error = 0;

	for (size_t i = 0; i < ARRAY_LEN(calls) && !error; i++)
		error = seccomp_rule_add(
			filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(calls[i].name), 1,
			SCMP_CMP(calls[i].flags_at, SCMP_CMP_MASKED_EQ, MSG_FASTOPEN, 0));
	return error;
}

/* A refused call fails instead of killing, so that a newer C library's probe for a newer call does
 * not take the tunnel down. */
static bool load_filter(int (*add_rules)(scmp_filter_ctx), struct error *error)
{
	const struct scmp_arg_cmp ourselves = SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid(), 0);
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int failure = filter ? seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) : -ENOMEM;

	if (!failure)
		failure = allow_all(filter, allowed_calls, ARRAY_LEN(allowed_calls));
	if (!failure)
		failure = allow_sending(filter);
	if (!failure) /* For abort(). */
		failure = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(tgkill), 1, ourselves);
	if (!failure)
		failure = add_rules(filter);
	if (!failure)
		failure = seccomp_load(filter);
	seccomp_release(filter);
	errno = -failure;
	if (failure)
		error_set(error, "cannot load the system call filter: %m");
	return !failure;
}

bool sandbox_filter(struct sandbox *sandbox, struct error *error)
{
	sandbox->seccomp = load_filter(add_engine_rules, error);
	return sandbox->seccomp;
}

bool sandbox_confine_doorman(struct error *error)
{
	const bool may_change_user = sandbox_has_capability(CAP_KILL);

	return sandbox_drop_privileges(&(struct sandbox){0}, may_change_user ? NOBODY : 0, error) &&
	       load_filter(add_doorman_rules, error);
}

/* For a look-up that keeps the user whose keys these are. Returns false on a kernel without
 * Landlock. */
static bool read_only_the_resolvers_files(void)
{
	static const char *const paths[] = {"/usr",
					    "/lib",
					    "/lib64",
					    "/etc/ld.so.cache",
					    "/etc/hosts",
					    "/etc/host.conf",
					    "/etc/gai.conf",
					    "/etc/nsswitch.conf",
					    "/etc/resolv.conf"};
	const struct landlock_ruleset_attr handled = {.handled_access_fs =
							      LANDLOCK_ACCESS_FS_READ_FILE};
	const int rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (rules < 0)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
		const struct landlock_path_beneath_attr allowed = {
			LANDLOCK_ACCESS_FS_READ_FILE, open(paths[i], O_PATH | O_CLOEXEC)};

		if (allowed.parent_fd < 0)
			continue;
		syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &allowed, 0);
		close(allowed.parent_fd);
	}

	const bool is_done = syscall(SYS_landlock_restrict_self, rules, 0) == 0;

	close(rules);
	return is_done;
}

/* Not the engine's id, or it could end the engine. */
bool sandbox_confine_lookup(struct error *error)
{
	struct sandbox sandbox = {0};

	log_never_wait();
	drop_bounding_set();
	if (sandbox_has_capability(CAP_KILL))
		become(NOBODY);
	if (!finish_dropping(&sandbox, error))
		return false;

	const bool may_read = getuid() == NOBODY || read_only_the_resolvers_files();

	return load_filter(may_read ? add_reading_lookup_rules : add_lookup_rules, error);
}
