#include "daemon/engine/door.h"

#include "base/time/now.h"

#define SWEEP_GAP_S 5.0
/* After a peer has left a stream, what is still in it has this long to arrive. */
#define UNUSED_NS (10 * NS_PER_S)
/* No session lives so long without a message. */
#define SILENT_NS (200 * NS_PER_S)

static void note_use(struct streams *streams, const struct peer_status *peer,
		     const struct instant *now)
{
	struct link *link = streams_find(streams, &peer->wireguard.path);

	if (link && age_ns(peer->wireguard.heard_ns, now) < SILENT_NS)
		link->used_ns = now->ns;
}

/* Only a link that we have dialled costs a walk over all peers, so no stranger can cause one. */
static void note_uses(struct engine *engine, const struct instant *now)
{
	struct streams *streams = &engine->traffic.streams;
	struct node_cursor cursor = {0};
	bool has_dialled = false;
	struct peer_status peer;
	const struct link *link;

	LIST_FOREACH (link, &streams->links, all) {
		has_dialled |= link->path.port == PORT_DIALLED;
		if (link->has_owner && node_find_peer(engine->node, &link->owner, &peer, now))
			note_use(streams, &peer, now);
	}
	while (has_dialled && node_next_peer(engine->node, &cursor, &peer, now))
		note_use(streams, &peer, now);
}

static void on_sweep(struct ev_loop *loop, ev_timer *watcher, int events)
{
	struct engine *engine = CONTAINER_OF(watcher, struct engine, sweep);
	struct streams *streams = &engine->traffic.streams;
	const struct instant now = instant_now();

	(void)events;
	note_uses(engine, &now);
	for (struct link *link = LIST_FIRST(&streams->links), *next; link; link = next) {
		next = LIST_NEXT(link, all);
		if (age_ns(link->used_ns, &now) >= UNUSED_NS)
			streams_remove(streams, link);
	}
	if (!LIST_EMPTY(&streams->links))
		return;
	ev_timer_stop(loop, watcher);
	ev_io_stop(loop, &engine->traffic.streams_watcher);
}

static void adopt(struct engine *engine, enum port kind, const struct endpoint *remote, int fd)
{
	streams_adopt(&engine->traffic.streams, &(struct path){.remote = *remote, .port = kind},
		      fd);
	if (ev_is_active(&engine->sweep))
		return;
	ev_timer_init(&engine->sweep, on_sweep, SWEEP_GAP_S, SWEEP_GAP_S);
	ev_timer_start(engine->loop, &engine->sweep);
	ev_io_start(engine->loop, &engine->traffic.streams_watcher);
}

static bool take(struct engine *engine, enum port kind, struct message *message)
{
	struct endpoint remote;

	if (!endpoint_from_stranger(&remote, message->body))
		return false;
	adopt(engine, kind, &remote, message_take_fd(message));
	return true;
}

static bool on_caller(void *engine, struct message *message)
{
	return take(engine, PORT_ACCEPTED, message);
}

bool door_on_dialled(void *engine, struct message *message)
{
	return take(engine, PORT_DIALLED, message);
}

/* Nobody would end the strangers' streams, and the port may be meant to be closed. */
static void on_doorman_gone(struct channel *channel, int error)
{
	(void)error;
	streams_close(&CONTAINER_OF(channel, struct engine, door)->traffic.streams, PORT_ACCEPTED);
}

bool door_on_doorman(void *owner, struct message *message)
{
	static const struct message_rule rule = RULE_ONE(union socket_addr, 1, on_caller);
	struct engine *engine = owner;

	channel_close(&engine->door);
	on_doorman_gone(&engine->door, 0);
	channel_open(&engine->door, message_take_fd(message),
		     &(struct channel_setup){engine->loop, &rule, 1, on_doorman_gone, engine});
	return true;
}

void door_dial(struct engine *engine)
{
	struct endpoint remote;

	while (streams_next_dial(&engine->traffic.streams, &remote))
		channel_post(&engine->monitor, message_of_endpoint(ENGINE_DIAL, &remote));
}

/* A peer keeps one stream, so that it cannot use them all up. */
void door_on_roamed(struct engine *engine, const struct peer_status *peer)
{
	struct streams *streams = &engine->traffic.streams;
	const struct path *path = &peer->wireguard.path;
	struct link *proven = path->port == PORT_ACCEPTED ? streams_find(streams, path) : NULL;

	if (!proven || proven->has_owner || proven->path.ifindex != path->ifindex)
		return;
	for (struct link *link = LIST_FIRST(&streams->links), *next; link; link = next) {
		next = LIST_NEXT(link, all);
		if (link->has_owner && dh_public_compare(&link->owner, peer->public_key) == 0)
			streams_remove(streams, link);
	}
	proven->has_owner = true;
	proven->owner = *peer->public_key;
	channel_post(&engine->door, message_of_endpoint(DOOR_CALLER, &path->remote));
}
