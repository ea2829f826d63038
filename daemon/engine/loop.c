#include "daemon/engine/loop.h"

#include "crypto/init.h"
#include "daemon/engine/core/alarm.h"
#include "daemon/engine/core/traffic.h"
#include "daemon/engine/door.h"
#include "daemon/engine/events.h"

#include <errno.h>
#include <jansson.h>
#include <unistd.h>

/* Deeper than any call that handles a key on the loop. */
#define STACK_IN_USE_LEN (96 * 1024)

static void tick_if_due(struct engine *engine)
{
	struct lanes *lanes = &engine->traffic.lanes;

	if (node_deadline_ns(engine->node) > instant_now().ns)
		return;
	lanes_unlock(lanes);
	lanes_hold(lanes);

	const struct instant now = instant_now();

	node_tick(engine->node, &now);
	/* Keys expire in a tick, and registers that held them may have been spilled. */
	secret_wipe_stack(STACK_IN_USE_LEN);
	lanes_release(lanes);
	lanes_lock(lanes);
}

static void before_sleep(struct ev_loop *loop, ev_prepare *watcher, int events)
{
	struct engine *engine = CONTAINER_OF(watcher, struct engine, before_sleep);
	const struct wg_device *device = node_device(engine->node);
	struct lanes *lanes = &engine->traffic.lanes;

	(void)loop, (void)events;
	lanes_lock(lanes);
	tick_if_due(engine);
	if (wg_device_has_ready(device)) {
		lanes_unlock(lanes);
		traffic_send_ready(&engine->traffic);
		lanes_lock(lanes);
	}

	const struct instant now = instant_now();
	struct rp_job *job = engine->worker.busy ? NULL : node_take_job(engine->node, &now);

	alarm_follow(engine, false);
	lanes_unlock(lanes);
	if (job)
		worker_run(&engine->worker, job);
	door_dial(engine);
	sandbox_lock_heap(&engine->sandbox);
}

/* Returns 1 if it was pending. libev goes on counting it, as an empty place in its queue. */
static unsigned invoke_if_pending(struct ev_loop *loop, void *watcher)
{
	const int events = ev_clear_pending(loop, watcher);

	if (events)
		ev_invoke(loop, watcher, events);
	return events != 0;
}

/* Only the callbacks named here run beside the lanes. Any other may change what a batch relies on.
 */
static void invoke_pending(struct ev_loop *loop)
{
	struct engine *engine = ev_userdata(loop);
	struct traffic *traffic = &engine->traffic;
	unsigned done = invoke_if_pending(loop, &engine->alarm);

	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			done += invoke_if_pending(loop, &traffic->udp_watchers[port][family]);
	done += invoke_if_pending(loop, &traffic->streams_watcher);
	done += invoke_if_pending(loop, &traffic->tun_watcher);
	done += invoke_if_pending(loop, &engine->before_sleep);

	const bool holds = ev_pending_count(loop) > done;

	if (holds)
		lanes_hold(&traffic->lanes);
	ev_invoke_pending(loop);
	if (holds)
		lanes_release(&traffic->lanes);
}

static void on_job_done(struct worker *worker, struct rp_job *job)
{
	struct engine *engine = CONTAINER_OF(worker, struct engine, worker);
	const struct instant now = instant_now();

	node_finish_job(engine->node, job, &now);
}

static void never_called(struct ev_loop *loop, ev_periodic *watcher, int events)
{
	(void)loop, (void)watcher, (void)events;
}

static bool start_clocks(struct engine *engine)
{
	ev_periodic periodic;

	if (!alarm_start(engine))
		return false;
	ev_prepare_init(&engine->before_sleep, before_sleep);

	/* libev wakes every minute to look for steps of the clock, until it has once had a periodic
	 * watcher. From then on it asks the kernel to tell it. */
	ev_periodic_init(&periodic, never_called, 0, 0, NULL);
	ev_periodic_start(engine->loop, &periodic);
	ev_periodic_stop(engine->loop, &periodic);
	return true;
}

static bool start_node(struct engine *engine, int tun_fd, struct error *error)
{
	const struct node_setup setup = {
		.wire = &engine->traffic.wire,
		.rng = crypto_rng(),
		.keys_only = engine->setup.keys_only,
		.on_event = events_on_node,
		.context = engine,
	};
	bool started = start_clocks(engine) && traffic_init(engine, tun_fd);
	struct node *node = started ? node_new(&setup) : NULL;

	engine->worker.on_done = on_job_done;
	if (node)
		errno = -worker_start(&engine->worker, engine->loop);
	if (!node || errno) {
		error_set(error, "cannot start the engine: %m");
		node_free(node);
		return false;
	}
	engine->node = node;
	if (engine->setup.lane_count > 1)
		wg_device_set_crew(node_device(node), &engine->traffic.lanes.crew);
	ev_set_userdata(engine->loop, engine);
	ev_set_invoke_pending_cb(engine->loop, invoke_pending);
	ev_prepare_start(engine->loop, &engine->before_sleep);
	return true;
}

bool loop_start(struct engine *engine, int tun_fd)
{
	const struct engine_setup *setup = &engine->setup;
	struct error error;

	log_init("wgd", setup->name);
	log_set_level(setup->log_level);
	json_object_seed(0); /* Reads /dev/urandom. */
	if (!aead_use_path(setup->cipher))
		return false;
	if (sandbox_drop_privileges(&engine->sandbox, setup->id, &error) &&
	    start_node(engine, tun_fd, &error) && sandbox_filter(&engine->sandbox, &error))
		return true;
	log_error("%s", error.text);
	return false;
}
