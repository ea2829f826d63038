#include "daemon/engine/core/changes.h"

#include "daemon/engine/core/traffic.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct change {
	STAILQ_ENTRY(change) link;
	struct request request;
	struct client *client;
	change_answer *answer;
	struct message *record; /* A client's change as text, made before it is too late to fail. */
	bool from_monitor;
	bool waiting;
};

static void change_free(struct change *change)
{
	request_fini(&change->request);
	message_free(change->record);
	free(change);
}

/* Returns false if the sockets that we have will do. */
static bool make_wish(struct sockets_wish *out, const struct traffic *traffic,
		      const struct request *request)
{
	const uint16_t main_port = traffic->ports[PORT_MAIN].number;
	const uint16_t second_port = traffic->ports[PORT_ROSENPASS].number;

	*out = (struct sockets_wish){.mark = request->has_fwmark ? request->fwmark : traffic->mark};
	out->ports[PORT_MAIN].number = request->listen_port;
	out->ports[PORT_ROSENPASS].number = request->rosenpass_port;
	if (request->has_listen_port &&
	    (!request->listen_port || request->listen_port != main_port))
		out->ports[PORT_MAIN].wish = PORT_BIND;
	if (request->replace_settings && !request->has_rosenpass_port && second_port)
		out->ports[PORT_ROSENPASS].wish = PORT_CLOSE;
	if (request->has_rosenpass_port &&
	    (!second_port || (request->rosenpass_port && request->rosenpass_port != second_port)))
		out->ports[PORT_ROSENPASS].wish = PORT_BIND;
	return out->mark != traffic->mark || out->ports[PORT_MAIN].wish != PORT_KEEP ||
	       out->ports[PORT_ROSENPASS].wish != PORT_KEEP;
}

static void finish_first(struct engine *engine, int32_t error)
{
	struct change *change = STAILQ_FIRST(&engine->changes);

	STAILQ_REMOVE_HEAD(&engine->changes, link);
	if (!error && change->record) {
		channel_post(&engine->monitor, change->record);
		change->record = NULL;
	}
	if (change->from_monitor)
		channel_send(&engine->monitor, ENGINE_RESULT, &error, sizeof(error));
	else if (change->client)
		change->answer(change->client, error);
	change_free(change);
}

static int apply(struct engine *engine, const struct change *change)
{
	const struct instant now = instant_now();

	return node_apply(engine->node, &change->request, &now);
}

static void run_queue(struct engine *engine)
{
	struct sockets_wish wish;

	for (struct change *first; (first = STAILQ_FIRST(&engine->changes)) && !first->waiting;) {
		first->waiting = make_wish(&wish, &engine->traffic, &first->request);
		if (first->waiting)
			channel_send(&engine->monitor, ENGINE_WANT_SOCKETS, &wish, sizeof(wish));
		else
			finish_first(engine, apply(engine, first));
	}
}

/* The change may begin a handshake, which must leave by the new sockets. */
static int apply_with_sockets(struct engine *engine, const struct change *change,
			      const struct sockets_grant *grant)
{
	struct udp_port *ports = engine->traffic.ports;
	struct udp_port old[PORT_COUNT];

	memcpy(old, ports, sizeof(old));
	memcpy(ports, grant->ports, sizeof(old));

	int error = apply(engine, change);
	uint32_t took = !error;

	memcpy(ports, old, sizeof(old));
	if (took)
		traffic_use_sockets(engine, grant);
	else
		sockets_close(grant->ports);
	channel_send(&engine->monitor, ENGINE_TOOK_SOCKETS, &took, sizeof(took));
	return error;
}

bool changes_on_sockets(struct engine *engine, const struct sockets_grant *grant)
{
	const struct change *first = STAILQ_FIRST(&engine->changes);

	if (!first)
		return false;
	finish_first(engine,
		     grant->error ? grant->error : apply_with_sockets(engine, first, grant));
	run_queue(engine);
	return true;
}

void changes_add(struct engine *engine, struct request *request, struct client *client,
		 change_answer *answer)
{
	bool monitor_is_behind = engine->monitor.queued_len > MONITOR_BACKLOG_MAX;
	struct message *record =
		client && !monitor_is_behind ? request_message(ENGINE_COMMITTED, request) : NULL;
	struct change *change = record || !client ? malloc(sizeof(*change)) : NULL;

	if (!change) {
		message_free(record);
		request_fini(request);
		if (client)
			answer(client, monitor_is_behind ? -EAGAIN : -ENOMEM);
		else /* An answer out of turn would be taken for another's, so we give up. */
			channel_post(&engine->monitor, NULL);
		return;
	}
	*change = (struct change){.request = *request,
				  .client = client,
				  .answer = answer,
				  .record = record,
				  .from_monitor = !client};
	secret_wipe(request, sizeof(*request));
	STAILQ_INSERT_TAIL(&engine->changes, change, link);
	run_queue(engine);
}

void changes_forget_client(struct engine *engine, const struct client *client)
{
	struct change *change;

	STAILQ_FOREACH (change, &engine->changes, link)
		if (change->client == client)
			change->client = NULL;
}

void changes_drop(struct engine *engine)
{
	for (struct change *first; (first = STAILQ_FIRST(&engine->changes));) {
		STAILQ_REMOVE_HEAD(&engine->changes, link);
		change_free(first);
	}
}
