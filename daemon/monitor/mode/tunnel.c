/* `wgd -c FILE`, and the same with --down.
 *
 * The interface is persistent. After a crash it stays, without carrier, and its routes go on
 * swallowing traffic. Only a stop signal, --down or a first start that fails takes it away. */
#include "base/number.h"
#include "daemon/monitor/file/saving.h"
#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/mode/reconcile.h"
#include "daemon/monitor/mode/teardown.h"
#include "daemon/monitor/network/interface.h"
#include "daemon/monitor/process/hooks.h"
#include "daemon/monitor/process/retry.h"
#include "daemon/monitor/state/lock.h"
#include "daemon/sandbox/sandbox.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* --down waits this many times for a running host, which has hooks to run. */
#define RETRY_US 20000
#define STOP_TRIES 3000
/* A start waits this long for names, so that the MTU can follow their routes. */
#define NAMES_LIMIT_S 2

static enum exit_status fail(const struct error *error)
{
	log_error("%s", error->text);
	return EXIT_FAILED;
}

static bool prepare(struct host *host, struct error *error)
{
	if (!sandbox_has_capability(CAP_NET_ADMIN)) {
		error_set(error, "no permission to change the network: run as root, or with "
				 "CAP_NET_ADMIN");
		return false;
	}
	return interface_open_netlink(host, error) && host_start_loop(host, error);
}

/* Reads what a crash has left, and finds its link if that is still there. Returns 0 or -errno. */
static int find_remains(struct host *host, struct error *error)
{
	struct names names = {0};
	struct link_state link;
	int failure = state_read(&host->state, &names, host->name, error);

	if (!failure)
		names_inherit(&host->file.names, &names);
	names_fini(&names);
	if (!failure && link_by_name(&host->network.netlink, &link, host->name) == 0 &&
	    link.ifindex == host->state.ifindex)
		host->network.ifindex = link.ifindex;
	return failure;
}

/* Binds the file's ports. A random port from before a crash is kept if it is free. */
static int bind_ports(struct host *host, struct error *error)
{
	const struct config *config = &host->file.config;
	const uint16_t before = host->state.model.listen_port;
	int failure = -EADDRINUSE;

	sockets_fini(&host->sockets);
	host->sockets.mark = host->state.model.fwmark;
	if (before && (host_file_is_applied(host) || !config->listen_port))
		failure = sockets_bind(&host->sockets, PORT_MAIN, before, host->offloads, error);
	if (failure)
		failure = sockets_bind(&host->sockets, PORT_MAIN, config->listen_port,
				       host->offloads, error);
	if (!failure && config->rosenpass_port)
		failure = sockets_bind(&host->sockets, PORT_ROSENPASS, config->rosenpass_port,
				       host->offloads, error);
	return failure;
}

static int try_acquire(struct host *host, bool adopting, struct error *error)
{
	int failure = host->tun.fd < 0 ? interface_open(host, adopting, error) : 0;

	if (!failure && host->control.fd < 0)
		failure = control_socket_open(&host->control, host->name, error);
	return failure ? failure : bind_ports(host, error);
}

/* Gets all that can be refused. None of it outlives the process yet. */
static bool acquire(struct host *host, bool adopting, struct error *error)
{
	int failure, tries = 0;

	do
		failure = try_acquire(host, adopting, error);
	while (adopting && busy_try_again(failure, &tries));
	return !failure && (adopting || interface_prepare(host, error));
}

static bool make_persistent(struct host *host, struct error *error)
{
	host->state.ifindex = host->network.ifindex;
	host->keeps_state = true;
	if (!host_save(host, error))
		return false;

	int failure = tun_set_persistent(&host->tun, true);

	if (failure)
		error_set(error, "cannot make the interface persistent: %s", strerror(-failure));
	return !failure;
}

static bool run_up_hooks(struct host *host, enum config_hook kind, struct error *error)
{
	return host->state.was_up || hooks_run(host, kind, error);
}

static void warn_of_cut_hook(const struct state *state)
{
	const uint32_t pre = state->hooks_begun[CONFIG_PRE_UP];
	const uint32_t post = state->hooks_begun[CONFIG_POST_UP];

	if (!state->was_up && (pre || post))
		log_warning("%s %u may not have finished before the crash, and is not run again",
			    post ? "PostUp" : "PreUp", post ? post : pre);
}

