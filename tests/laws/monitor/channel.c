/* The monitor's end of the channel, facing an engine that may say anything.
 *
 * The monitor is the shipped one, with its loop and its table. Where it would reach outside, to
 * bind a port, ask for a route, write a key or start a look-up, it meets a stand-in. */
#include "base/file.h"
#include "config/request/text.h"
#include "daemon/monitor/mode/from_engine.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/process/child.h"
#include "daemon/monitor/resolve/lookup.h"
#include "tests/laws/draws.h"
#include "tests/laws/law.h"
#include "tests/laws/monitor/common.h"
#include "tun/kernel/network/route.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define HEADER_LEN sizeof(struct message_header)
#define NAMED_HOST "vpn.example.org"
#define FDS_WATCHED 32

/* Nothing has this path, so the monitor finds nothing to remove after a write has failed. */
static char key_path[] = "";

typeof(udp_port_open) __wrap_udp_port_open;
typeof(udp_port_set_mark) __wrap_udp_port_set_mark;
typeof(route_find) __wrap_route_find;
typeof(file_replace) __wrap_file_replace;
typeof(child_spawn_self) __wrap_child_spawn_self;

int __wrap_udp_port_open(struct udp_port *port, uint16_t number, unsigned offloads)
{
	*port = UDP_PORT_CLOSED;
	if (number % 4 == 3)
		return -EADDRINUSE;
	*port = (struct udp_port){{eventfd(0, 0), eventfd(0, 0)}, MAX(number, 1), offloads};
	return 0;
}

int __wrap_udp_port_set_mark(const struct udp_port *port, uint32_t mark)
{
	(void)port;
	return mark % 4 == 3 ? -EPERM : 0;
}

int __wrap_route_find(struct netlink *nl, struct route *out, const struct ip_addr *to,
		      const struct ip_addr *from, uint32_t mark)
{
	(void)nl, (void)from, (void)mark;
	*out = (struct route){.ifindex = to->bytes[0]};
	return to->bytes[1] % 2 ? -ENETUNREACH : 0;
}

int __wrap_file_replace(const char *path, const void *bytes, size_t len, mode_t mode,
			struct error *error)
{
	LAW_CHECK(path == key_path && mode == 0600 && len == 44 && strnlen(bytes, len) == len);
	error_set(error, "no room");
	return -ENOSPC;
}

pid_t __wrap_child_spawn_self(const char *name, int input, int output, int extra)
{
	(void)input, (void)output, (void)extra;
	LAW_CHECK(strcmp(name, LOOKUP_NAME) == 0);
	return -EAGAIN;
}

/* The lengths that messages.h gives each type. */
static bool model_admits(const struct message_header *header)
{
	switch (header->type) {
	case ENGINE_SET:
		return header->len >= 8 && header->len <= 8 + (1U << 27);
	case ENGINE_RELOAD:
	case ENGINE_SAVE:
		return header->len == 8;
	case ENGINE_RESULT:
		return header->len == 4;
	case ENGINE_HEARD:
		return header->len == 60;
	case ENGINE_UNREACHABLE:
		return header->len == 32;
	case ENGINE_KEY:
		return header->len == 100;
	case ENGINE_SOURCES:
		return header->len % 44 == 0 && header->len / 44 <= 1U << 20;
	case ENGINE_PONG:
		return header->len == 8;
	case ENGINE_DIAL:
		return header->len == 28;
	case ENGINE_LINK_DOUBT:
	case ENGINE_STUCK:
		return header->len == 0;
	default:
		return false;
	}
}

static bool model_admits_all(const struct buffer *stream)
{
	struct message_header header;

	for (size_t at = 0; at + HEADER_LEN <= stream->len; at += HEADER_LEN + header.len) {
		memcpy(&header, stream->data + at, HEADER_LEN);
		if (!model_admits(&header))
			return false;
	}
	return true;
}

static void add_message(struct buffer *stream, uint32_t type, const void *body, size_t len)
{
	buffer_append(stream, &(struct message_header){type, (uint32_t)len}, HEADER_LEN);
	buffer_append(stream, body, len);
}

static void add_set(struct buffer *stream)
{
	struct buffer body = {0};

	buffer_append(&body, &(uint64_t){1 + law_below(9)}, 8);
	draw_request(&body);
	add_message(stream, ENGINE_SET, body.data, body.len);
	if (!strstr(body.data + 8, "fwmark=7")) /* That one the monitor refuses by itself. */
		add_message(stream, ENGINE_RESULT, &(int32_t){law_below(4) ? 0 : -ENOMEM}, 4);
	buffer_fini(&body);
}

