#include "daemon/monitor/supervisor/from_engine.h"

#include "config/request/text.h"
#include "daemon/monitor/mode/monitor.h"

#include <errno.h>
#include <string.h>

#define ERRNO_MAX 4095
/* An engine that asks on while it leaves this much unread is ended, rather than let fill memory. */
#define UNREAD_MAX (2 * (size_t)MESSAGE_TEXT_MAX)

static bool reads_answers(const struct host *host)
{
	return host->supervisor.channel.queued_len < UNREAD_MAX;
}

static bool on_result(void *host, struct message *message)
{
	int32_t error;

	memcpy(&error, message->body, sizeof(error));
	return error <= 0 && error >= -ERRNO_MAX && supervisor_on_result(host, error);
}

/* Parsed as any client's request, so it cannot touch the Rosenpass settings. */
static bool on_committed(void *host, struct message *message)
{
	struct request change;

	if (request_parse(&change, message->body, message->header.len, &(struct request_origin){0}))
		return false;
	host_record(host, &change);
	return true;
}

static bool on_want_sockets(void *owner, struct message *message)
{
	struct host *host = owner;
	struct sockets_wish wish;

	memcpy(&wish, message->body, sizeof(wish));
	if (host->sockets.proposed || !reads_answers(host) ||
	    wish.ports[PORT_MAIN].wish > PORT_BIND || wish.ports[PORT_ROSENPASS].wish > PORT_CLOSE)
		return false;

	struct message *grant = sockets_propose(&host->sockets, &wish, host->offloads) == 0
					? sockets_grant(&host->sockets)
					: NULL;

	if (grant) {
		channel_post(&host->supervisor.channel, grant);
		return true;
	}
	if (host->sockets.proposed)
		error_set(&host->sockets.failure, "no free descriptor for the sockets");
	sockets_settle(&host->sockets, false);

	/* The protocol has this one error for a port and for a mark. */
	const struct sockets_grant refusal = {.error = -EADDRINUSE,
					      .ports = {UDP_PORT_CLOSED, UDP_PORT_CLOSED}};

	channel_send(&host->supervisor.channel, HOST_SOCKETS, &refusal, sizeof(refusal));
	return true;
}

static bool on_took_sockets(void *owner, struct message *message)
{
	struct host *host = owner;
	uint32_t took;

	memcpy(&took, message->body, sizeof(took));
	if (!host->sockets.proposed)
		return false;
	sockets_settle(&host->sockets, took != 0);
	return true;
}

static bool on_reload(void *owner, struct message *message)
{
	struct host *host = owner;
	struct reload_result refusal = {.error = -EBUSY, .why.text = "a hook is running"};

	memcpy(&refusal.ticket, message->body, sizeof(refusal.ticket));
	/* The hook may be the one that asks, and would wait for itself. */
	if (host->in_hook) {
		channel_send(&host->supervisor.channel, HOST_RELOADED, &refusal, sizeof(refusal));
		return reads_answers(host);
	}
	host->reload_ticket = refusal.ticket;
	host->reload_wanted = true;
	return true;
}

static bool on_unreachable(void *host, struct message *message)
{
	resolver_on_unreachable(host, (void *)message->body);
	return true;
}

static bool on_key(void *owner, struct message *message)
{
	key_outs_take(&((struct host *)owner)->file.outs, (void *)message->body);
	return true;
}

static bool on_link_doubt(void *host, struct message *message)
{
	(void)message;
	link_watch_tell(host);
	return reads_answers(host);
}

static bool on_sources(void *owner, struct message *message)
{
	struct host *host = owner;

	if (!host->link_watch.awaits_sources)
		return false;
	link_watch_check_sources(host, (void *)message->body,
				 message->header.len / sizeof(struct sticky_source));
	return true;
}

static bool on_endpoints(void *owner, struct message *message)
{
	struct host *host = owner;
	bool was_awaited = host->supervisor.awaits_endpoints;

	host->supervisor.awaits_endpoints = false;
	return was_awaited && on_committed(host, message);
}

static bool on_pong(void *owner, struct message *message)
{
	(void)message;
	((struct host *)owner)->supervisor.pings_unanswered = 0;
	return true;
}

const struct message_rule from_engine_rules[ENGINE_MESSAGE_COUNT] = {
	[ENGINE_RESULT] = RULE_ONE(int32_t, 0, on_result),
	[ENGINE_COMMITTED] = RULE_LIST(char, REQUEST_BYTES_MAX, on_committed),
	[ENGINE_WANT_SOCKETS] = RULE_ONE(struct sockets_wish, 0, on_want_sockets),
	[ENGINE_TOOK_SOCKETS] = RULE_ONE(uint32_t, 0, on_took_sockets),
	[ENGINE_RELOAD] = RULE_ONE(uint64_t, 0, on_reload),
	[ENGINE_UNREACHABLE] = RULE_ONE(struct dh_public, 0, on_unreachable),
	[ENGINE_KEY] = RULE_ONE(struct key_news, 0, on_key),
	[ENGINE_LINK_DOUBT] = RULE_EMPTY(on_link_doubt),
	[ENGINE_SOURCES] = RULE_LIST(struct sticky_source, MESSAGE_LIST_MAX, on_sources),
	[ENGINE_ENDPOINTS] = RULE_LIST(char, REQUEST_BYTES_MAX, on_endpoints),
	[ENGINE_PONG] = RULE_EMPTY(on_pong),
};
