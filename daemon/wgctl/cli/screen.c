#include "daemon/wgctl/cli/screen.h"

#include "base/compiler.h"

#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

static bool terminal, colour;

void screen_init(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	/* Not the user's locale: a Turkish one would change how a file's keys are compared. */
	setlocale(LC_CTYPE, "C.UTF-8");
	terminal = isatty(STDOUT_FILENO) && !(term && strcmp(term, "dumb") == 0);
	colour = terminal && !(no_color && *no_color);
}

bool screen_is_terminal(void)
{
	return terminal;
}

const char *screen_style(enum style style)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_STRONG] = "\033[1m",	 [STYLE_FAINT] = "\033[2m",
		[STYLE_GOOD] = "\033[32m", [STYLE_WARNING] = "\033[33m", [STYLE_BAD] = "\033[31m",
	};

	return colour ? sequences[style] : "";
}

/* Marks that the C library calls printable, but which hide or reorder the text around them. */
static bool deceives(wchar_t c)
{
	return c == 0x061c || (c >= 0x200b && c <= 0x200f) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2060 && c <= 0x206f) || c == 0xfeff;
}

/* The length of the printable character at @text, or 0 if none begins there. */
static size_t printable_len(const char *text, int *width)
{
	mbstate_t state = {0};
	wchar_t c;
	size_t len;

	/* Nearly all text is ASCII, and decoding it would dominate a listing of many peers. */
	if (*text >= ' ' && *text <= '~') {
		*width = 1;
		return 1;
	}
	len = mbrtowc(&c, text, strnlen(text, MB_CUR_MAX), &state);
	if (len > MB_CUR_MAX || deceives(c))
		return 0;
	*width = wcwidth(c);
	return *width < 0 ? 0 : len;
}

struct shown show_text(const char *text)
{
	struct shown out = {0};
	char *at = out.text, *limit = out.text + sizeof(out.text) - MB_LEN_MAX - sizeof("...");

	while (*text && at < limit) {
		int width = 0;
		size_t len = printable_len(text, &width);

		if (len) {
			at = mempcpy(at, text, len);
			text += len;
		} else {
			width = snprintf(at, sizeof("\\xNN"), "\\x%02x", (unsigned char)*text++);
			at += width;
		}
		out.width += width;
	}
	if (*text)
		out.width += snprintf(at, sizeof("..."), "...");
	return out;
}

PRINTF_LIKE(1, 2) static struct shown show_ascii(const char *format, ...)
{
	struct shown out;
	va_list args;

	va_start(args, format);
	out.width = vsnprintf(out.text, sizeof(out.text), format, args);
	va_end(args);
	return out;
}

struct shown show_bytes(uint64_t bytes)
{
	static const char prefixes[] = "KMGTPE";
	double value = (double)bytes / 1024;
	size_t prefix = 0;

	if (bytes < 1024)
		return show_ascii("%" PRIu64 " B", bytes);
	for (; value >= 1023.95; prefix++)
		value /= 1024;
	return show_ascii("%.1f %ciB", value, prefixes[prefix]);
}

struct shown show_duration(int64_t seconds)
{
	int64_t minutes = seconds / 60, hours = minutes / 60, days = hours / 24;

	if (seconds < 0)
		return show_ascii("-");
	if (days)
		return show_ascii("%" PRId64 "d%02" PRId64 "h", days, hours % 24);
	if (hours)
		return show_ascii("%" PRId64 "h%02" PRId64 "m", hours, minutes % 60);
	if (minutes)
		return show_ascii("%" PRId64 "m%02" PRId64 "s", minutes, seconds % 60);
	return show_ascii("%" PRId64 "s", seconds);
}

void screen_put(const struct shown *cell, enum style style, int width)
{
	if (style == STYLE_PLAIN)
		fputs(cell->text, stdout);
	else
		printf("%s%s%s", screen_style(style), cell->text, screen_style(STYLE_PLAIN));
	printf("%*s", MAX(width - cell->width, 0), "");
}
