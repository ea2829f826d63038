/* The monitor: the process that users start. It reads the files, makes the interface and the
 * sockets, runs hooks, keeps the network, and keeps an engine running (docs/architecture.md).
 *
 * Each part owns its state, and knows only the parts below it. This directory joins them. */
#pragma once

#include "daemon/monitor/file/config_file.h"
#include "daemon/monitor/file/hooks.h"
#include "daemon/monitor/file/offers.h"
#include "daemon/monitor/network/keeper.h"
#include "daemon/monitor/network/marks.h"
#include "daemon/monitor/resolve/resolver.h"
#include "daemon/monitor/state/clock_file.h"
#include "daemon/monitor/supervisor/changes.h"
#include "daemon/monitor/supervisor/control_socket.h"
#include "daemon/monitor/supervisor/door.h"
#include "daemon/monitor/supervisor/link_watch.h"

enum exit_status {
	EXIT_OK,
	EXIT_FAILED,
	EXIT_USAGE, /* Or a bad file. */
};

/* The clients that wait for one kind of errand. Without any, both are 0. */
struct tickets {
	uint64_t first, last;
};

/* What waits for the straight-line code of serve.c. */
struct chores {
	bool is_idle; /* That code is waiting for one. */
	bool reload, save, replan;
	bool is_reload_asked; /* Or else it is only for a guest, who must not undo what `wg` has
				 set. */
	struct tickets reloads, saves, being_served;
};

struct monitor {
	const char *name;
	const char *config_path; /* Absolute, or NULL. */
	enum config_mode mode;

	struct main_loop loop;
	struct state_file state;
	struct running running;
	struct clock_file clock;
	uint32_t file_id; /* A hash of the path of the file that the state is of. */
	uint32_t was_up;  /* A start has run to its end. */

	struct key_store keys;
	struct config_file file; /* Empty without a file. */
	struct hooks hooks;
	struct sidecar sidecar;

	struct interface interface;
	struct marks marks;
	uint32_t engine_threads; /* Threads, as it stood when the engine began. */
	uint32_t file_mtu;	 /* What the file said when it was last applied. */
	uint32_t auto_mtu;	 /* What we chose, if it said nothing. */
	ev_timer mtu_check;
	uint32_t blocks_all;		  /* Whether that file's kill switch blocked everything. */
	struct item_list pre_up_prefixes; /* Of peers that PreUp added. */
	struct keeper keeper;
	struct dns dns;
	struct resolver resolver;

	struct sockets sockets;
	struct control_socket control, status;
	struct supervisor supervisor;
	struct door door;
	struct changes changes;
	struct link_watch link_watch;

	struct chores chores;
	struct offers offers;
	ev_prepare before_sleep;
	struct monitor_news news, told_news;
};

/* Makes a monitor that holds nothing. */
void monitor_init(struct monitor *m, const char *name, enum config_mode mode, unsigned offloads);
/* Has an automatic MTU chosen again, soon. */
void monitor_check_mtu(struct monitor *m);

/* Stops the engine and all that watches over it. */
void monitor_stop_engine(struct monitor *m);
/* Gives back all that it holds. What outlives a crash stays as it is. */
void monitor_fini(struct monitor *m);

/* Logs @error. */
enum exit_status monitor_fail(const struct error *error);

/* The ways to run. */
enum exit_status tunnel_run(struct monitor *m);
/* Gives a crashed link an engine that moves no packet, so that a down hook can ask `wg` about it.
 */
void tunnel_revive(struct monitor *m);
enum exit_status tunnel_down(struct monitor *m);
enum exit_status tunnel_block(struct monitor *m);
enum exit_status keys_only_run(struct monitor *m, const char *socket_path);
enum exit_status empty_interface_run(struct monitor *m, bool foreground);
