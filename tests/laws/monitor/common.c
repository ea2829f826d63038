#include "tests/laws/monitor/common.h"

#include "crypto/encoding.h"
#include "tests/laws/law.h"

#include <string.h>

struct dh_public draw_key(void)
{
	struct dh_public key;

	memset(&key, (int)law_below(4), sizeof(key));
	return key;
}

struct ip_addr draw_address(void)
{
	uint8_t bytes[16];

	law_draw(bytes, sizeof(bytes));
	return ip_addr_from(law_bool() ? AF_INET : AF_INET6, bytes);
}

static void draw_peer(struct buffer *out)
{
	static const char *const lines[] = {
		"remove=true",
		"update_only=true",
		"replace_allowed_ips=true",
		"allowed_ip=10.0.0.0/8",
		"allowed_ip=-10.0.0.0/8",
		"allowed_ip=::/0",
		"endpoint=192.0.2.1:51820",
		"endpoint=[fe80::1%2]:7",
		"persistent_keepalive_interval=25",
	};

	buffer_printf(out, "public_key=%s\n", key_to_hex(draw_key().bytes).text);
	for (uint64_t n = law_below(5); n > 0; n--)
		buffer_printf(out, "%s\n", lines[law_below(ARRAY_LEN(lines))]);
}

void draw_request(struct buffer *out)
{
	if (law_bool())
		buffer_printf(out, "private_key=%s\n", key_to_hex(draw_key().bytes).text);
	if (law_bool())
		buffer_append_text(out, law_bool() ? "fwmark=7\n" : "replace_peers=true\n");
	for (uint64_t n = law_below(4); n > 0; n--)
		draw_peer(out);
}

void damage(struct buffer *bytes)
{
	for (uint64_t n = 1 + law_below(3); n > 0 && bytes->len; n--) {
		const size_t at = law_below(bytes->len);

		if (law_bool()) {
			law_draw(bytes->data + at, 1);
		} else if (law_bool()) {
			memmove(bytes->data + at, bytes->data + at + 1, bytes->len - at);
			buffer_truncate(bytes, bytes->len - 1);
		} else {
			buffer_truncate(bytes, at);
		}
	}
}
