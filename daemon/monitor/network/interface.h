/* The TUN device and its link. Each failure comes with an error that says what to do about it. */
#pragma once

#include "daemon/monitor/state/state_file.h"
#include "tun/kernel/network/link.h"

struct interface {
	const char *name;
	unsigned offloads; /* Those that may be used. */
	struct netlink netlink;
	struct tun_device tun;
	uint32_t ifindex; /* Or 0. The link may outlive @tun. */
	uint32_t namespace;
	bool is_persistent;
};

void interface_init(struct interface *interface, struct state_file *state, unsigned offloads);
/* A persistent link stays. */
void interface_fini(struct interface *interface);

/* Opens the socket over which the monitor changes the network. */
MUST_USE bool interface_open_netlink(struct interface *interface, struct error *error);
/* Creates the device or, with @may_exist, opens a persistent one. Returns 0 or -errno. */
MUST_USE int interface_open(struct interface *interface, bool may_exist, struct error *error);
/* Readies a new device: the usual MTU, and no address of the kernel's choosing. */
MUST_USE bool interface_prepare(struct interface *interface, struct error *error);
/* Has the link outlive a crash, and labels it so that a start without any state can adopt it. */
MUST_USE bool interface_persist(struct interface *interface, struct error *error);
/* Takes the link down, and its addresses off, as if it were new. */
void interface_reset(struct interface *interface);
void interface_remove(struct interface *interface);

/* The link as it is now. Its index is 0 if it is gone, or has been moved to another namespace. */
struct link_state interface_look(struct interface *interface);
/* Appends a struct ip_prefix for each of its addresses. Returns 0 or -errno. */
MUST_USE int interface_addresses(struct interface *interface, uint32_t ifindex, struct buffer *out);
