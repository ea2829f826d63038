/* The sockets of one UDP port: an IPv4 one and an IPv6-only one, on the wildcard address. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	UDP_V4,
	UDP_V6,
	UDP_FAMILIES
};

struct udp_port {
	int fds[UDP_FAMILIES]; /* Not blocking. -1 for a family that the machine lacks. */
	uint16_t number;       /* 0 while closed. */
	unsigned offloads;     /* Those of OFFLOAD_GSO and OFFLOAD_GRO that are in use. */
};

#define UDP_PORT_CLOSED ((struct udp_port){.fds = {-1, -1}})

/* Binds @number, or a free port if it is 0, with as many of @offloads as the kernel has. Returns 0
 * or -errno. */
MUST_USE int udp_port_open(struct udp_port *port, uint16_t number, unsigned offloads);
void udp_port_close(struct udp_port *port);

/* Marks every datagram, or none if @mark is 0. Returns 0 or -errno. */
MUST_USE int udp_port_set_mark(const struct udp_port *port, uint32_t mark);
/* The same for any socket. Accepts -1. */
MUST_USE int socket_set_mark(int fd, uint32_t mark);
