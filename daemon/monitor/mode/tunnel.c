/* `wgd -c FILE`.
 *
 * Only a deliberate stop gives the tunnel's traffic back to the other links. After a crash the link
 * stays, without carrier, and the next start adopts it. For a restart, and under KillSwitch, the
 * link goes and the holds stay. */
#include "base/number.h"
#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/mode/reconcile.h"
#include "daemon/monitor/mode/remains.h"
#include "daemon/monitor/mode/saving.h"
#include "daemon/monitor/mode/serve.h"
#include "daemon/monitor/mode/teardown.h"
#include "daemon/monitor/mode/to_engine.h"
#include "daemon/monitor/process/retry.h"
#include "daemon/monitor/state/lock.h"

#include <stdlib.h>
#include <unistd.h>

/* A start waits this long for names, so that the MTU and the routes can follow their addresses. */
#define NAMES_LIMIT_S 2
#define SYNC_LIMIT_S 5

static bool load_again(struct monitor *m, struct error *error)
{
	struct config_file now;

	if (apply_load(m, &now, error) < 0)
		return false;
	config_file_fini(&m->file);
	m->file = now;
	key_store_keep(&m->keys, &m->file.keys);
	return true;
}

/* Without a record of what the hooks did, or after a stop that was cut short, they are run as for a
 * restart. */
static void undo_hooks(struct monitor *m)
{
	struct error error;

	teardown_keep_rules(m);

	if (!hooks_run(&m->hooks, &m->file.config, CONFIG_PRE_DOWN, &error))
		log_warning("%s", error.text);
	interface_reset(&m->interface);
	if (!hooks_run(&m->hooks, &m->file.config, CONFIG_POST_DOWN, &error))
		log_warning("%s", error.text);
}

static bool take_over(struct monitor *m, enum remains remains, struct error *error)
{
	const bool is_half_down = m->hooks.begun[CONFIG_PRE_DOWN] && m->interface.ifindex;

	if (remains != REMAINS_UNRECORDED && m->file.config.save_config &&
	    (m->was_up || m->running.is_unsaved)) {
		saving_finish(m);
		if (!load_again(m, error))
			return false;
	} else {
		m->running.is_unsaved = 0;
	}
	if (m->was_up && (remains == REMAINS_UNRECORDED || is_half_down))
		undo_hooks(m);
	if (remains != REMAINS_RECORDED || !m->interface.ifindex || is_half_down)
		teardown_forget_link(m);
	m->hooks.begun[CONFIG_PRE_DOWN] = m->hooks.begun[CONFIG_POST_DOWN] = 0;
	return true;
}

/* The port from before a crash is kept if it is free, unless the file has been given another. */
static int bind_ports(struct monitor *m, struct error *error)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	const struct config *config = &m->file.config;
	const uint16_t before = m->running.model.listen_port;
	const bool is_edited =
		config->listen_port &&
		setting_spell(&text, SETTING_LISTEN_PORT, config, NULL) !=
			m->running.baseline.interface.fingerprints[SETTING_LISTEN_PORT];
	const bool was_drawn = m->sockets.is_drawn;
	int failure = -EADDRINUSE;

	sockets_fini(&m->sockets);
	m->sockets.mark = m->running.model.fwmark;
	if (before && !is_edited)
		failure = sockets_bind(&m->sockets, PORT_MAIN, before, error);
	m->sockets.is_drawn = !config->listen_port && (failure || was_drawn);
	if (failure)
		failure = sockets_bind(&m->sockets, PORT_MAIN, config->listen_port, error);
	if (!failure && config->tcp_port)
		failure = sockets_bind_tcp(&m->sockets, config->tcp_port, error);
	if (!failure && config->rosenpass_port)
		failure = sockets_bind(&m->sockets, PORT_ROSENPASS, config->rosenpass_port, error);
	return failure;
}

static int try_acquire(struct monitor *m, bool is_adopting, struct error *error)
{
	int failure =
		m->interface.tun.fd < 0 ? interface_open(&m->interface, is_adopting, error) : 0;

	if (!failure && m->control.fd < 0)
		failure = control_socket_open(&m->control, m->name, error);
	return failure ? failure : bind_ports(m, error);
}

static bool acquire(struct monitor *m, bool is_adopting, struct error *error)
{
	int failure, tries = 0;

	do
		failure = try_acquire(m, is_adopting, error);
	while (is_adopting && retry_if_busy(failure, &tries));
	if (failure || (!is_adopting && !interface_prepare(&m->interface, error)))
		return false;
	state_file_write(&m->state);
	return interface_persist(&m->interface, error);
}

void tunnel_revive(struct monitor *m)
{
	struct error error;

	if (!acquire(m, true, &error) || !engine_start(m, &error))
		log_warning("the hooks cannot use wg: %s", error.text);
}

static bool run_up_hooks(struct monitor *m, enum config_hook kind, struct error *error)
{
	if (m->was_up ||
	    !(m->file.config.hooks[CONFIG_PRE_UP].count || m->file.config.hooks[kind].count))
		return true;
	keeper_begin_hooks(&m->keeper);

	const bool ran = hooks_run(&m->hooks, &m->file.config, kind, error);

	keeper_end_hooks(&m->keeper);
	changes_sync(&m->changes, SYNC_LIMIT_S);
	running_note_hooks_peers(&m->running, &m->file.config);
	return ran;
}