/* Adds what an honest engine might say at any time. */
static void draw_talk(struct buffer *stream)
{
	const struct key_news news = {.peer = draw_key(), .stale = law_bool()};
	struct heard_news heard = {.peer = news.peer};

	endpoint_to_socket(&(struct endpoint){draw_address(), 7, 0}, &heard.endpoint);
	switch (law_below(6)) {
	case 0:
		add_message(stream, ENGINE_HEARD, &heard, sizeof(heard));
		break;
	case 1:
		add_message(stream, law_bool() ? ENGINE_RELOAD : ENGINE_SAVE,
			    &(uint64_t){law_u64()}, 8);
		break;
	case 2:
		add_message(stream, ENGINE_UNREACHABLE, &news.peer, sizeof(news.peer));
		break;
	case 3:
		add_message(stream, ENGINE_KEY, &news, sizeof(news));
		break;
	case 4:
		add_message(stream, law_bool() ? ENGINE_STUCK : ENGINE_LINK_DOUBT, NULL, 0);
		add_message(stream, ENGINE_PONG, &(uint64_t){law_u64()}, 8);
		add_message(stream, ENGINE_DIAL, &(union socket_addr){.v6.sin6_family = AF_INET6},
			    sizeof(union socket_addr));
		break;
	default:
		add_set(stream);
	}
}

/* Returns whether the stream is still an honest one. */
static bool draw_stream(struct buffer *stream)
{
	struct sticky_source sources[3];

	law_draw(sources, sizeof(sources));

	add_message(stream, ENGINE_SOURCES, sources, law_below(4) * sizeof(*sources));

	for (uint64_t n = law_below(12); n > 0; n--)
		draw_talk(stream);
	if (law_below(4) == 0)
		return true;
	damage(stream);
	return false;
}

static void on_end(struct channel *channel, int error)
{
	LAW_CHECK(error < 0);
	supervisor_restart(CONTAINER_OF(channel, struct supervisor, channel), NULL);
}

static void on_loss(void *m)
{
	changes_on_loss(&((struct monitor *)m)->changes);
}

/* A monitor with one peer that has a name and a key file, which awaits the engine's sources. */
static void start_monitor(struct monitor *m, int fd)
{
	static struct config_path key_file = {.text = key_path, .path = key_path};
	const struct dh_public peer = {0};

	monitor_init(m, "law0", CONFIG_TUNNEL, 0);
	m->loop.ev = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
	m->file.outs = (struct key_outs){.items = malloc(sizeof(struct key_out)), .count = 1};

	struct name *name = names_add(&m->resolver.names, &peer, false, NAMED_HOST, 51820);

	LAW_CHECK(m->loop.ev && m->file.outs.items && name);
	*m->file.outs.items = (struct key_out){.peer = peer, .file = &key_file};
	name->due_ns = TIME_NEVER;
	m->supervisor.setup =
		(struct supervisor_setup){.loop = &m->loop, .owner = m, .on_loss = on_loss};
	m->supervisor.wanted = true;
	channel_open(&m->supervisor.channel, fd,
		     &(struct channel_setup){m->loop.ev, from_engine_rules, ENGINE_MESSAGE_COUNT,
					     on_end, m});
	m->link_watch.awaits_sources = true;
}

/* Sends @stream in pieces, and lets the monitor read each to its end. */
static void feed(struct monitor *m, int fd, const struct buffer *stream, size_t piece_len)
{
	const struct channel *channel = &m->supervisor.channel;
	char byte;

	for (size_t at = 0; at < stream->len && channel->open; at += piece_len) {
		const size_t len = MIN(piece_len, stream->len - at);

		LAW_CHECK(write(fd, stream->data + at, len) == (ssize_t)len);
		while (channel->open && recv(channel->reader.fd, &byte, 1, MSG_PEEK) == 1)
			ev_run(m->loop.ev, EVRUN_NOWAIT);
	}
}

/* Whatever was said, the next engine and the next start can take the configuration. */
static void check_model(struct monitor *m)
{
	static struct monitor next;
	struct buffer text = {0};

	monitor_init(&next, "law0", CONFIG_TUNNEL, 0);
	m->running.pending = NULL;
	state_file_format(&m->state, &text);
	LAW_CHECK(state_file_parse(&next.state, &text) == 0);
	LAW_CHECK(!made_anything(&next.keeper.made));
	LAW_CHECK(next.running.model.by_key.count == m->running.model.by_key.count);
	monitor_fini(&next);
	buffer_fini(&text);
}

static int count_fds(void)
{
	int count = 0;

	for (int fd = 0; fd < FDS_WATCHED; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* The input is a byte that sets the scene, and then what the engine sends. */
LAW(G1, anything_from_the_engine_leaves_the_monitor_sound, 1000)
{
	static char input[DRAWS_INPUT_MAX];
	static struct monitor m;
	const int fds_before = count_fds();
	struct buffer stream = {0};
	uint8_t scene;
	int ends[2];

	law_draw(&scene, sizeof(scene));
	buffer_append(&stream, input, law_rest(input, sizeof(input)));

	const bool honest = !stream.len && draw_stream(&stream);

	log_set_level(LOG_LEVEL_SILENT);
	LAW_CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	start_monitor(&m, ends[0]);
	m.hooks.running_key = scene % 2 ? "PostUp" : NULL;
	feed(&m, ends[1], &stream, scene < 224 ? 4096 : MAX(scene % 32U, stream.len / 256 + 1));
	LAW_CHECK(m.supervisor.channel.open ? model_admits_all(&stream) : !honest);
	LAW_CHECK(!m.loop.stop_wanted);
	check_model(&m);

	monitor_fini(&m);
	ev_loop_destroy(m.loop.ev);
	close(ends[1]);
	buffer_fini(&stream);
	LAW_CHECK(count_fds() == fds_before);
}
