/* The packets that `wgctl doctor` sends: a few to the host of a peer's endpoint, outside the
 * tunnel, and a few dozen pings at most inside it. Nothing goes anywhere else. */
#pragma once

#include "base/net/addr.h"
#include "daemon/wgctl/doctor/peers/diagnose.h"

#define PROBES_MAX 64

/* Sends @endpoint a datagram that both protocols ignore, as large as the one that carries a packet
 * of @mtu bytes, and not to be fragmented. @mark keeps it out of a full tunnel. Returns a socket
 * for path_probe_finish(), or -1 with what is known in @out. */
int path_probe_begin(struct path_evidence *out, const struct endpoint *endpoint, uint32_t mark,
		     uint32_t mtu);
/* Reads what ICMP has said since, and closes @fd. Accepts -1. */
void path_probe_finish(struct path_evidence *out, int fd);

/* A call by TCP to the port of an endpoint, and a datagram to a port of that host that is surely
 * closed. Each descriptor may be -1. */
struct host_probe {
	int tcp_fd, udp_fd;
};

struct host_probe host_probe_begin(const struct endpoint *endpoint, uint32_t mark);
/* Closes both. Returns whether the first was taken or refused, while nothing answered the second.
 */
bool host_probe_finish(const struct host_probe *probe);

/* Pings to one address. A zeroed struct is closed, and every function below passes over it. */
struct echo {
	bool open;
	int fd;
	sa_family_t family;
	uint16_t id;
	bool answered;	  /* A small ping was. */
	uint32_t fit_len; /* If a full-size one was not: the largest that was. Else 0. */
};

/* Pings can leave only through @device. Needs CAP_NET_RAW. Returns 0 or -errno. */
MUST_USE int echo_open(struct echo *echo, const char *device, const struct ip_addr *target);
void echo_close(struct echo *echo);

/* Each takes at most PROBES_MAX, and works on all of them at once. */
/* Sends small pings to those that have not answered. Takes up to about a second. */
void echoes_greet(struct echo *echoes, size_t count);
/* Finds @fit_len for those that have. Takes up to about ten seconds. */
void echoes_measure(struct echo *echoes, size_t count, uint32_t mtu);
