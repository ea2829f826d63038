#include "daemon/ipc/channel.h"

#include "crypto/secret.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Reads in one turn of the loop, so that a busy channel starves nothing. */
#define READS_PER_TURN 64

static_assert(offsetof(struct message, body) ==
		      offsetof(struct message, header) + sizeof(struct message_header),
	      "the header and the body are sent as one run of bytes");

union fd_control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MESSAGE_FDS_MAX * sizeof(int))];
};

static void fd_list_close(struct fd_list *list)
{
	while (list->count)
		close(list->fds[--list->count]);
}

struct message *message_new(uint32_t type, const void *body, size_t len)
{
	struct message *message = len <= UINT32_MAX ? calloc(1, sizeof(*message) + len) : NULL;

	if (!message)
		return NULL;
	message->header = (struct message_header){type, (uint32_t)len};
	if (body)
		memcpy(message->body, body, len);
	return message;
}

struct message *message_of_endpoint(uint32_t type, const struct endpoint *endpoint)
{
	struct message *message = message_new(type, NULL, sizeof(union socket_addr));

	if (message)
		endpoint_to_socket(endpoint, (void *)message->body);
	return message;
}

void message_free(struct message *message)
{
	if (!message)
		return;
	fd_list_close(&message->attached);
	secret_free(message, sizeof(*message) + message->header.len);
}

struct message *message_with_fd(struct message *message, int fd)
{
	int copy = message ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;

	if (copy < 0) {
		message_free(message);
		return NULL;
	}
	assert(message->attached.count < MESSAGE_FDS_MAX);
	message->attached.fds[message->attached.count++] = copy;
	return message;
}

int message_take_fd(struct message *message)
{
	struct fd_list *list = &message->attached;

	if (!list->count)
		return -1;

	int fd = list->fds[0];

	memmove(&list->fds[0], &list->fds[1], --list->count * sizeof(int));
	return fd;
}

static size_t wire_len(const struct message *message)
{
	return sizeof(message->header) + message->header.len;
}

/* Descriptors go with a message's first byte. Returns 0 or -errno. */
static int send_part(int fd, struct message *message)
{
	struct iovec rest = {(char *)message + offsetof(struct message, header) + message->done,
			     wire_len(message) - message->done};
	struct msghdr out = {.msg_iov = &rest, .msg_iovlen = 1};
	size_t fds_len = message->attached.count * sizeof(int);
	union fd_control control = {0};

	if (fds_len) {
		control.header.cmsg_len = (socklen_t)CMSG_LEN(fds_len);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(control.bytes + CMSG_LEN(0), message->attached.fds, fds_len);
		out.msg_control = &control;
		out.msg_controllen = (socklen_t)CMSG_SPACE(fds_len);
	}

	ssize_t sent = sendmsg(fd, &out, MSG_DONTWAIT | MSG_NOSIGNAL);

	if (sent < 0)
		return -errno;
	fd_list_close(&message->attached);
	message->done += (size_t)sent;
	return 0;
}

static void drop_first(struct channel *channel)
{
	struct message *message = STAILQ_FIRST(&channel->queue);

	STAILQ_REMOVE_HEAD(&channel->queue, link);
	channel->queued_len -= wire_len(message);
	message_free(message);
}

/* The owner hears of it from the loop, never from within one of its own calls. */
static void fail(struct channel *channel, int error)
{
	if (!channel->error)
		channel->error = error;
	ev_feed_event(channel->setup.loop, &channel->reader, EV_READ);
}

static void flush(struct channel *channel)
{
	int error = 0;

	while (!error && !STAILQ_EMPTY(&channel->queue)) {
		struct message *message = STAILQ_FIRST(&channel->queue);

		error = send_part(channel->writer.fd, message);
		if (message->done == wire_len(message))
			drop_first(channel);
	}
	if (error == -EAGAIN) {
		ev_io_start(channel->setup.loop, &channel->writer);
		return;
	}
	ev_io_stop(channel->setup.loop, &channel->writer);
	if (error)
		fail(channel, error);
}

static void on_writable(struct ev_loop *loop, ev_io *watcher, int events)
{
	(void)loop, (void)events;
	flush(CONTAINER_OF(watcher, struct channel, writer));
}

