/* Text that a user or a stranger had a hand in, on its way to a terminal or a log. */
#pragma once

/* Overwrites each control character with '?', so that the text stays one line of text. */
void text_hide_controls(char *text);
