#include "daemon/engine/control/commands.h"

#include "daemon/engine/control/report.h"

#include <errno.h>
#include <string.h>

#define REKEY_TIMEOUT_S 15

/* Every request's keys are read as those of a `set`. */
struct command {
	const char *first_line;
	bool takes_keys;
	bool is_public; /* It changes nothing, and shows no secret. */
	void (*run)(struct client *client, struct request *request);
	void (*list)(struct buffer *out, const struct peer_status *peer, const struct instant *now);
};

static void run_get(struct client *client, struct request *request)
{
	(void)request;
	report_device(&client->out, client->engine);
	client->phase = CLIENT_LISTING;
}

/* The client waits for commands_on_answer(). @request may be NULL. */
static void ask_monitor(struct client *client, enum engine_message errand,
			const struct request *request)
{
	struct engine *engine = client->engine;
	CLEANUP(buffer_fini) struct buffer body = {0};

	if (engine->monitor.queued_len > MONITOR_BACKLOG_MAX) {
		client_finish(client, -EAGAIN);
		return;
	}
	client->errand = errand;
	client->ticket = ++engine->last_ticket;
	buffer_append(&body, &client->ticket, sizeof(client->ticket));
	if (request)
		request_format(&body, request);

	struct message *message = body.failed ? NULL : message_new(errand, body.data, body.len);

	if (message)
		channel_post(&engine->monitor, message);
	else
		client_finish(client, -ENOMEM);
}

/* The monitor records the change, and sends it back as a request of its own. */
static void run_set(struct client *client, struct request *request)
{
	if (client->engine->setup.keys_only)
		client_finish(client, -ENOTSUP);
	else
		ask_monitor(client, ENGINE_SET, request);
}

static void run_status(struct client *client, struct request *request)
{
	(void)request;
	report_interface_json(&client->out, client->engine);
	client->phase = CLIENT_LISTING;
}

static void run_rekey(struct client *client, struct request *request)
{
	struct engine *engine = client->engine;
	const struct instant now = instant_now();
	struct peer_status peer;
	int error = request->peer_count == 1 ? 0 : -EINVAL;

	if (!error) {
		client->peer = request->peers[0].public_key;
		error = node_rekey(engine->node, &client->peer, &now);
	}
	if (error || !node_find_peer(engine->node, &client->peer, &peer, &now)) {
		client_finish(client, error);
		return;
	}
	client->old_exchanges = peer.exchanges;
	ev_timer_set(&client->timeout, REKEY_TIMEOUT_S, 0);
	ev_timer_start(engine->loop, &client->timeout);
}

static void run_reload(struct client *client, struct request *request)
{
	(void)request;
	ask_monitor(client, ENGINE_RELOAD, NULL);
}

static void run_save(struct client *client, struct request *request)
{
	(void)request;
	ask_monitor(client, ENGINE_SAVE, NULL);
}

static void run_events(struct client *client, struct request *request)
{
	(void)request;
	client->phase = CLIENT_FOLLOWING;
}

static const struct command commands[] = {
	{"get=1", false, false, run_get, report_peer},
	{"set=1", true, false, run_set, NULL},
	{"status=1", false, true, run_status, report_peer_json},
	{"rekey=1", true, false, run_rekey, NULL},
	{"reload=1", false, false, run_reload, NULL},
	{"save=1", false, false, run_save, NULL},
	{"events=1", false, true, run_events, NULL},
};

static uint32_t scope_index(void *context, const char *name)
{
	const struct engine *engine = context;

	for (size_t i = 0; i < engine->interface_count; i++)
		if (strcmp(engine->interfaces[i].name, name) == 0)
			return engine->interfaces[i].ifindex;
	return 0;
}

/* As wireguard-go does, we hang up on a request that we do not know. */
static void begin(struct client *client, const char *line, size_t len)
{
	const struct request_origin origin = {.has_file =
						      client->engine->setup.config_path[0] != '\0',
					      .scope_index = scope_index,
					      .context = client->engine};

	client->phase = CLIENT_LEAVING;
	for (const struct command *c = commands; c < commands + ARRAY_LEN(commands); c++) {
		if (len != strlen(c->first_line) || memcmp(line, c->first_line, len) != 0)
			continue;
		if (client->entrance->is_read_only && !c->is_public) {
			client_finish(client, -EPERM);
			client->phase = CLIENT_LEAVING;
			return;
		}
		client->command = c;
		client->phase = CLIENT_READING;
		client->cursor = (struct node_cursor){0};
		client->ticket = 0;
		request_parser_init(&client->parser, &origin);
	}
}

static void end(struct client *client)
{
	struct request request;
	int error = request_parser_finish(&client->parser, &request);

	client->phase = CLIENT_WAITING;
	if (error)
		client_finish(client, error);
	else
		client->command->run(client, &request);
	request_fini(&request);
}

void commands_on_line(struct client *client, const char *line, size_t len)
{
	if (len && line[len - 1] == '\r')
		len--;
	if (client->phase == CLIENT_IDLE) {
		begin(client, line, len);
	} else if (len == 0) {
		end(client);
	} else if (!client->command->takes_keys) {
		client_finish(client, -EINVAL);
		client->phase = CLIENT_LEAVING;
	} else if (!request_parser_line(&client->parser, line, len)) {
		end(client);
		client->phase = CLIENT_LEAVING;
	}
}

void commands_list_next(struct client *client)
{
	const struct instant now = instant_now();
	struct peer_status peer;

	if (node_next_peer(client->engine->node, &client->cursor, &peer, &now))
		client->command->list(&client->out, &peer, &now);
	else
		client_finish(client, 0);
}

static bool is_answered(const struct client *client, const struct errand_answer *answer)
{
	return client->phase == CLIENT_WAITING && client->ticket &&
	       client->errand == answer->errand && client->ticket >= answer->first_ticket &&
	       client->ticket <= answer->last_ticket;
}

void commands_on_answer(struct engine *engine, const struct errand_answer *answer)
{
	struct client *client;

	TAILQ_FOREACH (client, &engine->clients, link) {
		if (!is_answered(client, answer))
			continue;
		if (answer->warning.text[0])
			buffer_printf(&client->out, "warning=%s\n", answer->warning.text);
		if (answer->why.text[0])
			buffer_printf(&client->out, "error=%s\n", answer->why.text);
		client_finish(client, answer->error);
	}
}

void commands_on_rotated(struct engine *engine, const struct peer_status *peer)
{
	struct client *client;

	TAILQ_FOREACH (client, &engine->clients, link)
		if (client->phase == CLIENT_WAITING && client->command->run == run_rekey &&
		    peer->exchanges > client->old_exchanges &&
		    memcmp(&client->peer, peer->public_key, sizeof(client->peer)) == 0)
			client_finish(client, 0);
}
