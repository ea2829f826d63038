/* The UDP sockets, and the one that listens for TCP. The monitor binds them and keeps them, so that
 * a new engine has the same ports.
 *
 * A change is proposed and then settled: until the engine has committed the request that wanted it,
 * the old sockets stay. */
#pragma once

#include "daemon/ipc/messages.h"

struct sockets {
	unsigned offloads; /* Those that may be used. */
	struct udp_port ports[PORT_COUNT];
	struct listener {
		int fd;	       /* Or -1. */
		uint16_t port; /* Or 0. */
	} tcp;
	uint32_t mark;
	uint32_t is_drawn; /* The main port is a random one, which nobody has asked for. */

	bool proposed;
	bool replaces[PORT_COUNT];
	struct udp_port bound[PORT_COUNT]; /* In their place. A closed one closes the port. */
	bool replaces_tcp, asks_for_port, would_be_drawn;
	struct listener bound_tcp;
	uint32_t proposed_mark;
};

void sockets_init(struct sockets *sockets, unsigned offloads);
/* Leaves them as sockets_init() does. */
void sockets_fini(struct sockets *sockets);

/* Proposes the ports and the mark that @request asks for, if they differ, and puts the number of a
 * random port into it. Returns 0, or -errno and then nothing has changed. */
MUST_USE int sockets_propose(struct sockets *sockets, struct request *request, struct error *error);
/* Keeps or undoes the proposal, if there is one. */
void sockets_settle(struct sockets *sockets, bool keep);
/* Both steps for one port, before there is an engine. */
MUST_USE int sockets_bind(struct sockets *sockets, enum port port, uint16_t number,
			  struct error *error);

MUST_USE int sockets_bind_tcp(struct sockets *sockets, uint16_t number, struct error *error);

/* Marks what is sent from now on, ahead of a change that will ask for it. */
void sockets_premark(const struct sockets *sockets, uint32_t mark);

/* A MONITOR_SOCKETS message with the sockets as proposed, or NULL. */
struct message *sockets_grant(const struct sockets *sockets);
