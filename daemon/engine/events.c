#include "daemon/engine/events.h"

#include "crypto/encoding.h"
#include "daemon/engine/control/commands.h"
#include "daemon/engine/control/report.h"
#include "daemon/engine/door.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Peers can cause lines, so lines are limited: bursts of 200, and then one a second. */
#define LINE_COST_NS NS_PER_S
#define LINE_BURST 200

/* From the first call that goes unanswered. It doubles with each new port. */
#define STUCK_PATIENCE_NS (20 * NS_PER_S)
#define STUCK_PATIENCE_MAX_NS (300 * NS_PER_S)

static bool may_log(struct engine *engine)
{
	uint64_t now_ns = instant_now().ns;

	if (engine->log_spent_ns >= now_ns + LINE_BURST * LINE_COST_NS) {
		if (engine->lines_held_back++ == 0)
			log_warning("too many changes of state to log: see wgctl events");
		return false;
	}
	engine->log_spent_ns = MAX(engine->log_spent_ns, now_ns) + LINE_COST_NS;
	if (engine->lines_held_back)
		log_info("%" PRIu64 " changes were not logged", engine->lines_held_back);
	engine->lines_held_back = 0;
	return true;
}

static void log_peer(struct engine *engine, enum log_level level, const struct peer_status *peer,
		     const char *news, const char *detail)
{
	if (level <= log_level() && may_log(engine))
		log_at(level, "peer %s: %s%s%s",
		       peer->name ? peer->name : key_to_base64(peer->public_key->bytes).text, news,
		       *detail ? ": " : "", detail);
}

static void log_state(struct engine *engine, const struct peer_status *peer)
{
	bool is_trying = peer->reason == REASON_EXCHANGING || peer->reason == REASON_HANDSHAKING;
	enum log_level level = LOG_LEVEL_WARNING;

	if (peer->reason == REASON_NONE || peer->reason == REASON_IDLE || is_trying)
		level = LOG_LEVEL_INFO;
	if (peer->protection == PROTECTION_NONE && is_trying && !peer->key_expired)
		level = LOG_LEVEL_DEBUG;
	log_peer(engine, level, peer,
		 peer->protection == PROTECTION_NONE ? "no session"
						     : protection_name(peer->protection),
		 reason_explain(peer).text);
}

static void tell_clients(struct engine *engine, const char *name, const struct peer_status *peer)
{
	struct client *client;

	TAILQ_FOREACH (client, &engine->clients, link) {
		if (client->phase != CLIENT_FOLLOWING)
			continue;
		report_event_json(&client->out, engine, name, peer);
		if (client->out.len > CLIENT_BACKLOG_MAX)
			client->out.failed = true;
		client_wake(client);
	}
}

/* A key that is dropped here would outlive its time in a file, so the engine ends instead. */
static void give_key(struct engine *engine, const struct node_event *event)
{
	WIPED(key_news) news = {.peer = *event->peer->public_key, .stale = !event->key};
	bool monitor_is_behind =
		engine->monitor.queued_len > MONITOR_BACKLOG_MAX + MESSAGE_REQUEST_MAX;

	if (event->peer->rosenpass)
		memcpy(news.peer_id, event->peer->rosenpass->id, sizeof(news.peer_id));
	if (event->key)
		news.key = *event->key;
	channel_post(&engine->monitor,
		     monitor_is_behind ? NULL : message_new(ENGINE_KEY, &news, sizeof(news)));
}

/* So that the peer can be called after a restart, and for SaveConfig. */
static void tell_endpoint(struct engine *engine, const struct peer_status *peer)
{
	struct heard_news news = {.peer = *peer->public_key};

	if (!peer->wireguard.last_handshake.tv_sec ||
	    !endpoint_is_set(&peer->wireguard.path.remote) ||
	    path_is_stream(&peer->wireguard.path) ||
	    engine->monitor.queued_len >= MONITOR_BACKLOG_MAX)
		return;
	endpoint_to_socket(&peer->wireguard.path.remote, &news.endpoint);
	channel_send(&engine->monitor, ENGINE_HEARD, &news, sizeof(news));
}