static bool bring_up(struct host *host, struct error *error)
{
	host->state.hooks_begun[CONFIG_PRE_DOWN] = host->state.hooks_begun[CONFIG_POST_DOWN] = 0;
	if (!host_file_is_applied(host))
		saving_rescue(host);
	if (!make_persistent(host, error) ||
	    !key_outs_prepare(&host->file.outs, &(struct key_outs){0}, error) ||
	    !supervisor_start(host, error) || !run_up_hooks(host, CONFIG_PRE_UP, error))
		return false;
	resolver_update(host);
	host_wait(host, &host->resolver.idle, NAMES_LIMIT_S);
	if (reconcile(host, &host->file, error) < 0 || !link_watch_start(host, error) ||
	    !run_up_hooks(host, CONFIG_POST_UP, error))
		return false;
	host->state.was_up = 1;
	if (!host_save(host, error))
		return false;
	/* A hook's last change may be heard only now. */
	supervisor_sync(host);
	return !ev_is_active(&host->save_timer) || host_save(host, error);
}

static int reload(struct host *host, struct error *error)
{
	struct loaded other;
	int failure = follow_read_again(host, &other, error);

	if (!failure)
		failure = reconcile(host, &other, error);
	loaded_fini(&other);
	return failure;
}

/* The unit starts us again after every status but 2. A first start that fails runs no down hook, so
 * each further try would add the same firewall rules once more. And a stop must stay a stop. */
static bool is_systemd_service(void)
{
	const char *text = getenv("SYSTEMD_EXEC_PID");
	uint64_t pid;

	return text && number_parse(&pid, text, INT_MAX) && (pid_t)pid == getpid();
}

static enum exit_status run_locked(struct host *host)
{
	struct error error;
	int failure = find_remains(host, &error);
	const bool adopting = host->network.ifindex != 0;

	if (failure && failure != -ENOENT)
		return fail(&error);
	if (!failure && !adopting) {
		log_info("removing what is left of an earlier run");
		teardown(host, false);
	}
	if (!acquire(host, adopting, &error))
		return fail(&error);
	warn_of_cut_hook(&host->state);
	if (!bring_up(host, &error)) {
		const bool is_final = host->stop_wanted || (!adopting && host->has_run_hook);

		if (!adopting || host->stop_wanted)
			teardown(host, host->state.was_up);
		fail(&error);
		return is_final && is_systemd_service() ? EXIT_USAGE : EXIT_FAILED;
	}
	log_info("%s, on UDP port %u", adopting ? "adopted after a crash" : "up",
		 host->sockets.ports[PORT_MAIN].number);
	host_serve(host, reload);

	bool done = teardown(host, true);

	log_info("down");
	if (done)
		return EXIT_OK;
	return is_systemd_service() ? EXIT_USAGE : EXIT_FAILED;
}

static int read_file_again(struct host *host, struct error *error)
{
	struct loaded now;
	int failure = follow_read_again(host, &now, error);

	if (!failure) {
		loaded_fini(&host->file);
		host->file = now;
	}
	return failure;
}

/* The host that is waited for may be stopping cleanly, and write the file for SaveConfig. */
static int take_lock_when_free(struct host *host, struct error *error)
{
	pid_t holder = 0;
	int lock, tries = 0;

	do
		lock = lock_take(host->name, &holder, error);
	while (busy_try_again(lock, &tries));

	const int failure = lock >= 0 && tries ? read_file_again(host, error) : 0;

	if (failure)
		lock_release(lock, host->name);
	return failure ? failure : lock;
}

enum exit_status tunnel_run(struct host *host)
{
	struct error error;
	int lock = prepare(host, &error) ? take_lock_when_free(host, &error) : -1;

	if (lock < 0)
		return fail(&error);

	enum exit_status status = run_locked(host);

	host_fini(host);
	lock_release(lock, host->name);
	return status;
}

/* Asks a running host to stop, once, and waits for its lock. */
static int take_lock_from_host(const char *name, struct error *error)
{
	pid_t holder = 0, asked = 0;
	int lock = lock_take(name, &holder, error);

	for (int tries = 0; lock == -EBUSY && holder > 0 && tries < STOP_TRIES; tries++) {
		if (holder != asked && kill(holder, SIGTERM) < 0 && errno != ESRCH) {
			error_set(error, "cannot stop process %d: %m", holder);
			break;
		}
		asked = holder;
		usleep(RETRY_US);
		lock = lock_take(name, &holder, error);
	}
	return lock;
}

enum exit_status tunnel_down(struct host *host)
{
	struct error error;
	int lock = prepare(host, &error) ? take_lock_from_host(host->name, &error) : -1;

	if (lock < 0)
		return fail(&error);

	enum exit_status status = EXIT_OK;
	int failure = find_remains(host, &error);

	if (failure == -ENOENT && if_nametoindex(host->name)) {
		error_set(&error, "the interface is left alone, since " STATE_DIRECTORY
				  " has no record of it");
		failure = -EEXIST;
	}
	if (failure && failure != -ENOENT)
		status = fail(&error);
	if (!failure && !teardown(host, host->state.was_up))
		status = EXIT_FAILED;
	lock_release(lock, host->name);
	return status;
}
