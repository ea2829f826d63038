/* Follows the kernel's news of links and routes, and tells the engine what concerns it. The monitor
 * stops when its interface is deleted. */
#pragma once

#include "daemon/ipc/messages.h"
#include "daemon/monitor/network/interface.h"

struct link_watch {
	struct main_loop *loop;
	struct interface *interface;
	struct channel *engine;
	void (*on_new_routes)(struct link_watch *watch);

	struct netlink notices;
	ev_io readable;
	ev_timer route_pause;
	bool routes_changed, awaits_sources;
};

/* Set the first four fields, and zero the rest. Until it is started the engine takes the link to be
 * down, and leaves packets in its queue. */
MUST_USE bool link_watch_start(struct link_watch *watch, struct error *error);
void link_watch_stop(struct link_watch *watch);

/* Tells the engine all there is to know, if the watch has started. */
void link_watch_tell(struct link_watch *watch);
/* Has the engine forget those of these sources that routing no longer agrees with, for @mark. */
void link_watch_check_sources(struct link_watch *watch, const struct sticky_source *sources,
			      size_t count, uint32_t mark, size_t peer_count);
