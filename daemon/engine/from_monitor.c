#include "daemon/engine/from_monitor.h"

#include "daemon/engine/control/commands.h"
#include "daemon/engine/control/server.h"
#include "daemon/engine/core/traffic.h"
#include "daemon/engine/door.h"
#include "daemon/engine/loop.h"
#include "daemon/ipc/pack.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool on_setup(void *owner, struct message *message)
{
	struct engine *engine = owner;

	memcpy(&engine->setup, message->body, sizeof(engine->setup));
	return loop_start(engine, message_take_fd(message));
}

static bool on_sockets(void *owner, struct message *message)
{
	struct engine *engine = owner;
	struct udp_port *ports = engine->offer.ports;

	memcpy(&engine->offer, message->body, sizeof(engine->offer));
	engine->has_offer = true;
	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			if (ports[port].fds[family] >= 0)
				ports[port].fds[family] = message_take_fd(message);
	return true;
}

static void unmap_key(const struct mceliece_public *key)
{
	munmap((void *)key, sizeof(*key));
}

/* If this fails, so does the request that names the keys. */
static bool on_public_keys(void *owner, struct message *message)
{
	struct engine *engine = owner;
	const struct key_place *places = (void *)message->body;
	const int fd = message_take_fd(message);

	for (size_t i = 0; i < message->header.len / sizeof(*places); i++) {
		const struct mceliece_public *key = mmap(NULL, sizeof(*key), PROT_READ, MAP_PRIVATE,
							 fd, (off_t)places[i].offset);

		if (key == MAP_FAILED ||
		    node_offer_key(engine->node, &places[i].id, key, unmap_key)) {
			log_error("no memory for a Rosenpass public key");
			break;
		}
		munlock(key, sizeof(*key));
	}
	close(fd);
	return true;
}

static int apply(struct engine *engine, const struct message *message)
{
	CLEANUP(request_fini) struct request request = {0};
	const bool unpacked = request_unpack(&request, message);
	const struct instant now = instant_now();

	return unpacked ? node_apply(engine->node, &request, &now) : -ENOMEM;
}

/* The change may begin a handshake, which must leave by the new sockets. */
static int apply_with_offer(struct engine *engine, const struct message *message)
{
	struct udp_port *ports = engine->traffic.ports;
	struct udp_port old[PORT_COUNT];

	memcpy(old, ports, sizeof(old));
	memcpy(ports, engine->offer.ports, sizeof(old));

	const int error = apply(engine, message);

	memcpy(ports, old, sizeof(old));
	if (error)
		sockets_close(engine->offer.ports);
	else
		traffic_use_sockets(engine, &engine->offer);
	engine->has_offer = false;
	return error;
}

static bool on_request(void *owner, struct message *message)
{
	struct engine *engine = owner;
	const int32_t error =
		engine->has_offer ? apply_with_offer(engine, message) : apply(engine, message);

	channel_send(&engine->monitor, ENGINE_RESULT, &error, sizeof(error));
	return true;
}

static bool on_serve(void *owner, struct message *message)
{
	control_serve(owner, message_take_fd(message),
		      message->header.type == MONITOR_SERVE_STATUS);
	return true;
}

static bool on_link(void *owner, struct message *message)
{
	traffic_set_link(owner, (void *)message->body);
	return true;
}

static bool on_interfaces(void *owner, struct message *message)
{
	struct engine *engine = owner;
	struct interface_name *names = malloc(MAX(message->header.len, 1));

	if (!names)
		return true;
	memcpy(names, message->body, message->header.len);
	free(engine->interfaces);
	engine->interfaces = names;
	engine->interface_count = message->header.len / sizeof(*names);
	return true;
}

static void add_source(struct buffer *out, const struct peer_status *peer)
{
	const struct path *path = &peer->wireguard.path;
	struct sticky_source source = {.peer = *peer->public_key, .ifindex = path->ifindex};

	if (path->local.family != AF_INET)
		return;
	memcpy(source.remote, path->remote.addr.bytes, sizeof(source.remote));
	memcpy(source.local, path->local.bytes, sizeof(source.local));
	buffer_append(out, &source, sizeof(source));
}

