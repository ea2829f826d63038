#include "daemon/wgctl/status/exporter.h"

#include "base/log.h"
#include "config/value/values.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* That of the usual exporter for WireGuard. */
#define DEFAULT_PORT "9586"
#define REQUEST_MAX 8192
#define REQUEST_LIMIT_S 5
#define ANSWER_LIMIT_S 60
#define ANSWERS_MAX 16
#define RETRY_US 100000

static int read_place(struct endpoint *out, const char *where, struct error *error)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	struct config_endpoint endpoint = {0};

	buffer_printf(&text, "%s%s",
		      strchr(where, ':') ? "" : "127.0.0.1:", *where ? where : DEFAULT_PORT);

	const int result = value_endpoint(&endpoint, text.data, error);

	free(endpoint.host);
	*out = endpoint.numeric;
	if (!result && !endpoint_is_set(out))
		error_set(error, "give an address rather than a name");
	return result || !endpoint_is_set(out) ? -EINVAL : 0;
}

static int listen_at(const struct endpoint *place)
{
	union socket_addr address;
	const socklen_t len = endpoint_to_socket(place, &address);
	const int fd = socket(place->addr.family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
			       bind(fd, &address.any, len) == 0 && listen(fd, SOMAXCONN) == 0
		       ? fd
		       : -1;
}

/* All of it is read, since a close with bytes unread would reset the connection. */
static bool asks_for_metrics(int fd)
{
	static const char wanted[] = "GET /metrics";
	char text[REQUEST_MAX + 1] = {0};
	ssize_t got = 1;

	for (size_t len = 0; got > 0 && !strstr(text, "\n\r\n") && !strstr(text, "\n\n");
	     len += (size_t)got)
		got = read(fd, &text[len], REQUEST_MAX - len);
	return got > 0 && strncmp(text, wanted, strlen(wanted)) == 0 &&
	       strchr(" ?", text[strlen(wanted)]);
}

static _Noreturn void answer(int fd, const struct call *call,
			     enum exit_status (*print)(const struct call *call))
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	alarm(REQUEST_LIMIT_S);

	const bool is_wanted = asks_for_metrics(fd);

	alarm(ANSWER_LIMIT_S);
	dup2(fd, STDOUT_FILENO);
	printf("HTTP/1.0 %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\r\n",
	       is_wanted ? "200 OK" : "404 Not Found");
	if (is_wanted)
		print(call);
	else
		puts("The metrics are at /metrics.");
	_exit(fflush(stdout) != 0);
}

enum exit_status exporter_serve(const struct call *call, const char *where,
				enum exit_status (*print)(const struct call *call))
{
	struct endpoint place;
	struct error error;

	if (read_place(&place, where, &error))
		return call_refuse(call, "--listen: %s", error.text);

	const int listener = listen_at(&place);

	if (listener < 0) {
		log_error("cannot listen on %s: %m", endpoint_format(&place).text);
		return EXIT_FAILED;
	}
	log_info("serving http://%s/metrics", endpoint_format(&place).text);
	for (size_t running = 0;;) {
		const int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);

		while (running && waitpid(-1, NULL, running < ANSWERS_MAX ? WNOHANG : 0) > 0)
			running--;
		if (fd < 0) {
			usleep(RETRY_US);
			continue;
		}

		const pid_t pid = fork();

		if (pid == 0) {
			close(listener);
			answer(fd, call, print);
		}
		running += pid > 0;
		close(fd);
	}
}