void channel_post(struct channel *channel, struct message *message)
{
	if (!channel->open || channel->error) {
		message_free(message);
		return;
	}
	if (!message) {
		fail(channel, -ENOMEM);
		return;
	}
	STAILQ_INSERT_TAIL(&channel->queue, message, link);
	channel->queued_len += wire_len(message);
	if (!ev_is_active(&channel->writer))
		flush(channel);
}

/* Adds to @*done. The kernel closes any descriptors that @fds, which may be NULL, has no room for.
 */
static int receive_part(int fd, void *out, size_t len, size_t *done, struct fd_list *fds)
{
	union fd_control control = {0};
	struct iovec rest = {(char *)out + *done, len - *done};
	struct msghdr in = {.msg_iov = &rest, .msg_iovlen = 1};

	if (fds) {
		in.msg_control = &control;
		in.msg_controllen = CMSG_LEN(sizeof(fds->fds));
	}

	ssize_t got = recvmsg(fd, &in, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	if (got <= 0)
		return got < 0 ? -errno : -EPIPE;
	*done += (size_t)got;
	if (fds && control.header.cmsg_type == SCM_RIGHTS) {
		fds->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds->fds, control.bytes + CMSG_LEN(0), fds->count * sizeof(int));
	}
	return in.msg_flags & MSG_CTRUNC ? -EMFILE : 0;
}

static bool is_allowed(const struct channel *channel)
{
	const struct message_header *header = &channel->header;

	if (header->type >= channel->setup.rule_count)
		return false;

	const struct message_rule *rule = &channel->setup.rules[header->type];

	return rule->handle && header->len % rule->item_len == 0 &&
	       header->len / rule->item_len >= rule->min_items &&
	       header->len / rule->item_len <= rule->max_items &&
	       channel->attached.count <= rule->max_fds;
}

static int receive_header(struct channel *channel)
{
	int error =
		receive_part(channel->reader.fd, &channel->header, sizeof(channel->header),
			     &channel->header_len, channel->header_len ? NULL : &channel->attached);

	if (error || channel->header_len < sizeof(channel->header))
		return error;
	if (!is_allowed(channel))
		return -EPROTO;
	channel->incoming = message_new(channel->header.type, NULL, channel->header.len);
	if (!channel->incoming)
		return -ENOMEM;
	channel->incoming->attached = channel->attached;
	channel->attached.count = channel->header_len = 0;
	return 0;
}

static int receive(struct channel *channel)
{
	struct message *message = channel->incoming;
	int error = message ? receive_part(channel->reader.fd, message->body, message->header.len,
					   &message->done, NULL)
			    : receive_header(channel);

	message = channel->incoming;
	if (error || !message || message->done < message->header.len)
		return error;
	channel->incoming = NULL;
	if (!channel->setup.rules[message->header.type].handle(channel->setup.owner, message))
		error = -EPROTO;
	message_free(message);
	return error;
}

static void on_readable(struct ev_loop *loop, ev_io *watcher, int events)
{
	struct channel *channel = CONTAINER_OF(watcher, struct channel, reader);
	int error = 0;

	(void)loop, (void)events;
	/* Even after a failure, what the other end said before it is still heard. */
	for (int i = 0; i < READS_PER_TURN && channel->open && !error; i++)
		error = receive(channel);
	if (!error || error == -EAGAIN)
		error = channel->error;
	if (error && channel->open) {
		channel_close(channel);
		channel->setup.on_end(channel, error);
	}
}

void channel_open(struct channel *channel, int fd, const struct channel_setup *setup)
{
	*channel = (struct channel){.setup = *setup, .open = true};
	STAILQ_INIT(&channel->queue);
	ev_io_init(&channel->reader, on_readable, fd, EV_READ);
	ev_io_init(&channel->writer, on_writable, fd, EV_WRITE);
	ev_io_start(setup->loop, &channel->reader);
}

void channel_drain(struct channel *channel)
{
	while (channel->open && receive(channel) == 0)
		;
}

void channel_close(struct channel *channel)
{
	if (!channel->open)
		return;
	channel->open = false;
	ev_io_stop(channel->setup.loop, &channel->reader);
	ev_io_stop(channel->setup.loop, &channel->writer);
	close(channel->reader.fd);
	while (!STAILQ_EMPTY(&channel->queue))
		drop_first(channel);
	fd_list_close(&channel->attached);
	message_free(channel->incoming);
	channel->incoming = NULL;
}
