/* The host's end of the channel, facing an engine that may say anything.
 *
 * The host is the shipped one, with its loop and its table. Where it would reach outside, to bind a
 * port, ask for a route, write a key or start a look-up, it meets a stand-in. */
#include "base/file.h"
#include "config/request/text.h"
#include "daemon/monitor/mode/monitor.h"
#include "daemon/monitor/process/child.h"
#include "daemon/monitor/supervisor/from_engine.h"
#include "tests/laws/draws.h"
#include "tests/laws/law.h"
#include "tests/laws/monitor/common.h"
#include "tun/kernel/route.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define HEADER_LEN sizeof(struct message_header)
#define NAMED_HOST "vpn.example.org"
#define FDS_WATCHED 32

/* Nothing has this path, so the host finds nothing to remove after a write has failed. */
static char key_path[] = "";

typeof(udp_port_open) __wrap_udp_port_open;
typeof(udp_port_set_mark) __wrap_udp_port_set_mark;
typeof(route_find) __wrap_route_find;
typeof(file_replace) __wrap_file_replace;
typeof(child_spawn) __wrap_child_spawn;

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

pid_t __wrap_child_spawn(const struct child_setup *setup)
{
	LAW_CHECK(strcmp(setup->argv[1], NAMED_HOST) == 0);
	return -EAGAIN;
}

