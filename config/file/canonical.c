#include "config/file/canonical.h"

#include "config/file/index.h"
#include "config/file/keys.h"
#include "crypto/blake2b.h"

#include <string.h>

static void put_section(struct buffer *out, const struct key *keys, const struct config *config,
			const struct config_peer *peer)
{
	CLEANUP(buffer_fini) struct buffer values = {0};

	for (const struct key *key = keys; key->name; key++) {
		buffer_truncate(&values, 0);
		key->show(&(struct shown_key){&values, config, peer});

		char *rest = values.data;

		for (const char *value; (value = strsep(&rest, "\n"));)
			if (*value)
				buffer_printf(out, "%s = %s\n", key->name, value);
	}
	out->failed |= values.failed;
}

void config_format_canonical(struct buffer *out, const struct config *config)
{
	CLEANUP(config_index_fini) struct config_index index;

	out->failed |= config_index_init(&index, config) != 0;
	buffer_append_text(out, "[Interface]\n");
	put_section(out, interface_keys, config, NULL);
	for (size_t i = 0; i < index.count; i++) {
		buffer_append_text(out, "\n[Peer]\n");
		put_section(out, peer_keys, config, index.peers[i]);
	}
}

int config_digest(struct key_id *out, const struct config *config)
{
	CLEANUP(buffer_fini) struct buffer text = {0};

	config_format_canonical(&text, config);
	buffer_append(&text, &config->private_key, sizeof(config->private_key));
	for (size_t i = 0; i < config->peer_count; i++)
		buffer_append(&text, &config->peers[i].preshared_key, sizeof(struct sym_key));
	for (size_t kind = 0; kind < CONFIG_HOOK_COUNT; kind++)
		for (size_t i = 0; i < config->hooks[kind].count; i++)
			buffer_printf(&text, "%s\n", config->hooks[kind].items[i]);
	blake2b_of(out->bytes, NULL, 0, text.data, text.len);
	return text.failed ? -ENOMEM : 0;
}
