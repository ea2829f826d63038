/*
 * The engine's TCP streams, by their paths. It can open none itself: the doorman accepts them, and
 * the monitor dials them.
 *
 * Any lane may send. Only the loop reads a stream, and only the loop removes one.
 */
#pragma once

#include "base/table.h"
#include "crypto/dh.h"
#include "crypto/short_hash.h"
#include "tun/kernel/stream.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#define STREAMS_MAX 8192

struct link {
	LIST_ENTRY(link) all;
	struct table_entry by_path;
	struct path
		path; /* Its ifindex is a serial number, since a NAT may give two links one port. */
	struct stream stream;
	struct deframer in;
	enum {
		LINK_OPEN,
		LINK_WANTED,
		LINK_DIALLING,
		LINK_RESTING
	} state;
	bool awaits_room;
	bool has_owner;
	struct dh_public owner; /* The peer that has come by it. */
	uint64_t used_ns;	/* When it was made, or last seen to be a peer's path. */
	uint64_t redial_ns;
	size_t strangers_work;
};

struct streams {
	pthread_mutex_t lock; /* Is taken after the lanes'. */
	int epoll_fd;	      /* Readable when streams_find_ready() has something. */
	LIST_HEAD(, link) links;
	struct table by_path;
	struct short_hash_key hash_key;
	struct buffer departures;  /* Of struct stream_departure. */
	atomic_size_t waiting_len; /* In all queues. */
	uint32_t last_serial;
	atomic_bool wants_dial;
	uint64_t failed; /* Datagrams that no stream took. */
};

MUST_USE bool streams_init(struct streams *streams);
void streams_fini(struct streams *streams);

/* As the `send` of a struct wire, for those of @bursts that are for streams. Returns whether there
 * were any. */
bool streams_send(struct streams *streams, struct burst *bursts, size_t count);

/* Moves the departures to @out, which is empty. */
void streams_take_departures(struct streams *streams, struct buffer *out);

/* The rest is for the loop. */

/* Fills @ready, after writing what they have room for. Read each, and then call streams_settle().
 */
size_t streams_find_ready(struct streams *streams, struct link **ready, size_t count_max);
MUST_USE bool streams_read(struct link *link, uint8_t buffer[STREAM_BUFFER_LEN]);
void streams_settle(struct streams *streams, struct link *link, bool has_ended);

/* A path that a lane wants dialled. False if there is none. */
MUST_USE bool streams_next_dial(struct streams *streams, struct endpoint *out);

/* These are called while the lanes are held. */

/* Takes over @fd. For a path that was to be dialled it may be -1. */
void streams_adopt(struct streams *streams, const struct path *path, int fd);
struct link *streams_find(const struct streams *streams, const struct path *path);
void streams_remove(struct streams *streams, struct link *link);
/* All of one kind. */
void streams_close(struct streams *streams, enum port kind);
