#include "tun/kernel/udp.h"

#include "base/net/addr.h"
#include "tun/packet/offload.h"

#include <errno.h>
#include <netinet/udp.h>
#include <unistd.h>

/* The kernel doubles this. It rides out a scheduling delay of some milliseconds at full speed, and
 * more would only add to the queue that a ping waits in. */
#define SOCKET_BUFFER_LEN (2 * 1024 * 1024)
#define FREE_PORT_TRIES 100

static bool set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

static bool set_family_options(int fd, sa_family_t family)
{
	/* As the kernel's WireGuard does, leave DF clear: the tunnel cannot shrink its packets. */
	if (family == AF_INET)
		return set_option(fd, IPPROTO_IP, IP_PKTINFO, 1) &&
		       set_option(fd, IPPROTO_IP, IP_RECVTOS, 1) &&
		       set_option(fd, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DONT);
	return set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1) &&
	       set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1) &&
	       set_option(fd, IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
}

/* None of these is needed to work. Forcing a size past the system's limit takes CAP_NET_ADMIN. */
static void tune(int fd, unsigned *offloads)
{
	if (!set_option(fd, SOL_SOCKET, SO_RCVBUFFORCE, SOCKET_BUFFER_LEN))
		set_option(fd, SOL_SOCKET, SO_RCVBUF, SOCKET_BUFFER_LEN);
	if (!set_option(fd, SOL_SOCKET, SO_SNDBUFFORCE, SOCKET_BUFFER_LEN))
		set_option(fd, SOL_SOCKET, SO_SNDBUF, SOCKET_BUFFER_LEN);
	if (!set_option(fd, SOL_UDP, UDP_SEGMENT, 0))
		*offloads &= ~(unsigned)OFFLOAD_GSO;
	if (*offloads & OFFLOAD_GRO && !set_option(fd, SOL_UDP, UDP_GRO, 1))
		*offloads &= ~(unsigned)OFFLOAD_GRO;
}

/* Learns the port's number if it has none yet. */
static int open_family(struct udp_port *port, int *fd, sa_family_t family)
{
	const struct endpoint any = {.addr.family = family, .port = port->number};
	union socket_addr address;
	socklen_t len = endpoint_to_socket(&any, &address);

	*fd = socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (*fd < 0)
		return family == AF_INET6 && errno == EAFNOSUPPORT ? 0 : -errno;
	tune(*fd, &port->offloads);
	if (!set_family_options(*fd, family) || bind(*fd, &address.any, len) < 0 ||
	    getsockname(*fd, &address.any, &len) < 0)
		return -errno;
	port->number = endpoint_from_socket(&address).port;
	return 0;
}

int udp_port_open(struct udp_port *port, uint16_t number, unsigned offloads)
{
	for (int tries = 1;; tries++) {
		*port = UDP_PORT_CLOSED;
		port->number = number;
		port->offloads = offloads & (OFFLOAD_GSO | OFFLOAD_GRO);

		int error = open_family(port, &port->fds[UDP_V4], AF_INET);

		if (!error)
			error = open_family(port, &port->fds[UDP_V6], AF_INET6);
		if (!error)
			return 0;
		udp_port_close(port);
		/* A port that is free for IPv4 may be taken for IPv6. */
		if (error != -EADDRINUSE || number || tries == FREE_PORT_TRIES)
			return error;
	}
}

void udp_port_close(struct udp_port *port)
{
	for (size_t i = 0; i < UDP_FAMILIES; i++)
		if (port->fds[i] >= 0)
			close(port->fds[i]);
	*port = UDP_PORT_CLOSED;
}

int socket_set_mark(int fd, uint32_t mark)
{
	uint32_t present;
	socklen_t len = sizeof(present);

	/* Setting a mark takes a privilege, even when nothing changes. */
	return fd >= 0 && (getsockopt(fd, SOL_SOCKET, SO_MARK, &present, &len) < 0 ||
			   (present != mark &&
			    setsockopt(fd, SOL_SOCKET, SO_MARK, &mark, sizeof(mark)) < 0))
		       ? -errno
		       : 0;
}

int udp_port_set_mark(const struct udp_port *port, uint32_t mark)
{
	const int error = socket_set_mark(port->fds[UDP_V4], mark);

	return error ? error : socket_set_mark(port->fds[UDP_V6], mark);
}