static void note_pre_up_prefixes(struct monitor *m)
{
	const struct model_peer *peer;
	const struct model_prefix *held;

	if (m->was_up || m->hooks.begun[CONFIG_POST_UP] || !m->hooks.begun[CONFIG_PRE_UP])
		return;
	item_list_fini(&m->pre_up_prefixes);
	TAILQ_FOREACH (peer, &m->running.model.peers, link)
		TAILQ_FOREACH (held, &peer->prefixes, link)
			item_list_add(&m->pre_up_prefixes,
				      &(struct item){.kind = ITEM_ROUTE, .prefix = held->prefix});
}

/* An endpoint in the file counts for more than where the peer was before the restart. */
static void call_known_peers(struct monitor *m)
{
	struct change change = {.kind = CHANGE_DECIDED, .request = m->running.recall};

	m->running.recall = (struct request){0};
	for (size_t i = 0; i < change.request.peer_count; i++) {
		struct request_peer *block = &change.request.peers[i];
		const struct model_peer *peer = model_find(&m->running.model, &block->public_key);

		if (peer && endpoint_is_set(&peer->endpoint))
			block->endpoint = (struct endpoint){0};
	}
	changes_submit(&m->changes, &change);
}

static void warn_of_cut_hook(const struct monitor *m)
{
	const uint32_t pre = m->hooks.begun[CONFIG_PRE_UP], post = m->hooks.begun[CONFIG_POST_UP];

	if (!m->was_up && (pre || post))
		log_warning("%s %u may not have finished before the crash, and is not run again",
			    post ? "PostUp" : "PreUp", post ? post : pre);
}

static bool bring_up(struct monitor *m, struct error *error)
{
	warn_of_cut_hook(m);
	if (!engine_start(m, error) || !run_up_hooks(m, CONFIG_PRE_UP, error) ||
	    (config_file_is_stale(&m->file) && !load_again(m, error)) || !apply_begin(m, error))
		return false;
	note_pre_up_prefixes(m);
	main_loop_wait(&m->loop, &m->resolver.idle, NAMES_LIMIT_S);
	if (reconcile(m, &m->file, RELOAD_EDITS, error) < 0 ||
	    !link_watch_start(&m->link_watch, error) || !run_up_hooks(m, CONFIG_POST_UP, error))
		return false;
	if (m->keeper.made.from_hooks.items.items.len) {
		from_hooks_drop_spare_holds(&m->keeper.made.from_hooks);
		keeper_repair(&m->keeper);
	}
	from_hooks_release_rules(&m->keeper.made.from_hooks, &m->interface.netlink);
	call_known_peers(m);
	m->was_up = 1;
	hooks_note_up(&m->hooks, &m->file.config);
	m->news.hooks_changed = hooks_have_changed(&m->hooks, &m->file.config);
	changes_sync(&m->changes, SYNC_LIMIT_S);
	state_file_write(&m->state);
	return true;
}

/* The unit starts us again after every status but 2. A first start that fails runs no down hook, so
 * each further try would add the same firewall rules once more. And a stop must stay a stop. */
static enum exit_status final_failure(void)
{
	const char *text = getenv("SYSTEMD_EXEC_PID");
	uint64_t pid;

	return text && number_parse(&pid, text, INT_MAX) && (pid_t)pid == getpid() ? EXIT_USAGE
										   : EXIT_FAILED;
}

/* @was_held is whether an earlier run had left the traffic held. */
static bool stop(struct monitor *m, bool was_held)
{
	const bool is_deliberate = m->loop.stop_wanted && !m->loop.restart_wanted;
	const bool holds = m->file.config.kill_switch || m->loop.restart_wanted ||
			   (was_held && !is_deliberate);
	const bool is_done = teardown(m, holds);

	if (holds)
		log_info("down; its traffic stays blocked until the next start, or --down");
	return is_done;
}

static enum exit_status run_locked(struct monitor *m)
{
	struct error error;
	const enum remains remains = remains_find(m, &error);
	const bool is_adopting = m->interface.ifindex != 0,
		   was_held = made_anything(&m->keeper.made);

	if (remains == REMAINS_UNUSABLE || !take_over(m, remains, &error))
		return monitor_fail(&error);
	if (!reconcile_early(m, &m->file.config, &error) || !acquire(m, is_adopting, &error) ||
	    !bring_up(m, &error)) {
		const bool is_final = m->loop.stop_wanted || (!is_adopting && m->hooks.has_run);

		monitor_fail(&error);
		if (!is_adopting || m->loop.stop_wanted)
			stop(m, was_held);
		return is_final ? final_failure() : EXIT_FAILED;
	}
	log_info("%s, on UDP port %u", is_adopting ? "adopted after a crash" : "up",
		 m->sockets.ports[PORT_MAIN].number);
	serve(m, reconcile);

	const bool is_done = stop(m, false);

	if (!made_anything(&m->keeper.made))
		log_info("down");
	return is_done ? EXIT_OK : final_failure();
}

/* Until we have the lock, whoever changes the file has no daemon to tell. */
enum exit_status tunnel_run(struct monitor *m)
{
	struct error error;
	pid_t holder = 0;
	int lock, tries = 0;

	if (!remains_prepare(m, &error))
		return monitor_fail(&error);
	do
		lock = lock_take(m->name, &holder, &error);
	while (retry_if_busy(lock, &tries));
	if (lock < 0)
		return monitor_fail(&error);

	const enum exit_status status = !config_file_is_stale(&m->file) || load_again(m, &error)
						? run_locked(m)
						: monitor_fail(&error);

	monitor_fini(m);
	lock_release(lock, m->name);
	return status;
}
