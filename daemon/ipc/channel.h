/* The stream between the monitor and the engine: typed messages, some with descriptors.
 *
 * Neither end ever blocks on the other: what the socket does not take waits in a queue. A message
 * that breaks the receiver's table of rules ends the channel before its body is read. */
#pragma once

#include "base/compiler.h"
#include "base/net/addr.h"

#include <ev.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define MESSAGE_FDS_MAX 4

struct fd_list {
	int fds[MESSAGE_FDS_MAX]; /* Owned. */
	size_t count;
};

struct message {
	STAILQ_ENTRY(message) link;
	struct fd_list attached;
	size_t done; /* Bytes sent, from the header on; or bytes of the body received. */
	_Alignas(8) struct message_header {
		uint32_t type, len;
	} header;
	_Alignas(8) char body[];
};

/* Copies @body, unless that is NULL. Returns NULL if memory is short. */
struct message *message_new(uint32_t type, const void *body, size_t len);
/* Wipes, closes and frees. Accepts NULL. */
void message_free(struct message *message);
/* Attaches a copy of @fd and returns @message, or frees it and returns NULL. Accepts NULL. */
MUST_USE struct message *message_with_fd(struct message *message, int fd);
/* Takes the first descriptor that is left, or returns -1. */
int message_take_fd(struct message *message);

/* What a receiver takes of one type: a whole number of items, and what to do with them. */
struct message_rule {
	size_t item_len, min_items, max_items;
	size_t max_fds;
	/* Returns false if the message makes no sense now, which ends the channel. */
	bool (*handle)(void *owner, struct message *message);
};

#define RULE_EMPTY(handler)         \
	{                           \
		1, 0, 0, 0, handler \
	}
#define RULE_ONE(type, max_fds, handler)             \
	{                                            \
		sizeof(type), 1, 1, max_fds, handler \
	}
#define RULE_LIST(type, max_items, handler)            \
	{                                              \
		sizeof(type), 0, max_items, 0, handler \
	}

struct channel;

struct channel_setup {
	struct ev_loop *loop;
	const struct message_rule *rules; /* Indexed by type. */
	size_t rule_count;
	/* Called once, from the loop, after the channel has closed itself. */
	void (*on_end)(struct channel *channel, int error);
	void *owner; /* For the rules' handlers. */
};

/* A zeroed channel is closed. */
struct channel {
	struct channel_setup setup;
	bool open;
	int error; /* Why it will end at the loop's next turn. */
	ev_io reader, writer;
	STAILQ_HEAD(, message) queue;
	size_t queued_len;

	struct message_header header;
	size_t header_len;
	struct fd_list attached;  /* What came with @header. */
	struct message *incoming; /* Once @header is whole. */
};

/* Takes over @fd, a Unix stream socket. */
void channel_open(struct channel *channel, int fd, const struct channel_setup *setup);
/* Handles all that has arrived, for when the other end is known to be gone. */
void channel_drain(struct channel *channel);
/* Drops what is queued. Does not call on_end(). */
void channel_close(struct channel *channel);

/* Takes over @message. NULL stands for one that could not be made, and ends the channel: the two
 * sides would no longer agree. On a closed channel, the message is dropped. */
void channel_post(struct channel *channel, struct message *message);

/* A message whose body is @endpoint as a union socket_addr, or NULL. */
struct message *message_of_endpoint(uint32_t type, const struct endpoint *endpoint);

static inline void channel_send(struct channel *channel, uint32_t type, const void *body,
				size_t len)
{
	channel_post(channel, message_new(type, body, len));
}
