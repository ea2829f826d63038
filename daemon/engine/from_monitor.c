#include "daemon/engine/from_monitor.h"

#include "config/request/text.h"
#include "daemon/engine/control/commands.h"
#include "daemon/engine/control/report.h"
#include "daemon/engine/control/server.h"
#include "daemon/engine/core/changes.h"
#include "daemon/engine/core/traffic.h"
#include "daemon/engine/loop.h"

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
	struct sockets_grant grant;

	memcpy(&grant, message->body, sizeof(grant));
	for (size_t port = 0; port < PORT_COUNT; port++)
		for (size_t family = 0; family < UDP_FAMILIES; family++)
			if (grant.ports[port].fds[family] >= 0)
				grant.ports[port].fds[family] = message_take_fd(message);
	if (!changes_on_sockets(owner, &grant))
		traffic_use_sockets(owner, &grant);
	return true;
}

static void unmap_key(const struct mceliece_public *key)
{
	munmap((void *)key, sizeof(*key));
}

/* If this fails, so does the request that names the key. */
static bool on_public_key(void *owner, struct message *message)
{
	struct engine *engine = owner;
	int fd = message_take_fd(message);
	const struct mceliece_public *key = mmap(NULL, sizeof(*key), PROT_READ, MAP_PRIVATE, fd, 0);

	close(fd);
	if (key == MAP_FAILED ||
	    node_offer_key(engine->node, (void *)message->body, key, unmap_key))
		log_error("no memory for a Rosenpass public key");
	return true;
}

static bool on_request(void *owner, struct message *message)
{
	struct request request;

	/* Only memory can be short, and an answer out of turn would be taken for another's. */
	if (request_parse(&request, message->body, message->header.len,
			  &(struct request_origin){.from_host = true}))
		return false;
	changes_add(owner, &request, NULL, NULL);
	return true;
}

static bool on_serve(void *owner, struct message *message)
{
	control_serve(owner, message_take_fd(message));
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

/* Answers with what @add makes of each peer, or with nothing if memory is short. */
static bool list_peers(struct engine *engine, enum engine_message type,
		       void (*add)(struct buffer *out, const struct peer_status *peer))
{
	const struct instant now = instant_now();
	struct node_cursor cursor = {0};
	struct peer_status peer;
	struct buffer list = {0};

	while (node_next_peer(engine->node, &cursor, &peer, &now))
		add(&list, &peer);
	channel_send(&engine->monitor, type, list.data, list.failed ? 0 : list.len);
	buffer_fini(&list);
	return true;
}

static bool on_routes_changed(void *owner, struct message *message)
{
	(void)message;
	return list_peers(owner, ENGINE_SOURCES, add_source);
}

static bool on_forget_sources(void *owner, struct message *message)
{
	struct engine *engine = owner;
	const struct dh_public *peers = (void *)message->body;

	for (size_t i = 0; i < message->header.len / sizeof(*peers); i++)
		node_forget_source(engine->node, &peers[i]);
	return true;
}

static bool on_reloaded(void *owner, struct message *message)
{
	commands_on_reloaded(owner, (void *)message->body);
	return true;
}

static bool on_list_endpoints(void *owner, struct message *message)
{
	(void)message;
	return list_peers(owner, ENGINE_ENDPOINTS, report_endpoint);
}

static bool on_ping(void *owner, struct message *message)
{
	(void)message;
	channel_send(&((struct engine *)owner)->monitor, ENGINE_PONG, NULL, 0);
	return true;
}

const struct message_rule from_monitor_rules[HOST_MESSAGE_COUNT] = {
	[HOST_SETUP] = RULE_ONE(struct engine_setup, 1, on_setup),
	[HOST_SOCKETS] = RULE_ONE(struct sockets_grant, MESSAGE_FDS_MAX, on_sockets),
	[HOST_PUBLIC_KEY] = RULE_ONE(struct key_id, 1, on_public_key),
	[HOST_REQUEST] = RULE_LIST(char, MESSAGE_TEXT_MAX, on_request),
	[HOST_SERVE] = {.item_len = 1, .max_fds = 1, .handle = on_serve},
	[HOST_LINK] = RULE_ONE(struct link_news, 0, on_link),
	[HOST_INTERFACES] = RULE_LIST(struct interface_name, MESSAGE_LIST_MAX, on_interfaces),
	[HOST_ROUTES_CHANGED] = RULE_EMPTY(on_routes_changed),
	[HOST_FORGET_SOURCES] = RULE_LIST(struct dh_public, MESSAGE_LIST_MAX, on_forget_sources),
	[HOST_RELOADED] = RULE_ONE(struct reload_result, 0, on_reloaded),
	[HOST_LIST_ENDPOINTS] = RULE_EMPTY(on_list_endpoints),
	[HOST_PING] = RULE_EMPTY(on_ping),
};
