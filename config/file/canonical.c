/* config_format_canonical(): keys in a fixed order, sets sorted, defaults and comments left out. */
#include "config/file/index.h"
#include "config/file/values.h"
#include "crypto/encoding.h"

#include <stdlib.h>

#define HIDDEN "(hidden)"

static void put_text(struct buffer *out, const char *key, const char *value)
{
	if (value && *value)
		buffer_printf(out, "%s = %s\n", key, value);
}

static void put_hooks(struct buffer *out, const char *key, const struct config_texts *list)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *rest = list->items[i];
		size_t len;

		buffer_printf(out, "%s = ", key);
		for (const char *secret; (secret = value_find_secret(rest, &len));
		     rest = secret + len)
			buffer_printf(out, "%.*s" HIDDEN, (int)(secret - rest), rest);
		buffer_printf(out, "%s\n", rest);
	}
}

static void put_number(struct buffer *out, const char *key, uint32_t value)
{
	if (value)
		buffer_printf(out, "%s = %u\n", key, value);
}

static void put_prefixes(struct buffer *out, const char *key, const struct config_prefixes *list)
{
	struct config_prefixes sorted;

	out->failed |= prefixes_sorted(&sorted, list) != 0;
	if (sorted.count) {
		buffer_printf(out, "%s = ", key);
		value_put_prefixes(out, &sorted);
		buffer_append_text(out, "\n");
	}
	free(sorted.items);
}

static void put_endpoint(struct buffer *out, const char *key,
			 const struct config_endpoint *endpoint)
{
	if (!endpoint->host)
		return;
	buffer_printf(out, "%s = ", key);
	value_put_endpoint(out, endpoint);
	buffer_append_text(out, "\n");
}

static void put_key_id(struct buffer *out, const struct config_key_file *key)
{
	if (key->file.text)
		buffer_printf(out, "RosenpassPublicKey = (BLAKE2b-256 %s)\n",
			      key_to_hex(key->id.bytes).text);
}

static void put_dns(struct buffer *out, const struct config *config)
{
	const struct config_texts *servers = &config->dns_servers, *search = &config->dns_search;
	const size_t count = servers->count + search->count;

	for (size_t i = 0; i < count; i++)
		buffer_printf(out, "%s%s%s", i ? ", " : "DNS = ",
			      i < servers->count ? servers->items[i]
						 : search->items[i - servers->count],
			      i + 1 == count ? "\n" : "");
}

static void put_interface(struct buffer *out, const struct config *config)
{
	buffer_append_text(out, "[Interface]\n");
	put_text(out, "PrivateKey", config->has_private_key ? HIDDEN : NULL);
	put_number(out, "ListenPort", config->listen_port);
	if (config->fwmark)
		buffer_printf(out, "FwMark = %#x\n", config->fwmark);
	put_prefixes(out, "Address", &config->addresses);
	put_dns(out, config);
	put_number(out, "MTU", config->mtu);
	put_text(out, "Table", config->table == CONFIG_TABLE_OFF ? "off" : NULL);
	put_number(out, "Table", config->table_id);
	put_hooks(out, "PreUp", &config->hooks[CONFIG_PRE_UP]);
	put_hooks(out, "PostUp", &config->hooks[CONFIG_POST_UP]);
	put_hooks(out, "PreDown", &config->hooks[CONFIG_PRE_DOWN]);
	put_hooks(out, "PostDown", &config->hooks[CONFIG_POST_DOWN]);
	put_text(out, "SaveConfig", config->save_config ? "true" : NULL);
	put_text(out, "RosenpassSecretKey", config->rosenpass_secret_file.text ? HIDDEN : NULL);
	put_key_id(out, &config->rosenpass_key);
	put_number(out, "RosenpassListenPort", config->rosenpass_port);
	put_text(out, "RosenpassDevice", config->rosenpass_device);
}

static void put_peer(struct buffer *out, const struct config_peer *peer)
{
	buffer_append_text(out, "\n[Peer]\n");
	if (peer->has_public_key)
		put_text(out, "PublicKey", key_to_base64(peer->public_key.bytes).text);
	put_text(out, "PresharedKey",
		 secret_is_zero(&peer->preshared_key, KEY_LEN) ? NULL : HIDDEN);
	put_prefixes(out, "AllowedIPs", &peer->allowed_ips);
	put_endpoint(out, "Endpoint", &peer->endpoint);
	put_number(out, "PersistentKeepalive", peer->keepalive_s);
	put_key_id(out, &peer->rosenpass_key);
	put_endpoint(out, "RosenpassEndpoint", &peer->rosenpass_endpoint);
	if (peer->profile != RP_V02_188)
		put_text(out, "RosenpassProtocol", rp_profile_name(peer->profile));
	put_text(out, "RosenpassRequired", peer->optional ? "false" : NULL);
	put_text(out, "RosenpassKeyOut", peer->key_out.text);
	put_text(out, "RosenpassKeyLabel", peer->label);
}

void config_format_canonical(struct buffer *out, const struct config *config)
{
	struct config_index index;

	put_interface(out, config);
	out->failed |= config_index_init(&index, config) != 0;
	for (size_t i = 0; i < index.count; i++)
		put_peer(out, index.peers[i]);
	config_index_fini(&index);
}
