/* Text for people, on standard output: other people's words made harmless, colour, and amounts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call once. Selects UTF-8, and colour if standard output is a terminal and NO_COLOR is unset. */
void screen_init(void);
bool screen_is_terminal(void);

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD,
};

/* The escape sequence that selects @style, or "" when there is no colour. */
const char *screen_style(enum style style);

/* Returned by value. */
struct shown {
	char text[512];
	int width; /* In columns. */
};

/* @text with every byte of a control character, an invisible or reordering mark, or broken UTF-8
 * written as \xNN. What does not fit is cut, and ends in "...". */
struct shown show_text(const char *text);
/* "512 B", "1.5 KiB". */
struct shown show_bytes(uint64_t bytes);
/* "45s", "1m05s", "2h30m", "3d04h"; "-" for a negative number. */
struct shown show_duration(int64_t seconds);

/* Prints @cell in @style, and spaces up to @width columns. */
void screen_put(const struct shown *cell, enum style style, int width);
