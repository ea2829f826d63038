/* Listens to the kernel for changes that may call for a repair of the tunnel's network. */
#pragma once

#include "daemon/monitor/network/interface.h"
#include "tun/kernel/network/tables.h"

enum urgency {
	URGENCY_NONE,
	/* Nothing leaks meanwhile, and the program at work, such as `ip route flush`, may go on for
	 * as long as it finds anything to delete. */
	URGENCY_LATER,
	URGENCY_SOON,
	URGENCY_NOW, /* Something has gone that keeps traffic from leaking. */
};

/* A zeroed struct is stopped. */
struct notices {
	const struct interface *interface;
	struct tables *tables[2]; /* The firewall's and the gateway's. */
	bool wants_all_routes, wants_firewall, wants_settings;
	void (*on_change)(struct notices *notices, enum urgency urgency);

	struct netlink sockets[2]; /* For routes, and for the firewall. */
	ev_io readers[2];
};

/* May be called again, when more is wanted. */
MUST_USE bool notices_start(struct notices *notices, struct ev_loop *ev, struct error *error);
void notices_stop(struct notices *notices, struct ev_loop *ev);

/* Reads the firewall's notices after our own write, which can be more than the socket holds. */
enum urgency notices_pass_over_own(struct notices *notices);
