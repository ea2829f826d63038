/* The UDP sockets. The host binds them and keeps them, so that a new engine has the same ports.
 *
 * A change is proposed and then settled: until the engine has committed the request that wanted it,
 * the old sockets stay. */
#pragma once

#include "daemon/ipc/channel.h"
#include "daemon/ipc/messages.h"

struct sockets {
	struct udp_port ports[PORT_COUNT];
	uint32_t mark;

	bool proposed;
	struct sockets_wish wish;
	struct udp_port bound[PORT_COUNT]; /* For @wish. */
	struct error failure;		   /* Why the last proposal was refused. */
};

#define SOCKETS_CLOSED                                       \
	((struct sockets){                                   \
		.ports = {UDP_PORT_CLOSED, UDP_PORT_CLOSED}, \
		.bound = {UDP_PORT_CLOSED, UDP_PORT_CLOSED}, \
	})

void sockets_fini(struct sockets *sockets);

/* Returns 0, or -errno with @sockets->failure set and nothing changed. */
MUST_USE int sockets_propose(struct sockets *sockets, const struct sockets_wish *wish,
			     unsigned offloads);
/* Keeps or undoes the proposal, if there is one. */
void sockets_settle(struct sockets *sockets, bool keep);
/* Both steps for one port, before there is an engine. */
MUST_USE int sockets_bind(struct sockets *sockets, enum port port, uint16_t number,
			  unsigned offloads, struct error *error);

/* Marks what is sent from now on, ahead of a change that will ask for it. */
void sockets_premark(const struct sockets *sockets, uint32_t mark);

/* A HOST_SOCKETS message with the sockets as proposed, or NULL. */
struct message *sockets_grant(const struct sockets *sockets);
/* Puts the main port and the mark into @request. */
void sockets_describe(const struct sockets *sockets, struct request *request);
