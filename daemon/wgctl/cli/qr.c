#include "daemon/wgctl/cli/qr.h"

#include "crypto/secret.h"
#include "daemon/wgctl/cli/memory.h"

#include <errno.h>
#include <qrencode.h>

#define QUIET_ZONE 4 /* Light modules round the code, as its standard asks. */
#define WHITE_ON_BLACK "\033[97;40m"
#define COLOUR_OFF "\033[0m"

static bool is_light(const QRcode *code, int x, int y)
{
	return x < 0 || y < 0 || x >= code->width || y >= code->width ||
	       !(code->data[y * code->width + x] & 1);
}

bool qr_draw(struct buffer *out, const char *text, bool colour)
{
	/* A character is two modules, one above the other. */
	static const char *const blocks[2][2] = {{" ", "\u2584"}, {"\u2580", "\u2588"}};
	QRcode *code = QRcode_encodeString8bit(text, 0, QR_ECLEVEL_L);

	if (!code && errno == ENOMEM)
		memory_exhausted();
	if (!code)
		return false;
	for (int y = -QUIET_ZONE; y < code->width + QUIET_ZONE; y += 2) {
		buffer_append_text(out, colour ? WHITE_ON_BLACK : "");
		for (int x = -QUIET_ZONE; x < code->width + QUIET_ZONE; x++)
			buffer_append_text(out,
					   blocks[is_light(code, x, y)][is_light(code, x, y + 1)]);
		buffer_append_text(out, colour ? COLOUR_OFF "\n" : "\n");
	}
	secret_wipe(code->data, (size_t)code->width * (size_t)code->width);
	QRcode_free(code);
	return true;
}
