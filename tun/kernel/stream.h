/* Datagrams over one TCP connection. What the socket does not take waits here, within a bound. */
#pragma once

#include "base/buffer.h"
#include "tun/packet/deframe.h"

/* For stream_read(). */
#define STREAM_READ_MAX ((size_t)128 << 10)
#define STREAM_BUFFER_LEN (DEFRAME_REST_MAX + STREAM_READ_MAX)

/* A watched burst, and how long it has waited. */
struct stream_departure {
	uint64_t ticket, delay_ns;
};

/* Begin with @fd set, and the rest zero. */
struct stream {
	int fd; /* While it is -1, all that is sent waits. */
	bool is_broken;
	struct buffer out;
	uint64_t taken;	     /* By the socket, out of @out. */
	struct buffer marks; /* Where the watched bursts end in it. */
};

/* Closes it, and leaves it as new with no descriptor. */
void stream_fini(struct stream *stream);

/* Drops all of @burst if more than @waiting_max bytes wait already. */
void stream_send(struct stream *stream, struct burst *burst, size_t waiting_max, uint64_t now_ns);

/* Writes what waits, as far as the socket takes it. */
void stream_flush(struct stream *stream);

/* Appends a struct stream_departure for each watched burst that the socket has taken by now. */
void stream_take_departures(struct stream *stream, struct buffer *out, uint64_t now_ns);

/* Reads once into @in, and touches nothing that sending does. Then take the datagrams with
 * deframer_next(). Returns false at the end of the stream. */
MUST_USE bool stream_read(int fd, struct deframer *in, uint8_t buffer[STREAM_BUFFER_LEN],
			  size_t len_max);
