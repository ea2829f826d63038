/* The request path: from a client's socket, to the monitor, and back to the node.
 */
#include "crypto/init.h"
#include "daemon/engine/control/commands.h"
#include "daemon/engine/control/server.h"
#include "daemon/engine/core/traffic.h"
#include "daemon/engine/events.h"
#include "daemon/engine/from_monitor.h"
#include "daemon/ipc/pack.h"
#include "tests/laws/law.h"
#include "tests/laws/monitor/heap.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define KEY_TAIL "00000000000000000000000000000000000000000000000000000000000000"
/* More turns of the loop than any step here takes. Nothing waits for another process. */
#define TURNS 16

/* An engine without its sandbox, its worker and its descriptors. The harness plays the monitor. */
static struct {
	struct engine engine;
	int monitor_fd, listener;
	bool gave_up;
	char heard[4096];
} rig;

static void on_end(struct channel *channel, int error)
{
	(void)channel, (void)error;
	rig.gave_up = true;
}

static void open_rig(void)
{
	struct engine *engine = &rig.engine;
	int ends[2];

	*engine = (struct engine){.loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV)};

	signal(SIGPIPE, SIG_IGN); /* As engine_main() does. */
	TAILQ_INIT(&engine->clients);
	LAW_CHECK(engine->loop && traffic_init(engine, -1));
	while (!engine->node)
		engine->node = node_new(&(struct node_setup){.wire = &engine->traffic.wire,
							     .rng = crypto_rng(),
							     .on_event = events_on_node,
							     .context = engine});
	LAW_CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	channel_open(&engine->monitor, ends[0],
		     &(struct channel_setup){engine->loop, from_monitor_rules,
					     MONITOR_MESSAGE_COUNT, on_end, engine});
	rig.monitor_fd = ends[1];
	rig.gave_up = false;

	/* With no path, the kernel picks a fresh abstract name. */
	rig.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	LAW_CHECK(rig.listener >= 0);
	LAW_CHECK(bind(rig.listener, &(struct sockaddr){.sa_family = AF_UNIX},
		       sizeof(sa_family_t)) == 0);
	LAW_CHECK(listen(rig.listener, 1) == 0);
	control_serve(engine, rig.listener, false);
}

static void close_rig(void)
{
	struct engine *engine = &rig.engine;

	control_stop(engine);

	channel_close(&engine->monitor);
	node_free(engine->node);
	traffic_fini(engine);
	ev_loop_destroy(engine->loop);
	close(rig.monitor_fd);
}

/* Lets the engine work, and reads what has come to @fd into @rig.heard. Returns its length. */
static size_t hear(int fd)
{
	for (int i = 0; i < TURNS; i++)
		ev_run(rig.engine.loop, EVRUN_NOWAIT);

	const ssize_t got = read(fd, rig.heard, sizeof(rig.heard) - 1);
	const size_t len = got > 0 ? (size_t)got : 0;

	rig.heard[len] = '\0';
	return len;
}

/* Returns whether the answer reports success. It is left in @rig.heard. */
static bool ask(const char *request)
{
	struct sockaddr_un address;
	socklen_t len = sizeof(address);
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	LAW_CHECK(fd >= 0 && getsockname(rig.listener, (void *)&address, &len) == 0);
	LAW_CHECK(connect(fd, (void *)&address, len) == 0);
	LAW_CHECK(write(fd, request, strlen(request)) == (ssize_t)strlen(request));
	while (rig.engine.entrances->client_count ==
	       0) /* It pauses after it could not take a client. */
		ev_run(rig.engine.loop, EVRUN_ONCE);
	hear(fd);
	close(fd);
	commands_on_answer(&rig.engine, &(struct errand_answer){.errand = ENGINE_SET,
								.last_ticket = UINT64_MAX});
	while (rig.engine.entrances->client_count)
		ev_run(rig.engine.loop, EVRUN_NOWAIT);
	return strstr(rig.heard, "errno=0\n\n") != NULL;
}

static bool has_peer(uint8_t first_byte)
{
	const struct instant now = instant_now();
	struct peer_status peer;

	return node_find_peer(rig.engine.node, &(struct dh_public){{first_byte}}, &peer, &now);
}

static void tell(uint32_t type, const void *body, size_t len)
{
	send(rig.monitor_fd, &(struct message_header){type, (uint32_t)len},
	     sizeof(struct message_header), MSG_NOSIGNAL);
	send(rig.monitor_fd, body, len, MSG_NOSIGNAL);
}

/* A client changes nothing by itself. The monitor hears of its whole request, or of none of it. */
static void serve_client(void)
{
	static const char body[] = "public_key=09" KEY_TAIL "\nallowed_ip=10.0.0.0/8\n"
				   "public_key=0a" KEY_TAIL "\nallowed_ip=fd00::/64\n";
	const size_t skipped = sizeof(struct message_header) + sizeof(uint64_t);
	char request[sizeof(body) + 16];

	open_rig();
	snprintf(request, sizeof(request), "set=1\n%s\n", body);
	LAW_CHECK(!ask(request) && !has_peer(9));

	const bool refused = rig.heard[0];

	LAW_CHECK(!refused || strcmp(rig.heard, "errno=-12\n\n") == 0);
	if (hear(rig.monitor_fd))
		LAW_CHECK(!refused && strcmp(rig.heard + skipped, body) == 0);
	else
		LAW_CHECK(heap_has_failed());
	LAW_CHECK(ask("get=1\n\n") || heap_has_failed());
	close_rig();
}

LAW(G2, a_request_may_lack_memory_at_any_step, 1)
{
	log_set_level(LOG_LEVEL_SILENT);
	heap_fail_each(serve_client);
}

static struct message *packed;

/* Its result says what became of it, and its sockets count only if it was made. */
static void serve_monitor(void)
{
	const struct sockets_grant grant = {.mark = 1, .ports = {UDP_PORT_CLOSED, UDP_PORT_CLOSED}};
	struct {
		struct message_header header;
		int32_t value;
	} answer;

	open_rig();
	tell(MONITOR_SOCKETS, &grant, sizeof(grant));
	tell(MONITOR_REQUEST, packed->body, packed->header.len);

	const size_t len = hear(rig.monitor_fd);
	const bool made = has_peer(9);

	memcpy(&answer, rig.heard, sizeof(answer));
	LAW_CHECK(made == has_peer(10) && rig.engine.traffic.mark == made);
	LAW_CHECK(made || heap_has_failed());
	LAW_CHECK(rig.gave_up ? heap_has_failed() : len == sizeof(answer));
	LAW_CHECK(rig.gave_up ||
		  (answer.header.type == ENGINE_RESULT && answer.value == (made ? 0 : -ENOMEM)));
	close_rig();
}

LAW(G2, a_request_of_the_monitor_is_made_whole_or_refused, 1)
{
	struct request_peer blocks[] = {{.public_key = {{9}}}, {.public_key = {{10}}}};

	packed = request_pack(&(struct request){.peers = blocks, .peer_count = ARRAY_LEN(blocks)});
	LAW_CHECK(packed);
	log_set_level(LOG_LEVEL_SILENT);
	heap_fail_each(serve_monitor);
	message_free(packed);
}
