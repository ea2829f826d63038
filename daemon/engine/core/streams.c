#include "daemon/engine/core/streams.h"

#include "base/time/now.h"
#include "crypto/init.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

/* Pacing keeps a peer's queue far shorter. A stranger only ever gets handshakes. */
#define WAITING_MAX ((size_t)1 << 20)
#define STRANGERS_WAITING_MAX ((size_t)4096)
/* What a stranger may have us read and copy: at a turn, and in all. */
#define STRANGERS_READ_MAX ((size_t)4096)
#define STRANGERS_WORK_MAX ((size_t)256 << 10)
#define WAITING_TOTAL_MAX ((size_t)16 << 20)
#define REDIAL_GAP_NS NS_PER_S
#define READY_MAX 16

bool streams_init(struct streams *streams)
{
	*streams = (struct streams){.lock = PTHREAD_MUTEX_INITIALIZER,
				    .epoll_fd = epoll_create1(EPOLL_CLOEXEC)};
	rng_fill(crypto_rng(), &streams->hash_key, sizeof(streams->hash_key));
	return streams->epoll_fd >= 0;
}

static uint64_t hash_of(const struct streams *streams, const struct path *path)
{
	return short_hash(&streams->hash_key, &path->remote, sizeof(path->remote));
}

struct link *streams_find(const struct streams *streams, const struct path *path)
{
	for (struct table_entry *e = table_first(&streams->by_path, hash_of(streams, path)); e;
	     e = table_next(e))
		if (path_is_like(&CONTAINER_OF(e, struct link, by_path)->path, path))
			return CONTAINER_OF(e, struct link, by_path);
	return NULL;
}

static struct link *add(struct streams *streams, const struct path *path)
{
	struct link *link = streams->by_path.count < STREAMS_MAX ? malloc(sizeof(*link)) : NULL;

	if (!link)
		return NULL;
	*link = (struct link){.path = {.remote = path->remote,
				       .port = path->port,
				       .ifindex = ++streams->last_serial},
			      .stream.fd = -1,
			      .state = LINK_RESTING,
			      .used_ns = instant_now().ns};
	LIST_INSERT_HEAD(&streams->links, link, all);
	table_insert(&streams->by_path, &link->by_path, hash_of(streams, path));
	return link;
}

/* The doorman may still have the socket, so closing it would neither end it nor take it out of the
 * set. */
static void hang_up(struct streams *streams, struct link *link)
{
	if (link->stream.fd >= 0) {
		epoll_ctl(streams->epoll_fd, EPOLL_CTL_DEL, link->stream.fd, NULL);
		shutdown(link->stream.fd, SHUT_RDWR);
	}
	streams->waiting_len -= link->stream.out.len;
	stream_fini(&link->stream);
	deframer_fini(&link->in);
	link->state = LINK_RESTING;
	link->awaits_room = false;
}

void streams_remove(struct streams *streams, struct link *link)
{
	hang_up(streams, link);
	LIST_REMOVE(link, all);
	table_remove(&streams->by_path, &link->by_path);
	free(link);
}

void streams_close(struct streams *streams, enum port kind)
{
	for (struct link *link = LIST_FIRST(&streams->links), *next; link; link = next) {
		next = LIST_NEXT(link, all);
		if (link->path.port == kind)
			streams_remove(streams, link);
	}
}

void streams_fini(struct streams *streams)
{
	streams_close(streams, PORT_ACCEPTED);
	streams_close(streams, PORT_DIALLED);
	table_fini(&streams->by_path);
	buffer_fini(&streams->departures);
	close(streams->epoll_fd);
}

/* After a write, when @len_before was waiting. */
static void account(struct streams *streams, struct link *link, size_t len_before, uint64_t now_ns)
{
	const bool awaits_room = link->stream.out.len && link->state == LINK_OPEN;

	streams->waiting_len += link->stream.out.len - len_before;
	stream_take_departures(&link->stream, &streams->departures, now_ns);
	if (awaits_room != link->awaits_room)
		epoll_ctl(streams->epoll_fd, EPOLL_CTL_MOD, link->stream.fd,
			  &(struct epoll_event){EPOLLIN | (awaits_room ? EPOLLOUT : 0),
						{.ptr = link}});
	link->awaits_room = awaits_room;
}

