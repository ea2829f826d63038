#include "config/request/text.h"
#include "crypto/encoding.h"

static void put_hex(struct buffer *out, const char *key, const uint8_t *bytes, size_t len)
{
	buffer_printf(out, "%s=", key);

	char *digits = buffer_reserve(out, 2 * len);

	if (!digits)
		return;
	hex_encode(digits, bytes, len);
	buffer_commit(out, 2 * len);
	buffer_append_text(out, "\n");
}

static void put_flag(struct buffer *out, const char *key, bool set)
{
	if (set)
		buffer_printf(out, "%s=true\n", key);
}

static void put_endpoint(struct buffer *out, const char *key, const struct endpoint *endpoint)
{
	if (endpoint_is_set(endpoint))
		buffer_printf(out, "%s=%s\n", key, endpoint_format(endpoint).text);
}

static void put_settings(struct buffer *out, const struct request_settings *settings)
{
	put_flag(out, "settings", true);
	if (settings->name)
		buffer_printf(out, "name=%s\n", settings->name);
	if (settings->rosenpass)
		put_hex(out, "rosenpass_key", settings->key.bytes, KEY_LEN);
	if (settings->profile != RP_V02_188)
		buffer_printf(out, "rosenpass_profile=%s\n", rp_profile_name(settings->profile));
	if (settings->label)
		buffer_printf(out, "rosenpass_label=%s\n", settings->label);
	put_flag(out, "rosenpass_optional", settings->optional);
	put_flag(out, "rosenpass_key_out", settings->key_out);
	put_flag(out, "rosenpass_has_endpoint", settings->has_endpoint);
}

static void put_block(struct buffer *out, const struct request_peer *block, bool with_settings)
{
	put_hex(out, "public_key", block->public_key.bytes, KEY_LEN);
	put_flag(out, "update_only", block->update_only);
	put_flag(out, "remove", block->remove);
	if (block->has_preshared_key)
		put_hex(out, "preshared_key", block->preshared_key.bytes, KEY_LEN);
	put_endpoint(out, "endpoint", &block->endpoint);
	if (block->has_keepalive)
		buffer_printf(out, "persistent_keepalive_interval=%u\n", block->keepalive_s);
	put_flag(out, "replace_allowed_ips", block->replace_prefixes);
	for (size_t i = 0; i < block->prefix_count; i++)
		buffer_printf(out, "allowed_ip=%s%s\n", block->prefixes[i].remove ? "-" : "",
			      ip_prefix_format(&block->prefixes[i].prefix).text);

	put_endpoint(out, "rosenpass_endpoint", &block->rosenpass_endpoint);
	if (with_settings && block->settings)
		put_settings(out, block->settings);
}

static void put_rosenpass(struct buffer *out, const struct request *request)
{
	put_flag(out, "replace_settings", true);
	if (request->rosenpass_secret) {
		put_hex(out, "rosenpass_secret_key", request->rosenpass_secret->bytes,
			MCELIECE_SECRET_LEN);
		put_hex(out, "rosenpass_public_key", request->rosenpass_public.bytes, KEY_LEN);
	}
	if (request->has_rosenpass_port)
		buffer_printf(out, "rosenpass_port=%u\n", request->rosenpass_port);
}

void request_format(struct buffer *out, const struct request *request)
{
	if (request->has_private_key)
		put_hex(out, "private_key", request->private_key.bytes, KEY_LEN);
	if (request->has_listen_port)
		buffer_printf(out, "listen_port=%u\n", request->listen_port);
	if (request->has_fwmark)
		buffer_printf(out, "fwmark=%u\n", request->fwmark);
	put_flag(out, "replace_peers", request->replace_peers);
	if (request->replace_settings)
		put_rosenpass(out, request);
	for (size_t i = 0; i < request->peer_count; i++)
		put_block(out, &request->peers[i], request->replace_settings);
}
