#include "daemon/engine/engine.h"

#include "crypto/init.h"
#include "daemon/engine/control/server.h"
#include "daemon/engine/core/traffic.h"
#include "daemon/engine/from_monitor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

static void on_monitor_gone(struct channel *channel, int error)
{
	struct engine *engine = CONTAINER_OF(channel, struct engine, monitor);

	if (error != -EPIPE && error != -ECONNRESET) {
		log_error("the engine gives up its channel: %s", strerror(-error));
		engine->exit_status = EXIT_FAILURE;
	}
	ev_break(engine->loop, EVBREAK_ALL);
}

/* Frees everything, which wipes every key. */
static void stop(struct engine *engine)
{
	lanes_stop(&engine->traffic.lanes);
	if (engine->node)
		worker_stop(&engine->worker);
	control_stop(engine);
	channel_close(&engine->door);
	node_free(engine->node);
	traffic_fini(engine);
	free(engine->interfaces);
	ev_loop_destroy(engine->loop);
}

int engine_main(void)
{
	/* With so few descriptors poll() beats epoll, which calls back for every packet queued. */
	struct engine engine = {.loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV)};

	if (!engine.loop || !crypto_init())
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, ENGINE_NAME);
	/* A signal to all that are named wgd is the monitor's to act on. */
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGUSR2, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGTTOU, SIG_IGN);
	TAILQ_INIT(&engine.clients);
	channel_open(&engine.monitor, ENGINE_CHANNEL_FD,
		     &(struct channel_setup){
			     .loop = engine.loop,
			     .rules = from_monitor_rules,
			     .rule_count = MONITOR_MESSAGE_COUNT,
			     .on_end = on_monitor_gone,
			     .owner = &engine,
		     });
	ev_run(engine.loop, 0);
	stop(&engine);
	return engine.exit_status;
}