static void hand_on_offer(struct engine *engine, const struct node_event *event)
{
	struct message *message = message_new(ENGINE_OFFER, NULL, sizeof(struct offer_news));

	if (message) {
		struct offer_news *news = (void *)message->body;

		news->invitation = *event->peer->public_key;
		news->offer = *event->offer;
	}
	channel_post(&engine->monitor, message);
}

/* A peer that is merely idle may have learned our port, and would not find the next. */
static bool is_every_peer_unanswered(const struct engine *engine, const struct instant *now)
{
	struct node_cursor cursor = {0};
	struct peer_status peer;

	while (node_next_peer(engine->node, &cursor, &peer, now))
		if (endpoint_is_set(&peer.wireguard.path.remote) && !peer.wireguard.is_calling &&
		    !(peer.rosenpass && peer.rosenpass->phase == RP_GREETING) &&
		    peer.reason != REASON_HANDSHAKE_UNANSWERED &&
		    peer.reason != REASON_EXCHANGE_UNANSWERED)
			return false;
	return true;
}

/* A NAT may have lost or mangled our mapping, and keeps it so for as long as we use it. */
static void note_unanswered(struct engine *engine)
{
	const struct instant now = instant_now();
	const uint64_t heard_ns = wg_device_heard_ns(node_device(engine->node));

	if (!engine->stuck_patience_ns ||
	    (heard_ns != TIME_NEVER && heard_ns > engine->stuck_since_ns)) {
		engine->stuck_since_ns = now.ns;
		engine->stuck_patience_ns = STUCK_PATIENCE_NS;
	}
	if (age_ns(engine->stuck_since_ns, &now) < engine->stuck_patience_ns)
		return;
	engine->stuck_since_ns = now.ns;
	if (!is_every_peer_unanswered(engine, &now))
		return;
	engine->stuck_patience_ns = MIN(2 * engine->stuck_patience_ns, STUCK_PATIENCE_MAX_NS);
	channel_send(&engine->monitor, ENGINE_STUCK, NULL, 0);
}

static void log_path_mtu(struct engine *engine, const struct peer_status *peer)
{
	char detail[64];

	snprintf(detail, sizeof(detail), "%" PRIu32 " bytes%s", peer->wireguard.path_mtu,
		 peer->wireguard.path_mtu < engine->traffic.link.mtu
			 ? "; longer packets are cut to fit"
			 : "");
	log_peer(engine, LOG_LEVEL_INFO, peer, "path MTU", detail);
}

void events_on_node(void *context, const struct node_event *event)
{
	struct engine *engine = context;
	const struct peer_status *peer = event->peer;

	switch (event->kind) {
	case NODE_EVENT_STATE:
		log_state(engine, peer);
		tell_clients(engine, "state", peer);
		tell_endpoint(engine, peer);
		break;
	case NODE_EVENT_DOWNGRADED:
		log_peer(engine, LOG_LEVEL_WARNING, peer,
			 "its handshake was hybrid, and is now classical", "");
		tell_clients(engine, "downgraded", peer);
		break;
	case NODE_EVENT_ROTATED:
		log_peer(engine, LOG_LEVEL_DEBUG, peer, "new key", "");
		tell_clients(engine, "rotated", peer);
		commands_on_rotated(engine, peer);
		break;
	case NODE_EVENT_ROAMED:
		log_peer(engine, LOG_LEVEL_INFO, peer,
			 path_is_stream(&peer->wireguard.path) ? "new endpoint, over TCP"
							       : "new endpoint",
			 endpoint_format(&peer->wireguard.path.remote).text);
		tell_clients(engine, "roamed", peer);
		door_on_roamed(engine, peer);
		tell_endpoint(engine, peer);
		break;
	case NODE_EVENT_PATH_MTU:
		log_path_mtu(engine, peer);
		tell_clients(engine, "path_mtu", peer);
		break;
	case NODE_EVENT_UNREACHABLE:
		if (engine->monitor.queued_len >= MONITOR_BACKLOG_MAX)
			break;
		channel_send(&engine->monitor, ENGINE_UNREACHABLE, peer->public_key, KEY_LEN);
		note_unanswered(engine);
		break;
	case NODE_EVENT_OFFER:
		hand_on_offer(engine, event);
		break;
	case NODE_EVENT_KEY:
	case NODE_EVENT_KEY_STALE:
		give_key(engine, event);
		break;
	}
}
