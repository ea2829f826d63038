/* Lines for people, on standard error. Under the journal each carries its priority instead of the
 * program's name. Control characters are written as '?', so that a user's text stays text.
 * Only one thread of a process may log. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

enum log_level {
	LOG_LEVEL_SILENT,
	LOG_LEVEL_ERROR,
	LOG_LEVEL_WARNING,
	LOG_LEVEL_INFO, /* The default: one line for each change of state. */
	LOG_LEVEL_DEBUG,
};

/* Names the program, and the interface that lines are about, which may be NULL. Both are borrowed.
 */
void log_init(const char *program, const char *subject);
void log_set_level(enum log_level level);
enum log_level log_level(void);

/* From here on, a line that its reader has no room for is dropped and counted. Call it once the
 * standard streams are where they will stay, and while /proc is in reach. */
void log_never_wait(void);
/* How many lines this process has dropped, of the log and of standard output. */
uint64_t log_dropped(void);
/* Says how many were dropped, if the reader is back. Each line does this first; call it now and
 * then, in case none comes. It makes no system call unless there is something to say. */
void log_catch_up(void);

/* Writes @line, which ends in a newline, to standard output as it is. */
void log_output(const char *line);

/* Keeps errno, and understands %m. A line is cut at LOG_LINE_MAX bytes. */
#define LOG_LINE_MAX 1024
PRINTF_LIKE(2, 3) void log_at(enum log_level level, const char *format, ...);

#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)
