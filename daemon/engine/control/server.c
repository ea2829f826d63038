#include "daemon/engine/control/server.h"

#include "daemon/engine/control/commands.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_LEN 65536
/* No more of an answer is made while this much is unwritten. */
#define WRITE_LEN 16384
/* After accepting failed for want of descriptors or memory. */
#define LISTENER_PAUSE_S 0.1

static void client_close(struct client *client)
{
	struct engine *engine = client->engine;

	ev_io_stop(engine->loop, &client->reader);
	ev_io_stop(engine->loop, &client->writer);
	ev_timer_stop(engine->loop, &client->timeout);
	close(client->reader.fd);
	TAILQ_REMOVE(&engine->clients, client, link);
	client->entrance->client_count--;
	request_parser_fini(&client->parser);
	buffer_fini(&client->in);
	buffer_fini(&client->out);
	free(client);
}

static bool takes_input(const struct client *client)
{
	return client->out.len == 0 &&
	       (client->phase == CLIENT_IDLE || client->phase == CLIENT_READING);
}

/* Passes on one line. Returns false if there is none yet. */
static bool take_line(struct client *client)
{
	struct buffer *in = &client->in;
	const char *end = in->len ? memchr(in->data, '\n', in->len) : NULL;
	size_t len = end ? (size_t)(end - in->data) : in->len;

	if (len > REQUEST_LINE_MAX) {
		client_finish(client, -EIO);
		client->phase = CLIENT_LEAVING;
		return false;
	}
	/* The end of input ends a line, and then a request. */
	if (!end && !client->input_ended)
		return false;
	commands_on_line(client, buffer_text(in), len);
	buffer_consume(in, end ? len + 1 : len);
	return true;
}

static bool read_some(struct client *client)
{
	char *room = buffer_reserve(&client->in, READ_LEN);
	ssize_t got = room ? read(client->reader.fd, room, READ_LEN) : -1;

	if (got < 0)
		return room && errno == EAGAIN;
	buffer_commit(&client->in, (size_t)got);
	client->input_ended = got == 0;
	return true;
}

static bool write_some(struct client *client)
{
	struct buffer *out = &client->out;
	ssize_t sent = out->len ? write(client->writer.fd, out->data, out->len) : 0;

	if (sent < 0)
		return errno == EAGAIN;
	buffer_consume(out, (size_t)sent);
	return true;
}

static void watch(struct ev_loop *loop, ev_io *watcher, bool wanted)
{
	if (wanted)
		ev_io_start(loop, watcher);
	else
		ev_io_stop(loop, watcher);
}

/* A follower is read from only to notice that it has left. The end of its input may be a half
 * close, which an empty write tells from a whole one. */
static bool follower_stays(struct client *client)
{
	buffer_consume(&client->in, client->in.len);
	return !client->input_ended || send(client->writer.fd, "", 0, 0) == 0;
}

/* One slice of whatever the client needs next. Returns false once it is to be closed. */
static bool serve(struct client *client, bool readable)
{
	if (readable ? !read_some(client) : client->out.failed || !write_some(client))
		return false;
	while (takes_input(client) && take_line(client))
		;
	while (client->phase == CLIENT_LISTING && client->out.len < WRITE_LEN &&
	       !client->out.failed)
		commands_list_next(client);
	if (client->phase == CLIENT_FOLLOWING && !follower_stays(client))
		return false;
	return !client->out.failed && (client->phase != CLIENT_LEAVING || client->out.len);
}

static void on_client(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct client *client = watcher->data;
	struct engine *engine = client->engine;

	(void)events;
	if (!serve(client, watcher == &client->reader)) {
		client_close(client);
		return;
	}
	TAILQ_REMOVE(&engine->clients, client, link);
	TAILQ_INSERT_TAIL(&engine->clients, client, link);
	watch(loop, &client->reader,
	      (takes_input(client) || client->phase == CLIENT_FOLLOWING) && !client->input_ended);
	watch(loop, &client->writer, client->out.len);
}

static void on_timeout(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)loop, (void)events;
	client_finish(CONTAINER_OF(watcher, struct client, timeout), -ETIMEDOUT);
}

static void client_open(struct client *client, struct entrance *entrance, int fd)
{
	struct engine *engine = entrance->listener.data;

	client->entrance = entrance;
	client->engine = engine;
	ev_io_init(&client->reader, on_client, fd, EV_READ);
	ev_io_init(&client->writer, on_client, fd, EV_WRITE);
	ev_timer_init(&client->timeout, on_timeout, 0, 0);
	client->reader.data = client->writer.data = client;
	ev_io_start(engine->loop, &client->reader);
	TAILQ_INSERT_TAIL(&engine->clients, client, link);
	entrance->client_count++;
}

/* Those who wait for us are idle through no fault of theirs, so they go last. No socket's clients
 * displace the other's. */
static void make_room(const struct entrance *entrance)
{
	const struct engine *engine = entrance->listener.data;
	struct client *client, *first = NULL;

	TAILQ_FOREACH (client, &engine->clients, link) {
		if (client->entrance != entrance)
			continue;
		if (client->phase != CLIENT_WAITING && client->phase != CLIENT_FOLLOWING)
			break;
		first = first ? first : client;
	}
	if (client || first)
		client_close(client ? client : first);
}

static void on_listener(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct entrance *entrance = CONTAINER_OF(watcher, struct entrance, listener);
	struct client *client = calloc(1, sizeof(*client));
	int fd = client ? accept4(watcher->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;

	(void)events;
	if (fd >= 0) {
		if (entrance->client_count == CLIENTS_MAX)
			make_room(entrance);
		client_open(client, entrance, fd);
		return;
	}
	if (errno == EMFILE && entrance->client_count) {
		make_room(entrance);
	} else if (errno != EAGAIN) {
		ev_io_stop(loop, watcher);
		ev_timer_set(&entrance->pause, LISTENER_PAUSE_S, 0);
		ev_timer_start(loop, &entrance->pause);
	}
	free(client);
}

static void on_pause_over(struct ev_loop *loop, ev_timer *watcher, int events)
{
	(void)events;
	ev_io_start(loop, &CONTAINER_OF(watcher, struct entrance, pause)->listener);
}

static void stop_listening(struct engine *engine, struct entrance *entrance)
{
	if (ev_is_active(&entrance->listener) || ev_is_active(&entrance->pause))
		close(entrance->listener.fd);
	ev_io_stop(engine->loop, &entrance->listener);
	ev_timer_stop(engine->loop, &entrance->pause);
}

void control_serve(struct engine *engine, int fd, bool is_read_only)
{
	struct entrance *entrance = &engine->entrances[is_read_only];

	stop_listening(engine, entrance);
	entrance->is_read_only = is_read_only;
	ev_timer_init(&entrance->pause, on_pause_over, 0, 0);
	ev_io_init(&entrance->listener, on_listener, fd, EV_READ);
	entrance->listener.data = engine;
	ev_io_start(engine->loop, &entrance->listener);
}

void control_stop(struct engine *engine)
{
	for (struct client *client = TAILQ_FIRST(&engine->clients), *next; client; client = next) {
		next = TAILQ_NEXT(client, link);
		client_close(client);
	}
	for (size_t i = 0; i < ARRAY_LEN(engine->entrances); i++)
		stop_listening(engine, &engine->entrances[i]);
}
