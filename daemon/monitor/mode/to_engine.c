#include "daemon/monitor/mode/to_engine.h"

#include "daemon/monitor/mode/apply_file.h"
#include "daemon/monitor/mode/from_engine.h"
#include "daemon/monitor/process/cores.h"

static void give_socket(struct monitor *m, const struct control_socket *socket)
{
	if (socket->fd >= 0)
		channel_post(&m->supervisor.channel,
			     message_with_fd(message_new(socket == &m->status ? MONITOR_SERVE_STATUS
									      : MONITOR_SERVE,
							 NULL, 0),
					     socket->fd));
}

static void on_part_restored(const struct change *change, int error, const struct error *why)
{
	if (error && error != -EPIPE)
		supervisor_restart(&((struct monitor *)change->context)->supervisor, why->text);
}

/* Clients wait until now, or one could add a peer before its Rosenpass settings were there. */
static void on_restored(const struct change *change, int error, const struct error *why)
{
	struct monitor *m = change->context;

	on_part_restored(change, error, why);
	if (error)
		return;
	m->supervisor.serving = m->supervisor.has_served = true;
	link_watch_tell(&m->link_watch);
	engine_tell_news(m);
	give_socket(m, &m->control);
	give_socket(m, &m->status);
}

/* The writes of one direction go one at a time, so more lanes than this would only wait. */
#define AUTO_LANES_MAX 8

static size_t count_lanes(const struct monitor *m)
{
	if (m->file.config.threads)
		return m->file.config.threads;

	const size_t cores = m->mode == CONFIG_KEYS_ONLY ? 1 : cores_count();

	return MIN(cores, AUTO_LANES_MAX);
}

static struct message *setup_message(const struct monitor *m)
{
	const struct tun_device *tun = &m->interface.tun;
	struct engine_setup setup = {
		.keys_only = m->mode == CONFIG_KEYS_ONLY,
		.tun_offloads = tun->offloads,
		.lane_count = count_lanes(m),
		.lanes_may_rest = !m->file.config.threads,
		.cipher = aead_current_path(),
		.log_level = log_level(),
		.id = sandbox_own_id(),
	};

	snprintf(setup.name, sizeof(setup.name), "%s", m->name);
	snprintf(setup.config_path, sizeof(setup.config_path), "%s",
		 m->config_path ? m->config_path : "");

	struct message *message = message_new(MONITOR_SETUP, &setup, sizeof(setup));

	return tun->fd >= 0 ? message_with_fd(message, tun->fd) : message;
}

/* The settings come first and alone, so that no peer is ever without them. */
static void on_launch(void *owner)
{
	struct monitor *m = owner;
	struct change settings = {.kind = CHANGE_RESTORES,
				  .keys = &m->file.keys,
				  .on_done = on_part_restored,
				  .context = m};
	struct change peers = {.kind = CHANGE_RESTORES, .on_done = on_restored, .context = m};

	m->engine_threads = m->file.config.threads;
	channel_post(&m->supervisor.channel, setup_message(m));
	engine_tell_stamp_floor(m);
	if (apply_settings(m, &settings.request) < 0 ||
	    model_to_request(&peers.request, &m->running.model) < 0 ||
	    model_add_calls(&peers.request, &m->running.model) < 0)
		supervisor_restart(&m->supervisor, "out of memory");
	peers.request.has_listen_port = peers.request.has_fwmark = false;
	changes_submit(&m->changes, &settings);
	changes_submit(&m->changes, &peers);
}

/* A reload that was asked for still takes place, though nobody is left to answer. */
static void on_loss(void *owner)
{
	struct monitor *m = owner;

	m->chores.reloads = m->chores.saves = m->chores.being_served = (struct tickets){0};
	m->told_news = (struct monitor_news){0};
	m->link_watch.awaits_sources = false;
	offers_fini(&m->offers);
	changes_on_loss(&m->changes);
	key_outs_expire(&m->file.outs, &m->sidecar);
}

/* Without a file, removing the socket is how wg-quick and others ask a daemon to stop. */
static void before_sleep(struct ev_loop *ev, ev_prepare *watcher, int events)
{
	struct monitor *m = CONTAINER_OF(watcher, struct monitor, before_sleep);

	(void)events;
	engine_tell_news(m);
	door_follow(&m->door, &m->supervisor, &m->sockets.tcp);
	if (control_socket_is_lost(&m->status) && control_socket_remake(&m->status) &&
	    m->supervisor.serving)
		give_socket(m, &m->status);
	if (!control_socket_is_lost(&m->control) || m->loop.stop_wanted)
		return;
	if (!m->config_path) {
		log_info("the control socket has been removed");
		m->loop.stop_wanted = true;
		ev_break(ev, EVBREAK_ONE);
	} else if (control_socket_remake(&m->control) && m->supervisor.serving) {
		give_socket(m, &m->control);
	}
}

bool engine_start(struct monitor *m, struct error *error)
{
	if (m->mode == CONFIG_TUNNEL) {
		clock_file_open(&m->clock, m->name, &m->file.config);
		control_socket_open_status(&m->status, m->name);
	}
	control_socket_watch(&m->status, m->loop.ev);
	control_socket_watch(&m->control, m->loop.ev);
	ev_prepare_init(&m->before_sleep, before_sleep);
	ev_prepare_start(m->loop.ev, &m->before_sleep);
	return supervisor_start(
		&m->supervisor,
		&(struct supervisor_setup){&m->loop, from_engine_rules, m, on_launch, on_loss},
		error);
}
