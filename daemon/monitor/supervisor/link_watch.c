#include "daemon/monitor/supervisor/link_watch.h"

#include "base/buffer.h"
#include "daemon/wireguard/wireguard.h"
#include "tun/kernel/network/route.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <string.h>

/* Between checks of the sources, so that a router's stream of changes costs little. */
#define ROUTE_PAUSE_S 0.02
#define ROUTE_PAUSE_PER_PEER_S 0.0001

static void tell_interfaces(struct link_watch *watch)
{
	struct if_nameindex *interfaces = if_nameindex();
	struct buffer list = {0};

	if (!interfaces)
		return;
	for (const struct if_nameindex *i = interfaces; i->if_index; i++) {
		struct interface_name name = {.ifindex = i->if_index};

		snprintf(name.name, sizeof(name.name), "%s", i->if_name);
		buffer_append(&list, &name, sizeof(name));
	}
	if_freenameindex(interfaces);
	if (!list.failed)
		channel_send(watch->engine, MONITOR_INTERFACES, list.data, list.len);
	buffer_fini(&list);
}

static void tell_link(struct link_watch *watch)
{
	/* For a link that has moved to where we may not look. */
	struct link_state link = {.up = true, .mtu = WG_DEFAULT_MTU};

	if (tun_refresh_name(&watch->interface->tun) == -EBADFD) {
		log_info("the interface has been deleted");
		watch->loop->stop_wanted = true;
		link_watch_stop(watch);
		return;
	}
	if (link_of_tun(&watch->interface->netlink, &link, &watch->interface->tun) < 0)
		log_debug("cannot see the interface, so it counts as up");
	channel_send(watch->engine, MONITOR_LINK, &(struct link_news){link.up, link.mtu},
		     sizeof(struct link_news));
}

void link_watch_tell(struct link_watch *watch)
{
	tell_interfaces(watch);
	if (ev_is_active(&watch->readable))
		tell_link(watch);
}

static void ask_for_sources(struct link_watch *watch)
{
	if (!watch->routes_changed || watch->awaits_sources || ev_is_active(&watch->route_pause) ||
	    !watch->engine->open)
		return;
	watch->routes_changed = false;
	watch->awaits_sources = true;
	channel_send(watch->engine, MONITOR_ROUTES_CHANGED, NULL, 0);
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)loop, (void)events;
	ask_for_sources(CONTAINER_OF(watcher, struct link_watch, route_pause));
}

void link_watch_check_sources(struct link_watch *watch, const struct sticky_source *sources,
			      size_t count, uint32_t mark, size_t peer_count)
{
	struct buffer outdated = {0};

	for (const struct sticky_source *source = sources; source < sources + count; source++) {
		const struct ip_addr remote = ip_addr_from(AF_INET, source->remote);
		const struct ip_addr local = ip_addr_from(AF_INET, source->local);
		struct route route;

		if (route_find(&watch->interface->netlink, &route, &remote, &local, mark) < 0 ||
		    route.ifindex != source->ifindex)
			buffer_append(&outdated, &source->peer, sizeof(source->peer));
	}
	if (outdated.len)
		channel_send(watch->engine, MONITOR_FORGET_SOURCES, outdated.data, outdated.len);
	buffer_fini(&outdated);
	watch->awaits_sources = false;
	ev_timer_init(&watch->route_pause, on_pause_over,
		      ROUTE_PAUSE_S + ROUTE_PAUSE_PER_PEER_S * (double)peer_count, 0);
	ev_timer_start(watch->loop->ev, &watch->route_pause);
}

struct news {
	bool links, routes;
};

static void note(const struct nlmsghdr *notice, void *context)
{
	struct news *news = context;

	news->links |= notice->nlmsg_type == RTM_NEWLINK || notice->nlmsg_type == RTM_DELLINK;
	news->routes |= notice->nlmsg_type == RTM_NEWROUTE || notice->nlmsg_type == RTM_DELROUTE;
}

static void on_notices(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct link_watch *watch = CONTAINER_OF(watcher, struct link_watch, readable);
	struct news news = {0};

	(void)loop, (void)events;
	if (netlink_drain(&watch->notices, note, &news) < 0)
		news = (struct news){true, true};
	/* A link that goes down takes its IPv4 routes along unannounced. */
	watch->routes_changed |= news.routes || news.links;
	ask_for_sources(watch);
	if (news.routes || news.links)
		watch->on_new_routes(watch);
	if (news.links)
		link_watch_tell(watch);
}

bool link_watch_start(struct link_watch *watch, struct error *error)
{
	int failure = netlink_open(&watch->notices, NETLINK_ROUTE,
				   RTMGRP_LINK | RTMGRP_IPV4_ROUTE | RTMGRP_IPV6_ROUTE);

	if (failure) {
		error_set(error, "cannot watch the network: %s", strerror(-failure));
		return false;
	}
	if (link_listen_everywhere(&watch->notices) < 0)
		log_debug("changes will go unnoticed if the interface moves to another namespace");
	ev_io_init(&watch->readable, on_notices, mnl_socket_get_fd(watch->notices.socket), EV_READ);
	ev_io_start(watch->loop->ev, &watch->readable);
	link_watch_tell(watch);
	return true;
}

void link_watch_stop(struct link_watch *watch)
{
	ev_io_stop(watch->loop->ev, &watch->readable);
	ev_timer_stop(watch->loop->ev, &watch->route_pause);
	netlink_close(&watch->notices);
}
