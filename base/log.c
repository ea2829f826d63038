#include "base/log.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

static struct {
	const char *program, *subject;
	enum log_level level;
	bool journal;
} logger = {.program = "wgd", .level = LOG_LEVEL_INFO};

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

void log_at(enum log_level level, const char *format, ...)
{
	static const int priorities[] = {
		[LOG_LEVEL_ERROR] = LOG_ERR,
		[LOG_LEVEL_WARNING] = LOG_WARNING,
		[LOG_LEVEL_INFO] = LOG_INFO,
		[LOG_LEVEL_DEBUG] = LOG_DEBUG,
	};
	const int saved_errno = errno;
	char text[LOG_LINE_MAX], line[LOG_LINE_MAX + 128], origin[32];
	va_list arguments;

	if (level > logger.level)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	text_hide_controls(text);

	if (logger.journal)
		snprintf(origin, sizeof(origin), "<%d>", priorities[level]);
	else
		snprintf(origin, sizeof(origin), "%s: ", logger.program);
	snprintf(line, sizeof(line), "%s%.32s%s%s%s\n", origin,
		 logger.subject ? logger.subject : "", logger.subject ? ": " : "",
		 level == LOG_LEVEL_WARNING ? "warning: " : "", text);
	fputs(line, stderr); /* One write, so that the lines of two processes do not mix. */
	errno = saved_errno;
}
