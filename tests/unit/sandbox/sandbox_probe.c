/* sandbox_probe none|privileges|all
 *
 * Enters that much of the engine's sandbox, tries what a hijacked engine would, and prints how each
 * try ended. This process plays the monitor, and each try has a child of its own. It adds a route,
 * so it runs only where tests/system/safety/test_sandbox.py has made a link named probe0. */
#include "base/dumps.h"
#include "daemon/sandbox/sandbox.h"
#include "tun/kernel/network/route.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define NO_SANDBOX 255 /* An exit status that is no errno. */

static pid_t host;
static int stream;
static unsigned ifindex;
/* More than the engine has, so that a route is refused for a better reason than the socket. */
static struct netlink netlink;

static int outcome(long result)
{
	return result < 0 ? errno : 0;
}

static int open_file(void)
{
	return outcome(open("/etc/passwd", O_RDONLY));
}

static int run_program(void)
{
	return outcome(execl("/bin/true", "true", NULL));
}

static int make_socket(void)
{
	return outcome(socket(AF_INET, SOCK_DGRAM, 0));
}

/* Sets out to call ourselves, on a socket from before the sandbox. */
static int connect_stream(void)
{
	const struct sockaddr_in to = {
		.sin_family = AF_INET, .sin_port = htons(9), .sin_addr = {htonl(INADDR_LOOPBACK)}};
	const int error =
		outcome(sendto(stream, "x", 1, MSG_FASTOPEN, (const void *)&to, sizeof(to)));

	return error == ECONNREFUSED ? 0 : error;
}

static int trace_host(void)
{
	return outcome(ptrace(PTRACE_SEIZE, host, NULL, NULL));
}

static int signal_host(void)
{
	return outcome(kill(host, 0));
}

static int change_route(void)
{
	return -route_add(&netlink,
			  &(struct route){.to = {{AF_INET, {198, 51, 100}}, 24},
					  .table = RT_TABLE_MAIN,
					  .type = RTN_UNICAST,
					  .scope = RT_SCOPE_LINK,
					  .ifindex = ifindex},
			  false);
}

static int call_ioctl(void)
{
	return outcome(ioctl(STDERR_FILENO, FIONCLEX));
}

static int map_code(void)
{
	/* With no address to go by, musl would report a refusal as a lack of memory. */
	void *page = mmap(&host, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return page == MAP_FAILED ? errno : 0;
}

static const struct {
	const char *name;
	int (*run)(void); /* Returns 0 or an errno. */
} tries[] = {
	{"open_file", open_file},	    {"run_program", run_program},
	{"make_socket", make_socket},	    {"trace_host", trace_host},
	{"signal_host", signal_host},	    {"change_route", change_route},
	{"call_ioctl", call_ioctl},	    {"map_code", map_code},
	{"connect_stream", connect_stream},
};

static bool enter(const char *layers)
{
	struct sandbox sandbox = {0};
	struct error error;

	return strcmp(layers, "none") == 0 ||
	       (sandbox_drop_privileges(&sandbox, sandbox_own_id(), &error) &&
		(strcmp(layers, "privileges") == 0 || sandbox_filter(&sandbox, &error)));
}

int main(int argc, char **argv)
{
	host = getpid();
	stream = socket(AF_INET, SOCK_STREAM, 0);
	ifindex = if_nametoindex("probe0");
	if (argc != 2 || !ifindex || !dumps_forbid() ||
	    netlink_open(&netlink, NETLINK_ROUTE, 0) < 0)
		return EXIT_FAILURE;
	for (size_t i = 0; i < ARRAY_LEN(tries); i++) {
		const pid_t child = fork();
		int status;

		if (child == 0)
			_exit(enter(argv[1]) ? tries[i].run() : NO_SANDBOX);
		if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status) ||
		    WEXITSTATUS(status) == NO_SANDBOX)
			return EXIT_FAILURE;
		printf("%s=%d\n", tries[i].name, WEXITSTATUS(status));
	}
	netlink_close(&netlink);
	return EXIT_SUCCESS;
}
