#include "tun/kernel/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

/* What the kernel takes and has not sent yet is a queue that nobody manages. */
#define UNSENT_MAX 16384
/* A stream whose bytes go unacknowledged for so long has lost its path, and is dialled anew. */
#define PATIENCE_MS 15000
/* A connection stays in the kernel until it has said something, or for this long. */
#define DEFERRAL_S 1
#define BACKLOG 4096

static bool set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

static int open_socket(sa_family_t family)
{
	const int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_MAX);
	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, PATIENCE_MS);
	return fd;
}

static int give_up(int fd)
{
	const int failure = -errno;

	close(fd);
	return failure;
}

int tcp_listen(uint16_t port)
{
	struct endpoint any = {.addr.family = AF_INET6, .port = port};
	union socket_addr address;
	int fd = open_socket(AF_INET6);

	if (fd == -EAFNOSUPPORT)
		fd = open_socket(any.addr.family = AF_INET);
	if (fd < 0)
		return fd;

	const socklen_t len = endpoint_to_socket(&any, &address);

	set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
	set_option(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, DEFERRAL_S);
	return set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) && bind(fd, &address.any, len) == 0 &&
			       listen(fd, BACKLOG) == 0
		       ? fd
		       : give_up(fd);
}

int tcp_dial(const struct endpoint *remote, uint32_t mark)
{
	union socket_addr address;
	const socklen_t len = endpoint_to_socket(remote, &address);
	const int fd = open_socket(remote->addr.family);

	if (fd < 0)
		return fd;
	return (!mark || set_option(fd, SOL_SOCKET, SO_MARK, (int)mark)) &&
			       (connect(fd, &address.any, len) == 0 || errno == EINPROGRESS)
		       ? fd
		       : give_up(fd);
}
