#include "daemon/doorman/doorman.h"

#include "base/log.h"
#include "daemon/ipc/channel.h"
#include "daemon/ipc/messages.h"
#include "daemon/sandbox/sandbox.h"
#include "tun/packet/deframe.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#define CALLERS_MAX 512
#define CALLERS_PER_SOURCE 64
#define PATIENCE_S 10
#define ACCEPTS_PER_TURN 32
/* A flood of connections gets a few thousand a second through, and so takes little of a core. */
#define PAUSE_S 0.005

struct caller {
	ev_io input; /* Active until it is handed over. */
	ev_timer patience;
	struct endpoint remote;
	uint64_t serial; /* 0 for a free place. */
};

static struct {
	struct ev_loop *loop;
	struct channel engine;
	ev_io listener;
	ev_timer pause;
	uint64_t last_serial;
	struct caller callers[CALLERS_MAX];
} door;

static void forget(struct caller *caller)
{
	ev_io_stop(door.loop, &caller->input);
	ev_timer_stop(door.loop, &caller->patience);
	close(caller->input.fd);
	caller->serial = 0;
}

/* This ends the engine's copy too. */
static void turn_away(struct caller *caller)
{
	shutdown(caller->input.fd, SHUT_RDWR);
	forget(caller);
}

static void on_patience_lost(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)loop, (void)events;
	turn_away(CONTAINER_OF(watcher, struct caller, patience));
}

static bool wake_at(int fd, int len)
{
	return setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &len, sizeof(len)) == 0;
}

static void on_input(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct caller *caller = CONTAINER_OF(watcher, struct caller, input);
	struct message *message =
		!door.engine.queued_len && wake_at(watcher->fd, 1)
			? message_with_fd(message_of_endpoint(DOOR_CALLER, &caller->remote),
					  watcher->fd)
			: NULL;

	(void)events;
	ev_io_stop(loop, watcher);
	if (message)
		channel_post(&door.engine, message);
	else
		turn_away(caller);
}

/* One IPv4 address, or one IPv6 /64. */
static bool have_one_source(const struct endpoint *a, const struct endpoint *b)
{
	return a->addr.family == b->addr.family && memcmp(a->addr.bytes, b->addr.bytes, 8) == 0;
}

/* One that has said nothing goes before one that has, and the older before the newer. */
static struct caller *lesser(struct caller *a, struct caller *b)
{
	if (a && ev_is_active(&a->input) != ev_is_active(&b->input))
		return ev_is_active(&a->input) ? a : b;
	return a && a->serial < b->serial ? a : b;
}

/* A newcomer is never refused, or idle connections could keep a peer out. */
static struct caller *make_room(const struct endpoint *remote)
{
	struct caller *free = NULL, *least = NULL, *least_alike = NULL;
	size_t alike = 0;

	for (struct caller *caller = door.callers; caller < door.callers + CALLERS_MAX; caller++) {
		if (!caller->serial) {
			free = caller;
			continue;
		}
		least = lesser(least, caller);
		if (have_one_source(&caller->remote, remote)) {
			least_alike = lesser(least_alike, caller);
			alike++;
		}
	}
	if (free && alike < CALLERS_PER_SOURCE)
		return free;
	free = alike < CALLERS_PER_SOURCE ? least : least_alike;
	turn_away(free);
	return free;
}

static struct endpoint without_mapping(const union socket_addr *address)
{
	struct endpoint remote = endpoint_from_socket(address);

	if (remote.addr.family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr))
		remote.addr = ip_addr_from(AF_INET, &address->v6.sin6_addr.s6_addr[12]);
	return remote;
}

static bool accept_one(void)
{
	union socket_addr address = {0};
	const int fd = accept4(door.listener.fd, &address.any, &(socklen_t){sizeof(address)},
			       SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return false;

	const struct endpoint remote = without_mapping(&address);
	struct caller *caller = make_room(&remote);

	*caller = (struct caller){.remote = remote, .serial = ++door.last_serial};
	wake_at(fd, DEFRAME_HEADER_LEN + DEFRAME_DATAGRAM_MIN);
	ev_io_init(&caller->input, on_input, fd, EV_READ);
	ev_io_start(door.loop, &caller->input);
	ev_timer_init(&caller->patience, on_patience_lost, PATIENCE_S, 0);
	ev_timer_start(door.loop, &caller->patience);
	return true;
}

/* Fewer come in one turn than a source may have, so each is looked at before it can be pushed out.
 */
static void on_listener(struct ev_loop *loop, ev_io *watcher, int events)
{
	(void)events;
	for (int i = 0; i < ACCEPTS_PER_TURN && accept_one(); i++)
		;
	ev_io_stop(loop, watcher);
	ev_timer_set(&door.pause, PAUSE_S, 0);
	ev_timer_start(loop, &door.pause);
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)watcher, (void)events;
	ev_io_start(loop, &door.listener);
}

static bool on_proven(void *owner, struct message *message)
{
	struct endpoint remote;

	(void)owner;
	if (!endpoint_from_stranger(&remote, message->body))
		return false;
	for (struct caller *caller = door.callers; caller < door.callers + CALLERS_MAX; caller++)
		if (caller->serial && endpoint_equal(&caller->remote, &remote))
			forget(caller);
	return true;
}

static void on_engine_gone(struct channel *channel, int error)
{
	(void)channel, (void)error;
	ev_break(door.loop, EVBREAK_ALL);
}

int doorman_main(void)
{
	static const struct message_rule rule = RULE_ONE(union socket_addr, 0, on_proven);
	struct error error;

	door.loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
	prctl(PR_SET_NAME, DOORMAN_NAME);
	log_init(DOORMAN_NAME, NULL);
	signal(SIGPIPE, SIG_IGN);
	if (!door.loop)
		return EXIT_FAILURE;
	if (!sandbox_confine_doorman(&error)) {
		log_error("%s", error.text);
		return EXIT_FAILURE;
	}
	channel_open(&door.engine, ENGINE_CHANNEL_FD,
		     &(struct channel_setup){.loop = door.loop,
					     .rules = &rule,
					     .rule_count = 1,
					     .on_end = on_engine_gone});
	ev_init(&door.pause, on_pause_over);
	ev_io_init(&door.listener, on_listener, STDIN_FILENO, EV_READ);
	ev_io_start(door.loop, &door.listener);
	ev_run(door.loop, 0);
	return EXIT_SUCCESS;
}
