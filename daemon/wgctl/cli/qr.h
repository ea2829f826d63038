/* A QR code drawn with block characters, over libqrencode. */
#pragma once

#include "base/buffer.h"

/* Appends the code of @text. Blocks are its light parts, so without @colour it needs a dark
 * terminal. Returns false if @text does not fit in one code. */
MUST_USE bool qr_draw(struct buffer *out, const char *text, bool colour);
