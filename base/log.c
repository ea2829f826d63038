#include "base/log.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define WHOLE_LINE_MAX (LOG_LINE_MAX + 128)

struct stream {
	int fd;
	bool is_socket;
	uint64_t untold; /* Lines dropped since that was last said. */
	size_t rest_len; /* A terminal may take only the start of a line. */
	char rest[PIPE_BUF];
};

static struct {
	const char *program, *subject;
	enum log_level level;
	bool journal, never_waits;
	uint64_t dropped;
} logger = {.program = "wgd", .level = LOG_LEVEL_INFO};

static struct stream errors, output;

/* The variable is inherited past redirections, so it must name this very stream (systemd.exec). */
static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	char ours[48];
	struct stat st;

	if (!stream || fstat(STDERR_FILENO, &st) < 0)
		return false;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	return strcmp(stream, ours) == 0;
}

void log_init(const char *program, const char *subject)
{
	logger.program = program;
	logger.subject = subject;
	logger.journal = stderr_is_journal();
}

void log_set_level(enum log_level level)
{
	logger.level = level;
}

enum log_level log_level(void)
{
	return logger.level;
}

/* O_NONBLOCK belongs to the open file, which our parent and the hooks share. So a pipe or a
 * terminal is opened once more, for us alone. Where that is not allowed, write_now() relies on
 * poll(). Opening a terminal's master side would make another terminal. */
static void open_stream(struct stream *stream, int fd)
{
	char path[sizeof("/proc/self/fd/2147483647")];
	struct stat st = {0};
	int own = -1;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (fstat(fd, &st) == 0 && (S_ISFIFO(st.st_mode) || (isatty(fd) && !ptsname(fd))))
		own = open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	stream->fd = own < 0 ? fd : own;
	stream->is_socket = S_ISSOCK(st.st_mode);
}

void log_never_wait(void)
{
	if (logger.never_waits)
		return;
	logger.never_waits = true;
	open_stream(&errors, STDERR_FILENO);
	open_stream(&output, STDOUT_FILENO);
}

/* Returns how much was taken. */
static size_t write_now(const struct stream *stream, const char *text, size_t len)
{
	struct pollfd room = {.fd = stream->fd, .events = POLLOUT};
	ssize_t taken = 0;

	if (stream->is_socket)
		taken = send(stream->fd, text, len, MSG_DONTWAIT | MSG_NOSIGNAL);
	else if (UNINTERRUPTED(poll(&room, 1, 0)) > 0)
		taken = write(stream->fd, text, len);
	return (size_t)MAX(taken, 0);
}

static bool finish_line(struct stream *stream)
{
	size_t taken = stream->rest_len ? write_now(stream, stream->rest, stream->rest_len) : 0;

	stream->rest_len -= taken;
	memmove(stream->rest, stream->rest + taken, stream->rest_len);
	return stream->rest_len == 0;
}

/* One write, so that the lines of two processes do not mix. */
static bool offer(struct stream *stream, const char *line)
{
	const size_t len = strlen(line);
	size_t taken = finish_line(stream) ? write_now(stream, line, len) : 0;

	if (taken) {
		stream->rest_len = MIN(len - taken, sizeof(stream->rest));
		memcpy(stream->rest, line + taken, stream->rest_len);
	}
	return taken > 0;
}

static void compose(char line[static WHOLE_LINE_MAX], enum log_level level, const char *text)
{
	static const int priorities[] = {
		[LOG_LEVEL_ERROR] = LOG_ERR,
		[LOG_LEVEL_WARNING] = LOG_WARNING,
		[LOG_LEVEL_INFO] = LOG_INFO,
		[LOG_LEVEL_DEBUG] = LOG_DEBUG,
	};
	char origin[32];

	if (logger.journal)
		snprintf(origin, sizeof(origin), "<%d>", priorities[level]);
	else
		snprintf(origin, sizeof(origin), "%s: ", logger.program);
	snprintf(line, WHOLE_LINE_MAX, "%s%.32s%s%s%s\n", origin,
		 logger.subject ? logger.subject : "", logger.subject ? ": " : "",
		 level == LOG_LEVEL_WARNING ? "warning: " : "", text);
}

static void tell_of_dropped(struct stream *stream, const char *name)
{
	char text[128], line[WHOLE_LINE_MAX];

	if (!stream->untold || logger.level == LOG_LEVEL_SILENT)
		return;
	snprintf(text, sizeof(text), "%" PRIu64 " lines of %s were dropped, since nobody read them",
		 stream->untold, name);
	compose(line, LOG_LEVEL_WARNING, text);
	if (offer(&errors, line))
		stream->untold = 0;
}

void log_catch_up(void)
{
	struct pollfd room = {.fd = output.fd, .events = POLLOUT};

	if (finish_line(&errors))
		tell_of_dropped(&errors, "the log");
	if (finish_line(&output) && output.untold && poll(&room, 1, 0) > 0 &&
	    room.revents == POLLOUT)
		tell_of_dropped(&output, "standard output");
}

static void put(struct stream *stream, FILE *waiting, const char *line)
{
	if (!logger.never_waits) {
		fputs(line, waiting);
		fflush(waiting);
		return;
	}
	log_catch_up();
	if (!offer(stream, line)) {
		stream->untold++;
		logger.dropped++;
	}
}

uint64_t log_dropped(void)
{
	return logger.dropped;
}

void log_output(const char *line)
{
	put(&output, stdout, line);
}

void log_at(enum log_level level, const char *format, ...)
{
	const int saved_errno = errno;
	char text[LOG_LINE_MAX], line[WHOLE_LINE_MAX];
	va_list arguments;

	if (level > logger.level)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_hide_controls(text);
	compose(line, level, text);
	put(&errors, stderr, line);
	errno = saved_errno;
}
