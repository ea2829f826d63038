/* The state of the engine, shared by the files under daemon/engine and by nobody else. */
#pragma once

#include "base/time/now.h"
#include "daemon/engine/core/worker.h"
#include "daemon/ipc/channel.h"
#include "daemon/ipc/messages.h"
#include "daemon/node/node.h"
#include "daemon/sandbox/sandbox.h"
#include "tun/kernel/tun_io.h"
#include "tun/kernel/udp_receive.h"

/* Descriptors, buffers and the wire between them and the node: see traffic.c. */
struct traffic {
	struct wire wire;
	ev_io tun_watcher, udp_watchers[PORT_COUNT][UDP_FAMILIES];
	struct udp_port ports[PORT_COUNT];
	uint32_t mark;
	struct link_news link;
	struct io_buffers {
		struct udp_sender sender;
		struct tun_io tun;
		struct udp_receiver receiver;
	} * io; /* Mapped apart, so that only the pages in use are resident. */
};

struct engine {
	struct ev_loop *loop;
	struct engine_setup setup;
	struct sandbox sandbox;
	struct channel monitor;
	int exit_status;

	struct node *node; /* NULL until MONITOR_SETUP. */
	struct worker worker;
	ev_prepare before_sleep;
	ev_io alarm;	   /* A timerfd on CLOCK_BOOTTIME, since libev's clock stops in suspend. */
	uint64_t alarm_ns; /* What it is set to. */
	struct traffic traffic;

	struct sockets_grant offer; /* For the next request, if @has_offer. */
	bool has_offer;
	struct monitor_news news;
	struct interface_name *interfaces;
	size_t interface_count;

	ev_io listener;
	ev_timer listener_pause;
	TAILQ_HEAD(, client) clients; /* The one that has been idle longest comes first. */
	size_t client_count;
	uint64_t last_ticket;

	uint64_t log_spent_ns; /* A token bucket: see events.c. */
	uint64_t lines_held_back;
};

/* Messages that the engine can do without are dropped while this much waits for the monitor. */
#define MONITOR_BACKLOG_MAX (16U << 20)
