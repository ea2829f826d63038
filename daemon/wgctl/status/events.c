/* wgctl events: follows the changes of state of one daemon, or of all. */

#include "base/log.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct listener {
	struct client *clients;
	struct pollfd *waits; /* One for each client; -1 once it has ended. */
	size_t count, open_count;
	const char *only_key; /* Or NULL for every peer. */
	bool json;
};

static void print_time(int64_t unix_s)
{
	time_t time = (time_t)unix_s;
	char text[64];
	struct tm local;

	if (localtime_r(&time, &local) && strftime(text, sizeof(text), "%F %T", &local))
		printf("%s%s%s ", screen_style(STYLE_FAINT), text, screen_style(STYLE_PLAIN));
}

static void print_event(const json_t *event)
{
	const json_t *peer = json_object_get(event, "peer");
	struct shown protection = show_text(field_text(peer, "protection"));

	print_time(field_number(event, "time"));
	printf("%s %s: ", show_text(field_text(event, "interface")).text, peer_label(peer).text);
	if (field_equals(event, "event", "state")) {
		screen_put(&protection, peer_style(peer), 0);
		if (*field_text(peer, "reason_text"))
			printf(" (%s)", show_text(field_text(peer, "reason_text")).text);
	} else if (field_equals(event, "event", "rotated")) {
		fputs("new key in use", stdout);
	} else if (field_equals(event, "event", "downgraded")) {
		fputs("its handshake was hybrid, and is now classical", stdout);
	} else if (field_equals(event, "event", "roamed")) {
		printf("now at %s", show_text(field_text(peer, "endpoint")).text);
	} else {
		fputs(show_text(field_text(event, "event")).text, stdout);
	}
	putchar('\n');
}

static int take_event(const struct listener *listener, const char *text)
{
	json_auto_t *event = json_loads(text, 0, NULL);
	const json_t *peer = json_object_get(event, "peer");

	if (!json_is_object(event))
		return -EPROTO;
	if (listener->only_key && !field_equals(peer, "public_key", listener->only_key))
		return 0;
	if (listener->json)
		print_json(event, true);
	else
		print_event(event);
	return 0;
}

static int drain(const struct listener *listener, struct client *client)
{
	struct reply_line line;
	int error, result = 0;

	do {
		error = client_read(client, &line, &result);
		if (error == 0)
			return result ? result : -ECONNRESET;
		if (error > 0)
			error = strcmp(line.key, "event") ? 0 : take_event(listener, line.value);
	} while (!error && client_has_line(client));
	return error;
}

static void subscribe(struct listener *listener, const struct daemon *daemon)
{
	struct client *client = &listener->clients[listener->count];
	/* We read only when something has come, so patience is for the rest of a line. */
	int error = client_ask(client, daemon->path, "events=1\n\n", CLIENT_PATIENCE_S);

	client->answered = true; /* It gave its status, so it is wgd. */
	listener->waits[listener->count++] = (struct pollfd){error ? -1 : client->fd, POLLIN, 0};
	listener->open_count += !error;
	if (error)
		client_complain(client, error);
}

static void follow(struct listener *listener)
{
	while (listener->open_count && fflush(stdout) == 0) {
		if (UNINTERRUPTED(poll(listener->waits, listener->count, -1)) < 0) {
			log_error("poll: %m");
			return;
		}
		for (size_t i = 0; i < listener->count; i++) {
			struct client *client = &listener->clients[i];
			int error = listener->waits[i].revents ? drain(listener, client) : 0;

			if (error) {
				client_complain(client, error);
				listener->waits[i].fd = -1;
				listener->open_count--;
			}
		}
	}
}

static void listen_to(struct listener *listener, const struct daemons *daemons)
{
	listener->clients = calloc(daemons->count, sizeof(*listener->clients));
	listener->waits = calloc(daemons->count, sizeof(*listener->waits));
	for (size_t i = 0; i < daemons->count; i++) {
		if (daemons->items[i].status)
			subscribe(listener, &daemons->items[i]);
	}
	follow(listener);
	for (size_t i = 0; i < listener->count; i++)
		client_fini(&listener->clients[i]);

	free(listener->clients);
	free(listener->waits);
}

static enum exit_status run_events(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	struct listener listener = {.json = call_has(call, "json")};
	enum exit_status status = daemons_ask_some(&daemons, call);

	if (status == EXIT_USAGE || !daemons.answered_count)
		return status;
	if (call_operand(call, 1)) {
		json_t *peer = interface_find_peer(daemons.items[0].status, call_operand(call, 1));

		if (!peer)
			return EXIT_FAILED;
		listener.only_key = field_text(peer, "public_key");
	}
	listen_to(&listener, &daemons);
	return EXIT_FAILED;
}

const struct command events_command = {
	.name = "events",
	.operands = "[NAME [PEER]]",
	.operands_max = 2,
	.summary = "follow changes of protection, new keys and roaming",
	.details =
		"Prints one line for each change, until it is interrupted or the daemons stop.\n",
	.examples = "  wgctl events\n"
		    "  wgctl events wg0 laptop --json\n",
	.options = {JSON_OPTION, SOCKET_OPTION},
	.run = run_events,
};
