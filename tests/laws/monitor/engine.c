/* The request path: from a client's socket, through the engine's queue, to the node and the host.
 */
#include "crypto/init.h"
#include "daemon/engine/control/server.h"
#include "daemon/engine/core/changes.h"
#include "daemon/engine/core/traffic.h"
#include "daemon/engine/events.h"
#include "daemon/engine/from_monitor.h"
#include "tests/laws/law.h"
#include "tests/laws/monitor/heap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define KEY_TAIL "00000000000000000000000000000000000000000000000000000000000000"
/* More turns of the loop than any step here takes. Nothing waits for another process. */
#define TURNS 16

/* An engine without its sandbox, its worker and its descriptors. The harness plays the host. */
static struct {
	struct engine engine;
	int host_fd, listener;
	bool gave_up;
	char heard[4096];
} rig;

static void on_end(void *owner, int error)
{
	(void)owner, (void)error;
	rig.gave_up = true;
}

static void open_rig(void)
{
	struct engine *engine = &rig.engine;
	int ends[2];

	*engine = (struct engine){.loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV)};
	STAILQ_INIT(&engine->changes);
	TAILQ_INIT(&engine->clients);
	LAW_CHECK(engine->loop && traffic_init(engine, -1));
	while (!engine->node)
		engine->node = node_new(&(struct node_setup){.wire = &engine->traffic.wire,
							     .rng = crypto_rng(),
							     .on_event = events_on_node,
							     .context = engine});
	LAW_CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	channel_open(&engine->monitor, ends[0],
		     &(struct channel_setup){engine->loop, from_monitor_rules, HOST_MESSAGE_COUNT,
					     on_end, engine});
	rig.host_fd = ends[1];
	rig.gave_up = false;

	/* With no path, the kernel picks a fresh abstract name. */
	rig.listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	LAW_CHECK(rig.listener >= 0);
	LAW_CHECK(bind(rig.listener, &(struct sockaddr){.sa_family = AF_UNIX},
		       sizeof(sa_family_t)) == 0);
	LAW_CHECK(listen(rig.listener, 1) == 0);
	control_serve(engine, rig.listener);
}

static void close_rig(void)
{
	struct engine *engine = &rig.engine;

	control_stop(engine);
	changes_drop(engine);
	channel_close(&engine->monitor);
	node_free(engine->node);
	traffic_fini(engine);
	ev_loop_destroy(engine->loop);
	close(rig.host_fd);
	close(rig.listener);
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
	while (rig.engine.client_count == 0) /* It pauses after it could not take a client. */
		ev_run(rig.engine.loop, EVRUN_ONCE);
	hear(fd);
	close(fd);
	while (rig.engine.client_count)
		ev_run(rig.engine.loop, EVRUN_ONCE);
	return strstr(rig.heard, "errno=0\n\n") != NULL;
}

static bool has_peer(uint8_t first_byte)
{
	const struct instant now = instant_now();
	struct peer_status peer;

	return node_find_peer(rig.engine.node, &(struct dh_public){{first_byte}}, &peer, &now);
}

/* The host hears of a change exactly if it was made, and a client is never told a wrong result. */
static void serve_client(void)
{
	open_rig();

	const bool set = ask("set=1\npublic_key=09" KEY_TAIL "\nallowed_ip=10.0.0.0/8\n"
			     "public_key=0a" KEY_TAIL "\nallowed_ip=fd00::/64\n\n");
	const bool refused = !set && rig.heard[0], made = has_peer(9);

	LAW_CHECK(!refused || (strcmp(rig.heard, "errno=-12\n\n") == 0 && !made));
	LAW_CHECK(made == has_peer(10) && (made || !set) && (set || heap_has_failed()));
	LAW_CHECK((hear(rig.host_fd) > 0) == made);
	if (ask("get=1\n\n"))
		LAW_CHECK((strstr(rig.heard, "allowed_ip=fd00::/64\n") != NULL) == made);
	else
		LAW_CHECK(heap_has_failed());
	LAW_CHECK(!rig.gave_up);
	close_rig();
}

LAW(G2, a_request_may_lack_memory_at_any_step, 1)
{
	log_set_level(LOG_LEVEL_SILENT);
	heap_fail_each(serve_client);
}

static void tell(uint32_t type, const void *body, size_t len)
{
	send(rig.host_fd, &(struct message_header){type, (uint32_t)len},
	     sizeof(struct message_header), MSG_NOSIGNAL);
	send(rig.host_fd, body, len, MSG_NOSIGNAL);
}

/* The second request must wait behind the first, which waits for its sockets. Results name no
 * request, so they come in order or not at all. */
static void serve_host(void)
{
	static const char first[] = "fwmark=1\npublic_key=09" KEY_TAIL "\n";
	static const char second[] = "public_key=0a" KEY_TAIL "\n";
	const struct sockets_grant grant = {.mark = 1, .ports = {UDP_PORT_CLOSED, UDP_PORT_CLOSED}};
	struct {
		struct message_header header;
		int32_t value;
	} answers[3];

	open_rig();
	tell(HOST_REQUEST, first, strlen(first));
	tell(HOST_REQUEST, second, strlen(second));

	const size_t wish_len = sizeof(struct message_header) + sizeof(struct sockets_wish);
	size_t len = hear(rig.host_fd);

	LAW_CHECK(len == wish_len || (len == 0 && rig.gave_up));
	tell(HOST_SOCKETS, &grant, sizeof(grant));
	len = hear(rig.host_fd);
	memcpy(answers, rig.heard, sizeof(answers));
	LAW_CHECK(rig.gave_up ? heap_has_failed() : len == sizeof(answers));
	if (!rig.gave_up) {
		LAW_CHECK(answers[0].header.type == ENGINE_TOOK_SOCKETS);
		LAW_CHECK(answers[0].value == has_peer(9) &&
			  rig.engine.traffic.mark == has_peer(9));
		LAW_CHECK(answers[1].value == (has_peer(9) ? 0 : -ENOMEM));
		LAW_CHECK(answers[2].value == (has_peer(10) ? 0 : -ENOMEM));
		LAW_CHECK((has_peer(9) && has_peer(10)) || heap_has_failed());
	}
	close_rig();
}

LAW(G2, requests_of_the_host_are_answered_in_order_whatever_fails, 1)
{
	log_set_level(LOG_LEVEL_SILENT);
	heap_fail_each(serve_host);
}