/* The lengths that messages.h gives each type. */
static bool model_admits(const struct message_header *header)
{
	switch (header->type) {
	case ENGINE_RESULT:
	case ENGINE_TOOK_SOCKETS:
		return header->len == 4;
	case ENGINE_COMMITTED:
	case ENGINE_ENDPOINTS:
		return header->len <= 1U << 27;
	case ENGINE_WANT_SOCKETS:
		return header->len == 12;
	case ENGINE_RELOAD:
		return header->len == 8;
	case ENGINE_UNREACHABLE:
		return header->len == 32;
	case ENGINE_KEY:
		return header->len == 100;
	case ENGINE_SOURCES:
		return header->len % 44 == 0 && header->len / 44 <= 1U << 20;
	case ENGINE_LINK_DOUBT:
	case ENGINE_PONG:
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

static void add_text(struct buffer *stream, uint32_t type)
{
	struct buffer text = {0};

	draw_request(&text);
	add_message(stream, type, text.data, text.len);
	buffer_fini(&text);
}

/* Adds what an honest engine might say at any time. */
static void draw_talk(struct buffer *stream)
{
	const struct key_news news = {.peer = draw_key(), .stale = law_bool()};
	struct sockets_wish wish = {.mark = 4 * law_bool()};

	switch (law_below(6)) {
	case 0:
		wish.ports[PORT_MAIN].wish = (uint16_t)law_below(2);
		wish.ports[PORT_ROSENPASS].wish = (uint16_t)law_below(3);
		add_message(stream, ENGINE_WANT_SOCKETS, &wish, sizeof(wish));
		add_message(stream, ENGINE_TOOK_SOCKETS, &(uint32_t){law_bool()}, 4);
		break;
	case 1:
		add_message(stream, ENGINE_RELOAD, &(uint64_t){law_u64()}, 8);
		break;
	case 2:
		add_message(stream, ENGINE_UNREACHABLE, &news.peer, sizeof(news.peer));
		break;
	case 3:
		add_message(stream, ENGINE_KEY, &news, sizeof(news));
		break;
	case 4:
		add_message(stream, law_bool() ? ENGINE_PONG : ENGINE_LINK_DOUBT, NULL, 0);
		break;
	default:
		add_text(stream, ENGINE_COMMITTED);
	}
}

/* Returns whether the stream is still an honest one. */
static bool draw_stream(struct buffer *stream)
{
	struct sticky_source sources[3];

	law_draw(sources, sizeof(sources));
	add_message(stream, ENGINE_RESULT, &(int32_t){law_bool() ? 0 : -EINVAL}, 4);
	add_message(stream, ENGINE_SOURCES, sources, law_below(4) * sizeof(*sources));
	add_text(stream, ENGINE_ENDPOINTS);
	for (uint64_t n = law_below(12); n > 0; n--)
		draw_talk(stream);
	if (law_below(4) == 0)
		return true;
	damage(stream);
	return false;
}

static void on_end(void *host, int error)
{
	LAW_CHECK(error < 0);
	supervisor_restart(host, NULL);
}

/* A host with one peer that has a name and a key file, which awaits one answer of each kind. */
static void start_host(struct host *host, int fd)
{
	static struct config_path key_file = {.text = key_path, .path = key_path};
	const struct dh_public peer = {0};
	struct name *name;

	host_init(host, "law0");
	host->loop = ev_loop_new(EVBACKEND_POLL | EVFLAG_NOENV);
	host->file.outs = (struct key_outs){.items = malloc(sizeof(struct key_out)), .count = 1};
	name = names_add(&host->file.names, &peer, false, NAMED_HOST, 51820);
	LAW_CHECK(host->loop && host->file.outs.items && name);
	*host->file.outs.items = (struct key_out){.peer = peer, .file = &key_file};
	name->due_ns = TIME_NEVER;
	ev_set_userdata(host->loop, host);
	channel_open(&host->supervisor.channel, fd,
		     &(struct channel_setup){host->loop, from_engine_rules, ENGINE_MESSAGE_COUNT,
					     on_end, host});
	supervisor_tell(host, &(struct request){0});
	host->supervisor.awaits_endpoints = host->link_watch.awaits_sources = true;
}

/* Sends @stream in pieces, and lets the host read each to its end. */
static void feed(struct host *host, int fd, const struct buffer *stream, size_t piece_len)
{
	const struct channel *channel = &host->supervisor.channel;
	char byte;

	for (size_t at = 0; at < stream->len && channel->open; at += piece_len) {
		const size_t len = MIN(piece_len, stream->len - at);

		LAW_CHECK(write(fd, stream->data + at, len) == (ssize_t)len);
		while (channel->open && recv(channel->reader.fd, &byte, 1, MSG_PEEK) == 1)
			ev_run(host->loop, EVRUN_NOWAIT);
	}
}

/* Whatever was said, the next engine and the next start can take the configuration. */
static void check_model(struct host *host)
{
	struct buffer text = {0};
	struct state state = {0};
	struct names names = {0};
	struct error error;

	LAW_CHECK(!has_settings(&host->state.model) && host_save(host, &error));
	state_format(&text, &host->state, &host->file.names);
	LAW_CHECK(state_parse(&state, &names, &text) == 0);
	LAW_CHECK(state.owned.count == 0 && state.model.peer_count == host->state.model.peer_count);
	state_fini(&state);
	names_fini(&names);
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
LAW(G1, anything_from_the_engine_leaves_the_host_sound, 1000)
{
	static char input[DRAWS_INPUT_MAX];
	static struct host host;
	const int fds_before = count_fds();
	struct buffer stream = {0};
	uint8_t scene;
	int ends[2];

	law_draw(&scene, sizeof(scene));
	buffer_append(&stream, input, law_rest(input, sizeof(input)));

	const bool honest = !stream.len && draw_stream(&stream);

	log_set_level(LOG_LEVEL_SILENT);
	LAW_CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
	start_host(&host, ends[0]);
	host.in_hook = scene % 2;
	feed(&host, ends[1], &stream, scene < 224 ? 4096 : MAX(scene % 32U, stream.len / 256 + 1));
	LAW_CHECK(host.supervisor.channel.open ? model_admits_all(&stream) : !honest);
	LAW_CHECK(!host.stop_wanted);
	check_model(&host);

	host_fini(&host);
	ev_loop_destroy(host.loop);
	close(ends[1]);
	buffer_fini(&stream);
	LAW_CHECK(count_fds() == fds_before);
}