/* Answers with an empty list if memory is short. */
static bool on_routes_changed(void *owner, struct message *message)
{
	struct engine *engine = owner;
	const struct instant now = instant_now();
	struct node_cursor cursor = {0};
	struct peer_status peer;
	struct buffer list = {0};

	(void)message;
	while (node_next_peer(engine->node, &cursor, &peer, &now))
		add_source(&list, &peer);
	channel_send(&engine->monitor, ENGINE_SOURCES, list.data, list.failed ? 0 : list.len);
	buffer_fini(&list);
	return true;
}

static bool on_forget_sources(void *owner, struct message *message)
{
	struct engine *engine = owner;
	const struct dh_public *peers = (void *)message->body;

	for (size_t i = 0; i < message->header.len / sizeof(*peers); i++)
		node_forget_source(engine->node, &peers[i]);
	return true;
}

static bool on_answer(void *owner, struct message *message)
{
	commands_on_answer(owner, (void *)message->body);
	return true;
}

static bool on_news(void *owner, struct message *message)
{
	memcpy(&((struct engine *)owner)->news, message->body, sizeof(struct monitor_news));
	return true;
}

static bool on_verdict(void *owner, struct message *message)
{
	const struct verdict_news *news = (void *)message->body;
	const struct instant now = instant_now();

	node_judge(((struct engine *)owner)->node, &news->invitation, news->verdict, &now);
	return true;
}

static bool on_stamp_floor(void *owner, struct message *message)
{
	const struct instant now = instant_now();
	uint64_t floor_ms;

	memcpy(&floor_ms, message->body, sizeof(floor_ms));
	stamps_raise(wg_device_stamps(node_device(((struct engine *)owner)->node)), floor_ms, &now);
	return true;
}

static bool on_ping(void *owner, struct message *message)
{
	struct engine *engine = owner;
	const struct instant now = instant_now();
	const uint64_t stamp_ms = stamps_read_ms(wg_device_stamps(node_device(engine->node)), &now);

	(void)message;
	log_catch_up();
	channel_send(&engine->monitor, ENGINE_PONG, &stamp_ms, sizeof(stamp_ms));
	return true;
}

const struct message_rule from_monitor_rules[MONITOR_MESSAGE_COUNT] = {
	[MONITOR_SETUP] = RULE_ONE(struct engine_setup, 1, on_setup),
	[MONITOR_SOCKETS] = RULE_ONE(struct sockets_grant, MESSAGE_FDS_MAX, on_sockets),
	[MONITOR_PUBLIC_KEYS] = {sizeof(struct key_place), 1, MESSAGE_LIST_MAX, 1, on_public_keys},
	[MONITOR_REQUEST] = RULE_LIST(char, MESSAGE_REQUEST_MAX, on_request),
	[MONITOR_SERVE] = {.item_len = 1, .max_fds = 1, .handle = on_serve},
	[MONITOR_SERVE_STATUS] = {.item_len = 1, .max_fds = 1, .handle = on_serve},
	[MONITOR_ANSWER] = RULE_ONE(struct errand_answer, 0, on_answer),
	[MONITOR_NEWS] = RULE_ONE(struct monitor_news, 0, on_news),
	[MONITOR_LINK] = RULE_ONE(struct link_news, 0, on_link),
	[MONITOR_INTERFACES] = RULE_LIST(struct interface_name, MESSAGE_LIST_MAX, on_interfaces),
	[MONITOR_ROUTES_CHANGED] = RULE_EMPTY(on_routes_changed),
	[MONITOR_FORGET_SOURCES] = RULE_LIST(struct dh_public, MESSAGE_LIST_MAX, on_forget_sources),
	[MONITOR_VERDICT] = RULE_ONE(struct verdict_news, 0, on_verdict),
	[MONITOR_DOOR] = {.item_len = 1, .max_fds = 1, .handle = door_on_doorman},
	[MONITOR_STREAM] = RULE_ONE(union socket_addr, 1, door_on_dialled),
	[MONITOR_STAMP_FLOOR] = RULE_ONE(uint64_t, 0, on_stamp_floor),
	[MONITOR_PING] = RULE_EMPTY(on_ping),
};
