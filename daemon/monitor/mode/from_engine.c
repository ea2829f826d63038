#include "daemon/monitor/mode/from_engine.h"

#include "config/request/text.h"
#include "daemon/monitor/mode/apply_file.h"
#include "tun/kernel/tcp.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define ERRNO_MAX 4095
/* An engine that asks on while it leaves this much unread is ended, rather than let fill memory. */
#define UNREAD_MAX (2 * (size_t)MESSAGE_REQUEST_MAX)

static bool reads_answers(const struct monitor *m)
{
	return m->supervisor.channel.queued_len < UNREAD_MAX;
}

void engine_tell_news(struct monitor *m)
{
	const struct hooks *hooks = &m->hooks;
	struct monitor_news *news = &m->news;

	news->log_dropped = log_dropped();
	news->clock_is_behind = m->clock.is_behind;
	news->lacks_firewall = m->keeper.made.lacks_firewall;
	news->tcp_port = m->sockets.tcp.port;
	news->hook_number = hooks->running_key ? hooks->running_number : 0;
	news->hook_began_ns = hooks->began_ns;
	snprintf(news->hook_key, sizeof(news->hook_key), "%s",
		 hooks->running_key ? hooks->running_key : "");
	if (m->supervisor.serving && memcmp(news, &m->told_news, sizeof(*news)) != 0) {
		channel_send(&m->supervisor.channel, MONITOR_NEWS, news, sizeof(*news));
		m->told_news = *news;
	}
}

void engine_tell_stamp_floor(struct monitor *m)
{
	const uint64_t floor_ms = clock_file_floor_ms(&m->clock);

	channel_send(&m->supervisor.channel, MONITOR_STAMP_FLOOR, &floor_ms, sizeof(floor_ms));
}

void engine_answer(struct monitor *m, enum engine_message errand, struct tickets *tickets,
		   int error, const struct error *why, const struct error *warning)
{
	struct errand_answer answer = {.errand = errand,
				       .first_ticket = tickets->first,
				       .last_ticket = tickets->last,
				       .error = error};

	if (error && why)
		error_set(&answer.why, "%s", why->text);
	if (warning)
		error_set(&answer.warning, "%s", warning->text);
	engine_tell_news(m);
	if (tickets->last)
		channel_send(&m->supervisor.channel, MONITOR_ANSWER, &answer, sizeof(answer));
	*tickets = (struct tickets){0};
}

static void on_set_done(const struct change *change, int error, const struct error *why)
{
	struct monitor *m = change->context;

	m->chores.replan |= change->request.has_fwmark && intent_needs_mark(&m->keeper.intent);
	if (error && error != -EPIPE)
		log_warning("a change is refused: %s", why->text);
	engine_answer(m, ENGINE_SET, &(struct tickets){change->ticket, change->ticket}, error, NULL,
		      NULL);
}

/* Parsed as any client's request, so it cannot touch the Rosenpass settings. `wg setconf` clears
 * any mark that its file lacks, and without ours the tunnel would swallow its own datagrams. */
static bool on_set(void *owner, struct message *message)
{
	struct monitor *m = owner;
	struct change change = {.kind = CHANGE_FROM_CLIENT, .on_done = on_set_done, .context = m};
	const size_t skipped = sizeof(change.ticket);

	memcpy(&change.ticket, message->body, skipped);

	const int failure = request_parse(
		&change.request, message->body + skipped, message->header.len - skipped,
		&(struct request_origin){.has_file = m->config_path != NULL});

	if (!change.request.fwmark && intent_needs_mark(&m->keeper.intent))
		change.request.has_fwmark = false;
	if (failure || m->mode == CONFIG_KEYS_ONLY)
		engine_answer(m, ENGINE_SET, &(struct tickets){change.ticket, change.ticket},
			      failure ? failure : -ENOTSUP, NULL, NULL);
	else
		changes_submit(&m->changes, &change);
	request_fini(&change.request);
	return reads_answers(m);
}

void engine_want_reload(struct monitor *m)
{
	CLEANUP(config_fini) struct config now = {0};
	struct error later;

	m->chores.reload = m->chores.is_reload_asked = true;
	if (!m->chores.is_idle && m->config_path && apply_removals(m, &now, &later) < 0)
		log_debug("%s", later.text);
}

/* A hook may be the one that asks, and an editor may hold the file that a stop would save. Either
 * would wait for itself. */
static bool on_errand(void *owner, struct message *message)
{
	struct monitor *m = owner;
	const enum engine_message errand = (enum engine_message)message->header.type;
	struct tickets *tickets = errand == ENGINE_RELOAD ? &m->chores.reloads : &m->chores.saves;
	struct tickets alone;

	memcpy(&alone.first, message->body, sizeof(alone.first));
	alone.last = alone.first;
	if (errand == ENGINE_RELOAD)
		engine_want_reload(m);
	if (m->hooks.running_key || m->loop.stop_wanted) {
		engine_answer(
			m, errand, &alone, -EBUSY,
			m->hooks.running_key
				? &(struct error){"a hook is running; the reload will follow it"}
				: &(struct error){"the daemon is stopping"},
			NULL);
		return reads_answers(m);
	}
	*tickets = (struct tickets){tickets->last ? tickets->first : alone.first, alone.last};
	m->chores.save |= errand == ENGINE_SAVE;
	return true;
}

