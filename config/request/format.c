#include "config/request/text.h"
#include "crypto/encoding.h"

static void put_key(struct buffer *out, const char *name, const uint8_t key[KEY_LEN])
{
	WIPED(key_text) hex = key_to_hex(key);

	buffer_printf(out, "%s=%s\n", name, hex.text);
}

static void put_flag(struct buffer *out, const char *key, bool set)
{
	if (set)
		buffer_printf(out, "%s=true\n", key);
}

static void put_block(struct buffer *out, const struct request_peer *block)
{
	put_key(out, "public_key", block->public_key.bytes);
	put_flag(out, "update_only", block->update_only);
	put_flag(out, "remove", block->remove);
	if (block->has_preshared_key)
		put_key(out, "preshared_key", block->preshared_key.bytes);
	if (endpoint_is_set(&block->endpoint))
		buffer_printf(out, "endpoint=%s\n", endpoint_format(&block->endpoint).text);
	if (block->has_keepalive)
		buffer_printf(out, "persistent_keepalive_interval=%u\n", block->keepalive_s);
	if (block->has_hybrid)
		buffer_printf(out, "hybrid=%s\n", block->needs_hybrid ? "true" : "false");
	put_flag(out, "replace_allowed_ips", block->replace_prefixes);
	for (size_t i = 0; i < block->prefix_count; i++)
		buffer_printf(out, "allowed_ip=%s%s\n", block->prefixes[i].remove ? "-" : "",
			      ip_prefix_format(&block->prefixes[i].prefix).text);
}

void request_format(struct buffer *out, const struct request *request)
{
	if (request->has_private_key)
		put_key(out, "private_key", request->private_key.bytes);
	if (request->has_listen_port)
		buffer_printf(out, "listen_port=%u\n", request->listen_port);
	if (request->has_fwmark)
		buffer_printf(out, "fwmark=%u\n", request->fwmark);
	put_flag(out, "replace_peers", request->replace_peers);
	for (size_t i = 0; i < request->peer_count; i++)
		put_block(out, &request->peers[i]);
}
