#include "daemon/wgctl/doctor/peers/tcp.h"

#include "daemon/wgctl/cli/fields.h"
#include "tun/kernel/tcp.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#define CALLS_MAX 4
#define PATIENCE_MS 2000

static int call(const struct endpoint *remote, uint32_t mark)
{
	const int fd = tcp_dial(remote, mark);
	int error = ETIMEDOUT;

	if (fd < 0)
		return -fd;
	if (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, PATIENCE_MS) == 1)
		getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
	close(fd);
	return error;
}

/* Returns 0 or an errno. A name that does not resolve is another check's to report. */
static int call_any(const struct config_endpoint *endpoint, uint32_t mark)
{
	struct addrinfo *found;
	struct endpoint remote;
	int error = ENOENT;

	if (getaddrinfo(endpoint->host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM},
			&found))
		return 0;
	for (const struct addrinfo *at = found; at && error; at = at->ai_next) {
		if (!endpoint_from_stranger(&remote, at->ai_addr))
			continue;
		remote.port = endpoint->port;
		error = call(&remote, mark);
	}
	freeaddrinfo(found);
	return error;
}

void tcp_examine(struct findings *findings, const struct subject *subject)
{
	for (size_t i = 0, calls = 0; i < subject->config.peer_count && calls < CALLS_MAX; i++) {
		const struct config_endpoint *endpoint = &subject->config.peers[i].tcp_endpoint;
		json_auto_t *label = subject_label(&subject->config.peers[i]);

		if (!endpoint->host || !subject_covers(subject, label))
			continue;

		const int error =
			call_any(endpoint, (uint32_t)field_count(subject->status, "fwmark"));

		calls++;
		if (error && error != EPERM)
			findings_add(findings, label, "tcp_closed", CAUSED_BY(TCP_CLOSED),
				     "the TcpEndpoint on line %u takes no call: %s", endpoint->line,
				     strerror(error));
	}
}
