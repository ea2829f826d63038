/* The state of the engine, shared by the files under daemon/engine and by nobody else. */
#pragma once

#include "base/time/now.h"
#include "daemon/engine/core/lanes.h"
#include "daemon/engine/core/streams.h"
#include "daemon/engine/core/turnstile.h"
#include "daemon/engine/core/worker.h"
#include "daemon/ipc/channel.h"
#include "daemon/ipc/messages.h"
#include "daemon/node/node.h"
#include "daemon/sandbox/sandbox.h"
#include "tun/kernel/tun_io.h"
#include "tun/kernel/udp_receive.h"

/* The buffers of one lane. */
struct lane {
	struct wg_outbox outbox;
	struct wg_inbox inbox;
	struct udp_sender sender;
	bool tun_has_failed;	    /* At its last read. */
	unsigned shrinking_batches; /* Still to come, since one met a narrow path. */
	struct tun_io tun;
	struct udp_receiver receiver;
};

/* What keeps the batches of one direction in order. */
struct course {
	pthread_mutex_t reading;
	unsigned next_ticket;
	struct turnstile node_step, writing;
};

/* Descriptors, buffers and the wire between them and the node: see traffic.c and carry.c. The
 * descriptors and the link change only while the lanes are held. */
struct traffic {
	struct course outward, inward;
	struct wire wire;
	ev_io tun_watcher, udp_watchers[PORT_COUNT][UDP_FAMILIES];
	struct udp_port ports[PORT_COUNT];
	uint32_t mark;
	struct link_news link;
	struct streams streams;
	ev_io streams_watcher;
	struct lanes lanes;
	uint64_t backlog_checked_ns;	 /* Under their lock. */
	pthread_mutex_t departures_lock; /* Is taken before theirs. */
	_Atomic uint64_t watching_until_ns;

	/* Mapped apart, so that only the pages in use are resident. */
	struct io_buffers {
		struct departures departures[UDP_FAMILIES];
		struct udp_sender
			sender; /* These two are for the wire, and so under the node's lock. */
		struct tun_io tun;
		struct lane lanes[];
	} * io;
	struct lane *lane; /* Those, by a shorter name. */
	size_t lane_count;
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
	struct channel door; /* To the doorman, if it is open. */
	ev_timer sweep;	     /* Of the streams. */
	uint64_t stuck_since_ns, stuck_patience_ns;

	struct monitor_news news;
	struct interface_name *interfaces;
	size_t interface_count;

	struct entrance {
		ev_io listener;
		ev_timer pause;
		size_t client_count;
		bool is_read_only;
	} entrances[2];		      /* The control socket, and the one for the status. */
	TAILQ_HEAD(, client) clients; /* The one that has been idle longest comes first. */
	uint64_t last_ticket;

	uint64_t log_spent_ns; /* A token bucket: see events.c. */
	uint64_t lines_held_back;
};

/* Messages that the engine can do without are dropped while this much waits for the monitor. */
#define MONITOR_BACKLOG_MAX (16U << 20)
