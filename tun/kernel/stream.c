#include "tun/kernel/stream.h"

#include "base/bytes.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

struct mark {
	uint64_t end, ticket, since_ns;
};

void stream_fini(struct stream *stream)
{
	if (stream->fd >= 0)
		close(stream->fd);
	buffer_fini(&stream->out);
	buffer_fini(&stream->marks);
	*stream = (struct stream){.fd = -1};
}

static size_t put(struct stream *stream, const void *bytes, size_t len)
{
	const ssize_t sent = stream->fd >= 0 && len && !stream->is_broken
				     ? send(stream->fd, bytes, len, MSG_NOSIGNAL | MSG_DONTWAIT)
				     : 0;

	stream->is_broken |= sent < 0 && errno != EAGAIN;
	return (size_t)MAX(sent, 0);
}

void stream_flush(struct stream *stream)
{
	stream->is_broken |= stream->out.failed;

	const size_t len = put(stream, stream->out.data, stream->out.len);

	buffer_consume(&stream->out, len);
	stream->taken += len;
}

void stream_send(struct stream *stream, struct burst *burst, size_t waiting_max, uint64_t now_ns)
{
	const bool has_room = stream->out.len <= waiting_max && !stream->is_broken;

	burst->sent_len = 0;
	for (size_t i = 0; has_room && i < burst->count; i++) {
		const struct packet *datagram = &burst->packets[i];
		uint8_t header[DEFRAME_HEADER_LEN];

		store_be16(header, (uint16_t)datagram->len);
		buffer_append(&stream->out, header, sizeof(header));
		buffer_append(&stream->out, datagram->data, datagram->len);
		burst->sent_len += datagram->len;
	}
	if (has_room && burst->is_watched)
		buffer_append(
			&stream->marks,
			&(struct mark){stream->taken + stream->out.len, burst->ticket, now_ns},
			sizeof(struct mark));
	stream_flush(stream);
}

void stream_take_departures(struct stream *stream, struct buffer *out, uint64_t now_ns)
{
	size_t len = 0;

	BUFFER_FOREACH (const struct mark, mark, &stream->marks) {
		if (mark->end > stream->taken)
			break;
		buffer_append(out,
			      &(struct stream_departure){mark->ticket,
							 now_ns - MIN(mark->since_ns, now_ns)},
			      sizeof(struct stream_departure));
		len += sizeof(*mark);
	}
	buffer_consume(&stream->marks, len);
}

bool stream_read(int fd, struct deframer *in, uint8_t buffer[STREAM_BUFFER_LEN], size_t len_max)
{
	const ssize_t got =
		recv(fd, deframer_resume(in, buffer), MIN(len_max, STREAM_READ_MAX), MSG_DONTWAIT);

	deframer_got(in, (size_t)MAX(got, 0));
	return got > 0 || (got < 0 && errno == EAGAIN);
}
