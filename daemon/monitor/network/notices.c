#include "daemon/monitor/network/notices.h"

#include "daemon/monitor/network/plan/item.h"

#include <errno.h>
#include <linux/netfilter/nfnetlink.h>
#include <string.h>

enum {
	ROUTES,
	FIREWALL
};

#define GROUP(number) (1U << ((number)-1))
#define ROUTE_GROUPS                                                                 \
	(RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR | RTMGRP_IPV4_ROUTE | \
	 RTMGRP_IPV6_ROUTE | GROUP(RTNLGRP_IPV4_RULE) | GROUP(RTNLGRP_IPV6_RULE) |   \
	 GROUP(RTNLGRP_IPV4_NETCONF) | GROUP(RTNLGRP_IPV6_NETCONF))

struct reading {
	struct notices *notices;
	enum urgency urgency;
};

static enum urgency judge_route(const struct notices *notices, const struct nlmsghdr *notice)
{
	const bool is_gone = notice->nlmsg_type == RTM_DELROUTE;
	struct route route;
	struct item item;

	if (!route_read(&route, notice))
		return URGENCY_NONE;
	if (is_gone && item_from_route(&item, &route, notices->interface->ifindex))
		return item.kind == ITEM_HOLD ? URGENCY_NOW : URGENCY_LATER;
	if (is_gone && route.ifindex == notices->interface->ifindex)
		return URGENCY_LATER;
	return notices->wants_all_routes || notice->nlmsg_flags & NLM_F_REPLACE ||
			       route.ifindex == notices->interface->ifindex
		       ? URGENCY_SOON
		       : URGENCY_NONE;
}

/* `wg-quick down` deletes rules like our second until none is left. */
static enum urgency judge(const struct notices *notices, const struct nlmsghdr *notice)
{
	const struct ifaddrmsg *address = mnl_nlmsg_get_payload(notice);
	struct rule rule;

	switch (notice->nlmsg_type) {
	case RTM_NEWROUTE:
	case RTM_DELROUTE:
		return judge_route(notices, notice);
	case RTM_DELRULE:
		if (!rule_read(&rule, notice) || rule.protocol != RTPROT_KERNEL)
			return URGENCY_NONE;
		return rule.skips_default ? URGENCY_LATER : URGENCY_NOW;
	case RTM_NEWNETCONF:
	case RTM_DELNETCONF:
		return notices->wants_settings ? URGENCY_SOON : URGENCY_NONE;
	case RTM_DELADDR:
		return address->ifa_index == notices->interface->ifindex ? URGENCY_LATER
									 : URGENCY_SOON;
	default:
		return notice->nlmsg_type == RTM_NEWRULE ? URGENCY_NONE : URGENCY_SOON;
	}
}

static void note_route(const struct nlmsghdr *notice, void *context)
{
	struct reading *reading = context;
	const enum urgency urgency = judge(reading->notices, notice);

	reading->urgency = MAX(reading->urgency, urgency);
}

static void note_firewall(const struct nlmsghdr *notice, void *context)
{
	struct reading *reading = context;

	for (size_t i = 0; i < ARRAY_LEN(reading->notices->tables); i++)
		if (tables_on_notice(reading->notices->tables[i], notice))
			reading->urgency = URGENCY_NOW;
}

static void on_readable(struct ev_loop *ev, ev_io *watcher, int events)
{
	struct reading reading = {watcher->data, URGENCY_NONE};
	const size_t kind = (size_t)(watcher - reading.notices->readers);

	(void)ev, (void)events;
	if (netlink_drain(&reading.notices->sockets[kind],
			  kind == ROUTES ? note_route : note_firewall, &reading) < 0) {
		reading.urgency = MAX(reading.urgency, URGENCY_SOON);
		if (kind == FIREWALL)
			note_firewall(NULL, &reading);
	}
	if (reading.urgency)
		reading.notices->on_change(reading.notices, reading.urgency);
}

enum urgency notices_pass_over_own(struct notices *notices)
{
	struct reading reading = {notices, URGENCY_NONE};

	while (notices->sockets[FIREWALL].socket &&
	       netlink_drain(&notices->sockets[FIREWALL], note_firewall, &reading) == -ENOBUFS)
		;
	return reading.urgency;
}

static int listen_to(struct notices *notices, struct ev_loop *ev, size_t kind, int bus,
		     unsigned groups)
{
	const int failure = notices->sockets[kind].socket
				    ? 0
				    : netlink_open(&notices->sockets[kind], bus, groups);

	if (failure || ev_is_active(&notices->readers[kind]))
		return failure;
	ev_io_init(&notices->readers[kind], on_readable,
		   mnl_socket_get_fd(notices->sockets[kind].socket), EV_READ);
	notices->readers[kind].data = notices;
	ev_io_start(ev, &notices->readers[kind]);
	return 0;
}

/* Without nfnetlink there is no firewall to watch. */
bool notices_start(struct notices *notices, struct ev_loop *ev, struct error *error)
{
	const int failure = listen_to(notices, ev, ROUTES, NETLINK_ROUTE, ROUTE_GROUPS);

	if (failure)
		error_set(error, "cannot watch the network: %s", strerror(-failure));
	else if (notices->wants_firewall)
		listen_to(notices, ev, FIREWALL, NETLINK_NETFILTER, GROUP(NFNLGRP_NFTABLES));
	return !failure;
}

void notices_stop(struct notices *notices, struct ev_loop *ev)
{
	for (size_t kind = 0; kind < ARRAY_LEN(notices->sockets); kind++) {
		ev_io_stop(ev, &notices->readers[kind]);
		netlink_close(&notices->sockets[kind]);
	}
}
