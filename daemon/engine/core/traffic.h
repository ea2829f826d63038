/* Moves packets between the descriptors and the node.
 *
 * Each turn of the loop takes one batch from each descriptor that has input, and never waits to
 * fill one. So no direction starves the other, the timers or the control socket. */
#pragma once

#include "daemon/engine/core/state.h"

/* Takes over @tun_fd, which may be -1. */
MUST_USE bool traffic_init(struct engine *engine, int tun_fd);
void traffic_fini(struct engine *engine);

/* Takes over these sockets, in place of all before. */
void traffic_use_sockets(struct engine *engine, const struct sockets_grant *grant);
void traffic_set_link(struct engine *engine, const struct link_news *link);

/* Closes the sockets of a grant that will not be used. */
void sockets_close(const struct udp_port ports[PORT_COUNT]);

/* For wg_device_has_ready(). */
void traffic_send_ready(struct traffic *traffic);

struct traffic_failures {
	uint64_t bad_frames, writes, sends;
};

struct traffic_failures traffic_count_failures(const struct traffic *traffic);
