/* Lines for people, on standard error. Under the journal each carries its priority instead of the
 * program's name. Control characters are written as '?', so that a user's text stays text. */
#pragma once

#include "base/compiler.h"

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

/* Keeps errno, and understands %m. A line is cut at LOG_LINE_MAX bytes. */
#define LOG_LINE_MAX 1024
PRINTF_LIKE(2, 3) void log_at(enum log_level level, const char *format, ...);

#define log_error(...) log_at(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_at(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_at(LOG_LEVEL_DEBUG, __VA_ARGS__)
