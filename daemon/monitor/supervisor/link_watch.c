#include "daemon/monitor/supervisor/link_watch.h"

#include "daemon/monitor/mode/monitor.h"
#include "daemon/wireguard/wireguard.h"
#include "tun/kernel/route.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <string.h>

/* Between checks of the sources, so that a router's stream of changes costs little. */
#define ROUTE_PAUSE_S 0.02
#define ROUTE_PAUSE_PER_PEER_S 0.0001

static void tell_interfaces(struct host *host)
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
		channel_send(&host->supervisor.channel, HOST_INTERFACES, list.data, list.len);
	buffer_fini(&list);
}

static void tell_link(struct host *host)
{
	/* For a link that has moved to where we may not look. */
	struct link_state link = {.up = true, .mtu = WG_DEFAULT_MTU};

	if (tun_refresh_name(&host->tun) == -EBADFD) {
		log_info("the interface has been deleted");
		host->stop_wanted = true;
		link_watch_stop(host);
		return;
	}
	if (link_of_tun(&host->network.netlink, &link, &host->tun) < 0)
		log_debug("cannot see the interface, so it counts as up");
	channel_send(&host->supervisor.channel, HOST_LINK, &(struct link_news){link.up, link.mtu},
		     sizeof(struct link_news));
}

void link_watch_tell(struct host *host)
{
	tell_interfaces(host);
	if (ev_is_active(&host->link_watch.readable))
		tell_link(host);
}

static void ask_for_sources(struct host *host)
{
	struct link_watch *watch = &host->link_watch;

	if (!watch->routes_changed || watch->awaits_sources || ev_is_active(&watch->route_pause) ||
	    !host->supervisor.channel.open)
		return;
	watch->routes_changed = false;
	watch->awaits_sources = true;
	channel_send(&host->supervisor.channel, HOST_ROUTES_CHANGED, NULL, 0);
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)watcher, (void)events;
	ask_for_sources(ev_userdata(loop));
}

void link_watch_check_sources(struct host *host, const struct sticky_source *sources, size_t count)
{
	struct link_watch *watch = &host->link_watch;
	struct buffer outdated = {0};

	for (const struct sticky_source *source = sources; source < sources + count; source++) {
		const struct ip_addr remote = ip_addr_from(AF_INET, source->remote);
		const struct ip_addr local = ip_addr_from(AF_INET, source->local);
		struct route route;

		if (route_find(&host->network.netlink, &route, &remote, &local,
			       host->sockets.mark) < 0 ||
		    route.ifindex != source->ifindex)
			buffer_append(&outdated, &source->peer, sizeof(source->peer));
	}
	if (outdated.len)
		channel_send(&host->supervisor.channel, HOST_FORGET_SOURCES, outdated.data,
			     outdated.len);
	buffer_fini(&outdated);
	watch->awaits_sources = false;
	ev_timer_init(&watch->route_pause, on_pause_over,
		      ROUTE_PAUSE_S + ROUTE_PAUSE_PER_PEER_S * (double)host->state.model.peer_count,
		      0);
	ev_timer_start(host->loop, &watch->route_pause);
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
	struct host *host = ev_userdata(loop);
	struct news news = {0};

	(void)watcher, (void)events;
	if (netlink_drain(&host->link_watch.notices, note, &news) < 0)
		news = (struct news){true, true};
	/* A link that goes down takes its IPv4 routes along unannounced. */
	host->link_watch.routes_changed |= news.routes || news.links;
	ask_for_sources(host);
	if (news.links)
		link_watch_tell(host);
}

bool link_watch_start(struct host *host, struct error *error)
{
	struct link_watch *watch = &host->link_watch;
	int failure = netlink_open(&watch->notices, NETLINK_ROUTE, RTMGRP_LINK | RTMGRP_IPV4_ROUTE);

	if (failure) {
		error_set(error, "cannot watch the network: %s", strerror(-failure));
		return false;
	}
	if (link_listen_everywhere(&watch->notices) < 0)
		log_debug("changes will go unnoticed if the interface moves to another namespace");
	ev_io_init(&watch->readable, on_notices, mnl_socket_get_fd(watch->notices.socket), EV_READ);
	ev_io_start(host->loop, &watch->readable);
	link_watch_tell(host);
	return true;
}

void link_watch_stop(struct host *host)
{
	ev_io_stop(host->loop, &host->link_watch.readable);
	ev_timer_stop(host->loop, &host->link_watch.route_pause);
	netlink_close(&host->link_watch.notices);
}