static bool on_result(void *owner, struct message *message)
{
	int32_t error;

	memcpy(&error, message->body, sizeof(error));
	return error <= 0 && error >= -ERRNO_MAX &&
	       changes_on_result(&((struct monitor *)owner)->changes, error);
}

static bool on_heard(void *owner, struct message *message)
{
	const struct heard_news *news = (void *)message->body;
	struct monitor *m = owner;
	struct endpoint endpoint;

	if (!endpoint_from_stranger(&endpoint, &news->endpoint))
		return false;
	running_note_heard(&m->running, &news->peer, &endpoint);
	resolver_on_heard(&m->resolver, &news->peer);
	return true;
}

static bool on_unreachable(void *owner, struct message *message)
{
	struct monitor *m = owner;

	resolver_on_unreachable(&m->resolver, (void *)message->body);
	return true;
}

static bool on_key(void *owner, struct message *message)
{
	struct monitor *m = owner;

	key_outs_take(&m->file.outs, (void *)message->body, &m->sidecar);
	return true;
}

static bool on_link_doubt(void *owner, struct message *message)
{
	(void)message;
	link_watch_tell(&((struct monitor *)owner)->link_watch);
	return reads_answers(owner);
}

static bool on_sources(void *owner, struct message *message)
{
	struct monitor *m = owner;

	if (!m->link_watch.awaits_sources)
		return false;
	link_watch_check_sources(&m->link_watch, (void *)message->body,
				 message->header.len / sizeof(struct sticky_source),
				 m->sockets.mark, m->running.model.by_key.count);
	return true;
}

static bool on_offer(void *owner, struct message *message)
{
	struct monitor *m = owner;

	return m->config_path && m->mode == CONFIG_TUNNEL &&
	       offers_add(&m->offers, (void *)message->body);
}

static bool on_pong(void *owner, struct message *message)
{
	struct monitor *m = owner;
	uint64_t stamp_ms;

	memcpy(&stamp_ms, message->body, sizeof(stamp_ms));
	m->supervisor.pings_unanswered = 0;
	clock_file_follow(&m->clock, stamp_ms, &m->file.config);
	return true;
}

static bool is_tcp_endpoint(const struct monitor *m, const struct endpoint *remote)
{
	for (size_t i = 0; i < m->file.config.peer_count; i++) {
		const struct config_peer *peer = &m->file.config.peers[i];
		const struct endpoint known =
			peer->tcp_endpoint.host ? names_endpoint(&m->resolver.names, peer, NAME_TCP)
						: (struct endpoint){0};

		if (endpoint_equal(&known, remote))
			return true;
	}
	return false;
}

/* The engine gets no connection but to where the file says. The mark takes our privilege. */
static bool on_dial(void *owner, struct message *message)
{
	struct monitor *m = owner;
	struct endpoint remote;

	if (!endpoint_from_stranger(&remote, message->body))
		return false;

	const int fd = !m->supervisor.channel.queued_len && is_tcp_endpoint(m, &remote)
			       ? tcp_dial(&remote, m->sockets.mark)
			       : -1;
	struct message *answer =
		fd >= 0 ? message_with_fd(message_of_endpoint(MONITOR_STREAM, &remote), fd) : NULL;

	if (fd >= 0)
		close(fd);
	channel_post(&m->supervisor.channel,
		     answer ? answer : message_of_endpoint(MONITOR_STREAM, &remote));
	return reads_answers(m);
}

static void on_moved(const struct change *change, int error, const struct error *why)
{
	if (error)
		log_debug("the port stays: %s", why->text);
	else
		log_info("no peer answers, so trying from UDP port %u",
			 change->request.listen_port);
}

static bool on_stuck(void *owner, struct message *message)
{
	struct monitor *m = owner;

	(void)message;
	if (clock_file_take_reserve(&m->clock, &m->file.config))
		engine_tell_stamp_floor(m);
	if (m->sockets.is_drawn && m->changes.idle)
		changes_submit(&m->changes, &(struct change){.kind = CHANGE_FROM_FILE,
							     .request.has_listen_port = true,
							     .on_done = on_moved});
	return true;
}

const struct message_rule from_engine_rules[ENGINE_MESSAGE_COUNT] = {
	[ENGINE_SET] = {1, sizeof(uint64_t), sizeof(uint64_t) + REQUEST_BYTES_MAX, 0, on_set},
	[ENGINE_RELOAD] = RULE_ONE(uint64_t, 0, on_errand),
	[ENGINE_SAVE] = RULE_ONE(uint64_t, 0, on_errand),
	[ENGINE_RESULT] = RULE_ONE(int32_t, 0, on_result),
	[ENGINE_HEARD] = RULE_ONE(struct heard_news, 0, on_heard),
	[ENGINE_UNREACHABLE] = RULE_ONE(struct dh_public, 0, on_unreachable),
	[ENGINE_KEY] = RULE_ONE(struct key_news, 0, on_key),
	[ENGINE_LINK_DOUBT] = RULE_EMPTY(on_link_doubt),
	[ENGINE_SOURCES] = RULE_LIST(struct sticky_source, MESSAGE_LIST_MAX, on_sources),
	[ENGINE_OFFER] = RULE_ONE(struct offer_news, 0, on_offer),
	[ENGINE_PONG] = RULE_ONE(uint64_t, 0, on_pong),
	[ENGINE_DIAL] = RULE_ONE(union socket_addr, 0, on_dial),
	[ENGINE_STUCK] = RULE_EMPTY(on_stuck),
};
