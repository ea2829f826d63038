/* The host: the process that users start. It reads the files, makes the interface and the sockets,
 * runs hooks, and keeps an engine running (docs/architecture.md).
 *
 * Starting, reloading and stopping are straight-line code. Wherever they wait they run the loop, so
 * that the engine is served meanwhile and a hook can call `wg`. The loop's callbacks never wait. */
#pragma once

#include "daemon/monitor/file/config_file.h"
#include "daemon/monitor/network/network.h"
#include "daemon/monitor/resolve/resolver.h"
#include "daemon/monitor/state/state.h"
#include "daemon/monitor/supervisor/control_socket.h"
#include "daemon/monitor/supervisor/link_watch.h"
#include "daemon/monitor/supervisor/sockets.h"
#include "daemon/monitor/supervisor/supervisor.h"

enum exit_status {
	EXIT_OK,
	EXIT_FAILED,
	EXIT_USAGE, /* Or a bad file. */
};

struct host {
	struct ev_loop *loop;
	const char *name;
	const char *config_path; /* Absolute, or NULL. */
	enum config_mode mode;
	unsigned offloads; /* Those that may be used. */

	ev_signal signals[3];
	bool stop_wanted;
	bool reload_wanted;
	uint64_t reload_ticket; /* The engine's latest, and the one being served. */
	uint64_t served_ticket;
	bool in_hook, has_run_hook;

	struct loaded file; /* Empty without a file. */
	struct state state;
	size_t model_weight; /* No less than the model's: see host.c. */
	bool keeps_state;    /* In a file. */
	ev_timer save_timer;
	uint64_t next_save_ns;

	struct tun_device tun;
	struct network network;
	struct sockets sockets;
	struct control_socket control;
	struct link_watch link_watch;
	struct buffer dns_record; /* What this process has given to resolvconf. */
	struct resolver resolver;
	struct supervisor supervisor;
};

/* Makes a host that holds nothing. */
void host_init(struct host *host, const char *name);
/* Starts the loop and takes over the signals. Do not fork after this. */
MUST_USE bool host_start_loop(struct host *host, struct error *error);
/* Stops the engine and gives back all that it holds. What outlives a crash stays as it is. */
void host_fini(struct host *host);

/* Runs the loop until @*done, or for at most @limit_s. Returns @*done. */
bool host_wait(struct host *host, const bool *done, double limit_s);

typedef int reload_fn(struct host *host, struct error *error);
/* Says that we are ready, and serves until told to stop. @reload returns 0 or -errno. */
void host_serve(struct host *host, reload_fn *reload);

/* Whether the model came from this file. After a crash it may have come from an older one. */
bool host_file_is_applied(const struct host *host);
/* Takes @change into the model of the engine's configuration, and leaves it empty. */
void host_record(struct host *host, struct request *change);
/* Writes the state file now, if there is one; or soon, with a failure logged. */
MUST_USE bool host_save(struct host *host, struct error *error);
void host_save_soon(struct host *host);

/* The ways to run. Each returns the exit status. */
enum exit_status tunnel_run(struct host *host);
enum exit_status tunnel_down(struct host *host);
enum exit_status keys_only_run(struct host *host, const char *socket_path);
enum exit_status bare_run(struct host *host, bool foreground);