void streams_adopt(struct streams *streams, const struct path *path, int fd)
{
	struct link *link = streams_find(streams, path);

	if (path->port == PORT_ACCEPTED) {
		if (link)
			streams_remove(streams, link);
		link = add(streams, path);
	} else if (link && link->state != LINK_DIALLING) {
		link = NULL;
	}
	if (link && fd >= 0 &&
	    epoll_ctl(streams->epoll_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){EPOLLIN, {.ptr = link}}) == 0) {
		link->stream.fd = fd;
		link->state = LINK_OPEN;
		account(streams, link, link->stream.out.len, 0);
		return;
	}
	if (link)
		hang_up(streams, link);
	if (fd >= 0)
		close(fd);
}

static void send_burst(struct streams *streams, struct burst *burst)
{
	const bool is_dialled = burst->path->port == PORT_DIALLED;
	const uint64_t now_ns = instant_now().ns;
	struct link *link = streams_find(streams, burst->path);

	if (!link && is_dialled)
		link = add(streams, burst->path);
	if (link && is_dialled && link->state == LINK_RESTING && now_ns >= link->redial_ns) {
		link->state = LINK_WANTED;
		link->redial_ns = now_ns + REDIAL_GAP_NS;
		streams->wants_dial = true;
	}
	burst->sent_len = 0;
	if (link && link->state != LINK_RESTING) {
		const size_t len = link->stream.out.len;
		const bool is_trusted =
			(is_dialled || link->has_owner) && streams->waiting_len < WAITING_TOTAL_MAX;

		stream_send(&link->stream, burst, is_trusted ? WAITING_MAX : STRANGERS_WAITING_MAX,
			    now_ns);
		account(streams, link, len, now_ns);
	}
	streams->failed += burst->sent_len ? 0 : burst->count;
}

bool streams_send(struct streams *streams, struct burst *bursts, size_t count)
{
	bool has_any = false;

	for (struct burst *burst = bursts; burst < bursts + count; burst++) {
		if (!path_is_stream(burst->path))
			continue;
		has_any = true;
		pthread_mutex_lock(&streams->lock);
		send_burst(streams, burst);
		pthread_mutex_unlock(&streams->lock);
	}
	return has_any;
}

void streams_take_departures(struct streams *streams, struct buffer *out)
{
	pthread_mutex_lock(&streams->lock);
	SWAP(*out, streams->departures);
	pthread_mutex_unlock(&streams->lock);
}

size_t streams_find_ready(struct streams *streams, struct link **ready, size_t count_max)
{
	struct epoll_event events[READY_MAX];
	const int count = epoll_wait(streams->epoll_fd, events, (int)MIN(count_max, READY_MAX), 0);
	size_t kept = 0;

	pthread_mutex_lock(&streams->lock);
	for (int i = 0; i < count; i++) {
		struct link *link = events[i].data.ptr;
		const size_t len = link->stream.out.len;

		stream_flush(&link->stream);
		account(streams, link, len, instant_now().ns);
		if (events[i].events != EPOLLOUT || link->stream.is_broken)
			ready[kept++] = link;
	}
	pthread_mutex_unlock(&streams->lock);
	return kept;
}

bool streams_read(struct link *link, uint8_t buffer[STREAM_BUFFER_LEN])
{
	const bool is_strangers = link->path.port == PORT_ACCEPTED && !link->has_owner;
	const bool is_open = stream_read(link->stream.fd, &link->in, buffer,
					 is_strangers ? STRANGERS_READ_MAX : SIZE_MAX);

	link->strangers_work += is_strangers ? (size_t)(link->in.end - link->in.at) : 0;
	return is_open && link->strangers_work <= STRANGERS_WORK_MAX;
}

void streams_settle(struct streams *streams, struct link *link, bool has_ended)
{
	pthread_mutex_lock(&streams->lock);
	if (has_ended || link->stream.is_broken || link->in.is_broken)
		(link->path.port == PORT_DIALLED ? hang_up : streams_remove)(streams, link);
	pthread_mutex_unlock(&streams->lock);
}

bool streams_next_dial(struct streams *streams, struct endpoint *out)
{
	struct link *link;

	if (!streams->wants_dial)
		return false;
	pthread_mutex_lock(&streams->lock);
	LIST_FOREACH (link, &streams->links, all)
		if (link->state == LINK_WANTED)
			break;
	if (link) {
		link->state = LINK_DIALLING;
		*out = link->path.remote;
	}
	streams->wants_dial = link != NULL;
	pthread_mutex_unlock(&streams->lock);
	return link != NULL;
}
