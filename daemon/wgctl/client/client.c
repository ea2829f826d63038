#include "daemon/wgctl/client/client.h"

#include "base/log.h"
#include "base/number.h"
#include "config/request/socket.h"
#include "daemon/wgctl/cli/screen.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#define BUFFER_MIN (64U << 10)
#define ERRNO_MAX 4095

int client_ask(struct client *client, const char *path, const char *request, int patience_s)
{
	/* The time limit for sending also bounds connect(), which waits while the backlog is full.
	 */
	struct timeval to_send = {.tv_sec = CLIENT_PATIENCE_S}, to_read = {.tv_sec = patience_s};
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	*client = (struct client){.fd = -1, .path = path, .patience_s = CLIENT_PATIENCE_S};
	if (!*path)
		return -ENOENT;
	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path) + 1);

	client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (client->fd < 0 ||
	    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &to_send, sizeof(to_send)) < 0 ||
	    setsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &to_read, sizeof(to_read)) < 0 ||
	    connect(client->fd, (struct sockaddr *)&address, sizeof(address)) < 0 ||
	    send(client->fd, request, strlen(request), MSG_NOSIGNAL) < 0)
		return -errno;
	client->patience_s = patience_s;
	return 0;
}

void client_fini(struct client *client)
{
	if (client->path && client->fd >= 0)
		close(client->fd);
	free(client->buffer);
	*client = (struct client){0};
}

static int make_room(struct client *client)
{
	const size_t size = MAX(client->size * 2, BUFFER_MIN);

	if (client->start) {
		memmove(client->buffer, client->buffer + client->start,
			client->end - client->start);
		client->scanned -= client->start;
		client->end -= client->start;
		client->start = 0;
	}
	if (client->end < client->size)
		return 0;
	if (size > CLIENT_LINE_MAX)
		return -EMSGSIZE;
	client->buffer = reallocarray(client->buffer, size, 1);
	client->size = size;
	return 0;
}

static int receive(struct client *client)
{
	int error = make_room(client);
	ssize_t len;

	if (error)
		return error;
	len = UNINTERRUPTED(
		recv(client->fd, client->buffer + client->end, client->size - client->end, 0));
	if (len < 0 && errno != ECONNRESET)
		return -errno;
	/* wireguard-go hangs up on a request that it does not know. */
	if (len <= 0)
		return client->answered ? -ECONNRESET : -EPROTONOSUPPORT;
	client->answered = true;
	client->end += (size_t)len;
	return 0;
}

bool client_has_line(struct client *client)
{
	size_t len = client->end - client->scanned;
	const char *newline = len ? memchr(client->buffer + client->scanned, '\n', len) : NULL;

	client->scanned = newline ? (size_t)(newline - client->buffer) : client->end;
	return newline != NULL;
}

static int parse_result(int *result, const char *text)
{
	uint64_t number;

	if (!number_parse(&number, text + (*text == '-'), ERRNO_MAX))
		return -EPROTO;
	/* boringtun answers a request that it does not know with a positive number. */
	if (number && *text != '-')
		return -EPROTONOSUPPORT;
	*result = -(int)number;
	return 0;
}

int client_read(struct client *client, struct reply_line *line, int *result)
{
	char *text, *equals;

	while (!client_has_line(client)) {
		int error = receive(client);

		if (error)
			return error;
	}
	text = client->buffer + client->start;
	client->buffer[client->scanned] = '\0';
	client->start = ++client->scanned;

	equals = strchr(text, '=');
	if (!equals)
		return -EPROTO;
	*equals = '\0';
	*line = (struct reply_line){.key = text, .value = equals + 1};
	if (strcmp(line->key, "errno") != 0)
		return 1;

	const int error = parse_result(result, line->value);

	return !error && *result == -EPERM && strstr(client->path, STATUS_DIRECTORY "/") ? -EACCES
											 : error;
}

void client_complain(const struct client *client, int error)
{
	struct shown path = show_text(client->path);

	switch (-error) {
	case ENOENT:
		log_error("%s: no such socket: wgd is not running there", path.text);
		break;
	case ECONNREFUSED:
		log_error("%s: nobody listens: the daemon has died and left its socket", path.text);
		break;
	case EACCES:
	case EPERM:
		log_error("%s: permission denied: run wgctl as root; the group " STATUS_GROUP
			  " can only look",
			  path.text);
		break;
	case EAGAIN:
		log_error("%s: no answer in %d s: the daemon is stopped or hung", path.text,
			  client->patience_s);
		break;
	case EPROTONOSUPPORT:
		log_error("%s: does not answer as wgd does: another WireGuard implementation? "
			  "Try wg show",
			  path.text);
		break;
	case ECONNRESET:
	case EPIPE:
		log_error("%s: the daemon closed the connection", path.text);
		break;
	case EPROTO:
		log_error("%s: the reply is malformed", path.text);
		break;
	case EMSGSIZE:
		log_error("%s: a line of the reply is longer than %u MiB", path.text,
			  CLIENT_LINE_MAX >> 20);
		break;
	default:
		log_error("%s: %s", path.text, strerror(-error));
	}
}
