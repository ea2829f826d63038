/* Follows the kernel's news of links and routes, and tells the engine what concerns it. The host
 * stops when its interface is deleted. */
#pragma once

#include "daemon/ipc/messages.h"
#include "tun/kernel/link.h"

#include <ev.h>

struct host;

/* A zeroed watch is stopped. */
struct link_watch {
	struct netlink notices;
	ev_io readable;
	ev_timer route_pause;
	bool routes_changed, awaits_sources;
};

/* Until this is called the engine takes the link to be down, and leaves packets in its queue. */
MUST_USE bool link_watch_start(struct host *host, struct error *error);
void link_watch_stop(struct host *host);

/* Tells the engine all there is to know, if the watch has started. */
void link_watch_tell(struct host *host);
/* Has the engine forget those of these sources that routing no longer agrees with. */
void link_watch_check_sources(struct host *host, const struct sticky_source *sources, size_t count);
