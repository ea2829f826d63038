#include "daemon/monitor/mode/monitor.h"

#include "base/time/now.h"
#include "config/request/model.h"
#include "daemon/monitor/process/notify.h"

#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Writing the state takes time in the size of the configuration. A storm of changes may spend one
 * part in this many on it. */
#define SAVE_SHARE 10

/* Bounds the model, so that an engine cannot fill our memory. A prefix weighs 1, which is under 64
 * bytes of text: the whole still fits one message. */
#define PEER_WEIGHT 5
#define MODEL_WEIGHT_MAX (MESSAGE_TEXT_MAX / 64)

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
	struct host *host = ev_userdata(loop);

	(void)events;
	if (watcher->signum == SIGHUP)
		host->reload_wanted = true;
	else
		host->stop_wanted = true;
}

bool host_save(struct host *host, struct error *error)
{
	const uint64_t start_ns = instant_now().ns;
	struct request *model = &host->state.model;

	ev_timer_stop(host->loop, &host->save_timer);
	if (host->sockets.ports[PORT_MAIN].number)
		sockets_describe(&host->sockets, model);

	bool saved = request_compact(model) == 0;

	if (!saved)
		error_set(error, "out of memory");
	else if (host->keeps_state)
		saved = state_write(&host->state, &host->file.names, host->name, error);
	host->next_save_ns = start_ns + SAVE_SHARE * (instant_now().ns - start_ns);
	return saved;
}

static void on_save_due(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct error error;

	(void)watcher, (void)events;
	if (!host_save(ev_userdata(loop), &error))
		log_warning("the latest change would not survive a crash: %s", error.text);
}

void host_save_soon(struct host *host)
{
	const uint64_t now_ns = instant_now().ns;

	if (ev_is_active(&host->save_timer))
		return;
	ev_timer_set(&host->save_timer,
		     (double)(MAX(host->next_save_ns, now_ns) - now_ns) / NS_PER_S, 0);
	ev_timer_start(host->loop, &host->save_timer);
}

bool host_file_is_applied(const struct host *host)
{
	return secret_equal(&host->state.file_digest, &host->file.digest, sizeof(struct key_id));
}

static size_t weight_of(const struct request *request)
{
	size_t weight = PEER_WEIGHT * request->peer_count;

	for (size_t i = 0; i < request->peer_count; i++)
		weight += request->peers[i].prefix_count;
	return weight;
}

static bool make_room_in_model(struct host *host, size_t weight)
{
	/* The first change may meet a model that was read from the state file. */
	if (!host->model_weight || host->model_weight + weight > MODEL_WEIGHT_MAX) {
		if (request_compact(&host->state.model) < 0)
			return false;
		host->model_weight = weight_of(&host->state.model);
	}
	host->model_weight += weight;
	return host->model_weight <= MODEL_WEIGHT_MAX;
}

void host_record(struct host *host, struct request *change)
{
	/* A new engine would get a configuration without the change, so it is undone at once. */
	if (!make_room_in_model(host, weight_of(change)) ||
	    request_append(&host->state.model, change) < 0)
		supervisor_restart(host, "there is no room to record a change");
	request_fini(change);
	host_save_soon(host);
}

void host_init(struct host *host, const char *name)
{
	*host = (struct host){
		.name = name,
		.tun.fd = -1,
		.network.name = name,
		.sockets = SOCKETS_CLOSED,
		.control.fd = -1,
	};
	ev_timer_init(&host->save_timer, on_save_due, 0, 0);
	STAILQ_INIT(&host->supervisor.submissions);
}

/* Each Rosenpass public key takes a descriptor. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool host_start_loop(struct host *host, struct error *error)
{
	static const int signals[ARRAY_LEN(host->signals)] = {SIGTERM, SIGINT, SIGHUP};

	raise_descriptor_limit();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	host->loop = ev_default_loop(EVBACKEND_POLL | EVFLAG_NOENV);
	if (!host->loop) {
		error_set(error, "cannot start the event loop");
		return false;
	}
	ev_set_userdata(host->loop, host);
	for (size_t i = 0; i < ARRAY_LEN(signals); i++) {
		ev_signal_init(&host->signals[i], on_signal, signals[i]);
		ev_signal_start(host->loop, &host->signals[i]);
	}
	notify_start(host->loop);
	return true;
}

void host_fini(struct host *host)
{
	if (host->loop) {
		resolver_stop(host);
		supervisor_stop(host);
		link_watch_stop(host);
		ev_timer_stop(host->loop, &host->save_timer);
	}
	control_socket_close(&host->control);
	sockets_fini(&host->sockets);
	tun_close(&host->tun);
	netlink_close(&host->network.netlink);
	loaded_fini(&host->file);
	state_fini(&host->state);
	buffer_fini(&host->dns_record);
}

static void on_time_up(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)loop, (void)watcher, (void)events;
}

bool host_wait(struct host *host, const bool *done, double limit_s)
{
	ev_timer limit;

	ev_now_update(host->loop);
	ev_timer_init(&limit, on_time_up, limit_s, 0);
	ev_timer_start(host->loop, &limit);
	while (!*done && ev_is_active(&limit))
		ev_run(host->loop, EVRUN_ONCE);
	ev_timer_stop(host->loop, &limit);
	return *done;
}

static void serve_reload(struct host *host, reload_fn *reload)
{
	struct reload_result result = {0};

	host->reload_wanted = false;
	host->served_ticket = host->reload_ticket;
	notify_reloading();
	result.error = reload(host, &result.why);
	if (result.error)
		log_error("not reloaded: %s", result.why.text);
	else
		log_info("reloaded");
	result.ticket = host->served_ticket;
	channel_send(&host->supervisor.channel, HOST_RELOADED, &result, sizeof(result));
}

/* Gives back what reading the file took, which works only while it is not locked. Then keeps the
 * long-term keys out of swap, as far as the limit allows. */
static void settle_memory(struct host *host, struct sandbox *locks)
{
	munlockall();
	malloc_trim(0);
	sandbox_lock_memory(locks);
	mlock2(host, sizeof(*host), MLOCK_ONFAULT);
}

/* The arrays of peers hold preshared keys, and outgrow the heap at some hundreds of peers. */
static void lock_keys(const struct host *host, struct sandbox *locks)
{
	const struct config *file = &host->file.config;
	const struct request *model = &host->state.model;

	sandbox_lock_heap(locks);
	mlock2(file->peers, file->peer_count * sizeof(*file->peers), MLOCK_ONFAULT);
	mlock2(model->peers, model->peer_count * sizeof(*model->peers), MLOCK_ONFAULT);
}

void host_serve(struct host *host, reload_fn *reload)
{
	struct sandbox locks = {0};

	while (!host->stop_wanted) {
		settle_memory(host, &locks);
		lock_keys(host, &locks);
		notify("READY=1");
		while (!host->stop_wanted && !host->reload_wanted) {
			ev_run(host->loop, EVRUN_ONCE);
			lock_keys(host, &locks);
		}
		if (!host->stop_wanted)
			serve_reload(host, reload);
	}
	notify("STOPPING=1");
}
