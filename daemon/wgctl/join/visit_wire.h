/* The sockets of a visit. All are opened at the start, since its process may open none later. */
#pragma once

#include "daemon/wgctl/join/visit.h"
#include "tun/kernel/stream.h"
#include "tun/kernel/udp_receive.h"
#include "tun/kernel/udp_send.h"

#include <poll.h>

#define VISIT_WIRE_FDS (UDP_FAMILIES + VISIT_ENDPOINTS_MAX)

struct visit_wire {
	struct udp_receiver receiver;
	struct udp_sender sender;
	struct wire wire;
	struct stream stream; /* The first of the calls by TCP that is answered. */
	struct deframer in;
	struct path stream_path;
	struct udp_port ports[PORT_COUNT];
	int dialled[VISIT_ENDPOINTS_MAX]; /* Until then. -1 for none. */
	uint8_t buffer[STREAM_BUFFER_LEN];
};

/* Returns 0 or -errno. The end of the process closes it. */
MUST_USE int visit_wire_open(struct visit_wire *wire, const struct visit_endpoints *endpoints);
/* Call these before and after poll(). The second hands @node what has come. */
void visit_wire_watch(const struct visit_wire *wire, struct pollfd watched[VISIT_WIRE_FDS]);
void visit_wire_serve(struct visit_wire *wire, const struct pollfd watched[VISIT_WIRE_FDS],
		      struct node *node, const struct instant *now);
