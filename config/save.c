/* config_save(): a merge of three, the file as loaded, the device, and the file as it is now. */
#include "config/edit.h"
#include "config/index.h"
#include "config/reader.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct save {
	struct config_edit edit;
	struct config_index loaded, present;
	bool *running; /* For each present peer, whether the device has it. */
	struct buffer value;
};

/* Stands for a peer that the edit adds at the end. */
#define NEW_PEER (CONFIG_INTERFACE - 1)

/* Writes, and empties, @save->value. */
static void put_value(struct save *save, size_t peer, const char *key)
{
	save->edit.failed |= save->value.failed;
	if (peer != NEW_PEER)
		config_edit_set(&save->edit, peer, key, buffer_text(&save->value));
	else if (save->value.len)
		buffer_printf(&save->edit.tail, "%s = %s\n", key, save->value.data);
	buffer_truncate(&save->value, 0);
}

static void put_number(struct save *save, size_t peer, const char *key, uint32_t number)
{
	if (number)
		buffer_printf(&save->value, "%u", number);
	put_value(save, peer, key);
}

static void put_key(struct save *save, size_t peer, const char *key, const uint8_t bytes[KEY_LEN])
{
	WIPED(key_text) text = key_to_base64(bytes);

	if (!secret_is_zero(bytes, KEY_LEN))
		buffer_append_text(&save->value, text.text);
	put_value(save, peer, key);
}

/* Neither list has repeats. */
static bool same_set(struct save *save, const struct config_prefixes *a,
		     const struct config_prefixes *b)
{
	struct config_prefixes sorted;
	bool same = a->count == b->count;

	save->edit.failed |= prefixes_sorted(&sorted, a) != 0;
	for (size_t i = 0; same && i < b->count; i++)
		same = prefixes_find(&sorted, &b->items[i]) != NULL;
	free(sorted.items);
	return same;
}

static void save_prefixes(struct save *save, size_t peer, const struct config_peer *loaded,
			  const struct request_peer *block)
{
	struct config_prefixes now = {0};

	for (size_t i = 0; i < block->prefix_count; i++)
		save->edit.failed |= prefixes_add(&now, &block->prefixes[i].prefix) != 0;
	/* A prefix that it lost in the file would come back if the winner no longer lists it. */
	if (loaded->lost_prefixes || !same_set(save, &loaded->allowed_ips, &now)) {
		value_put_prefixes(&save->value, &now);
		put_value(save, peer, "AllowedIPs");
	}
	free(now.items);
}

static void save_endpoint(struct save *save, size_t peer, const struct config_endpoint *loaded,
			  const struct endpoint *now)
{
	const bool is_named =
		loaded->host && (!endpoint_is_set(&loaded->numeric) || loaded->scope[0]);
	char scope[IFNAMSIZ];

	if (is_named || !endpoint_is_set(now) || endpoint_equal(now, &loaded->numeric))
		return;
	/* An interface's name outlasts its index. */
	if (now->scope_id && if_indextoname(now->scope_id, scope) && value_is_interface_name(scope))
		buffer_printf(&save->value, "[%s%%%s]:%u", ip_addr_format(&now->addr).text, scope,
			      now->port);
	else
		buffer_append_text(&save->value, endpoint_format(now).text);
	put_value(save, peer, "Endpoint");
}

static void save_peer(struct save *save, const struct request_peer *block)
{
	static const struct config_peer blank;
	const struct config_peer *loaded = config_index_find(&save->loaded, &block->public_key);
	const struct config_peer *present = config_index_find(&save->present, &block->public_key);
	const size_t peer = present ? (size_t)(present - save->edit.config.peers) : NEW_PEER;

	if (present)
		save->running[peer] = true;
	else if (loaded)
		return; /* Taken out of the file since it was loaded. */
	else
		buffer_printf(&save->edit.tail, "\n[Peer]\nPublicKey = %s\n",
			      key_to_base64(block->public_key.bytes).text);

	if (!loaded)
		loaded = &blank;
	if (!secret_equal(&loaded->preshared_key, &block->preshared_key, KEY_LEN))
		put_key(save, peer, "PresharedKey", block->preshared_key.bytes);
	save_prefixes(save, peer, loaded, block);
	save_endpoint(save, peer, &loaded->endpoint, &block->endpoint);
	if (loaded->keepalive_s != block->keepalive_s)
		put_number(save, peer, "PersistentKeepalive", block->keepalive_s);
}

static bool same_private_key(const struct dh_secret *a, const struct dh_secret *b)
{
	WIPED(dh_secret) x = *a;
	WIPED(dh_secret) y = *b;

	dh_clamp(&x);
	dh_clamp(&y);
	return secret_equal(&x, &y, sizeof(x));
}

static void save_interface(struct save *save, const struct config *loaded,
			   const struct request *running, const struct config_link *link)
{
	const struct config_prefixes addresses = {.items = (struct ip_prefix *)link->addresses,
						  .count = link->address_count};
	/* A key that a hook sets is kept out of the file on purpose. */
	const bool key_from_hook =
		!loaded->has_private_key &&
		(loaded->hooks[CONFIG_PRE_UP].count || loaded->hooks[CONFIG_POST_UP].count);

	if (running->has_private_key && !key_from_hook &&
	    !same_private_key(&running->private_key, &loaded->private_key))
		put_key(save, CONFIG_INTERFACE, "PrivateKey", running->private_key.bytes);
	if (running->has_listen_port && running->listen_port != loaded->listen_port)
		put_number(save, CONFIG_INTERFACE, "ListenPort", running->listen_port);
	if (running->has_fwmark && running->fwmark != loaded->fwmark) {
		if (running->fwmark)
			buffer_printf(&save->value, "%#x", running->fwmark);
		put_value(save, CONFIG_INTERFACE, "FwMark");
	}
	if (!same_set(save, &loaded->addresses, &addresses)) {
		value_put_prefixes(&save->value, &addresses);
		put_value(save, CONFIG_INTERFACE, "Address");
	}
	if (loaded->mtu && link->mtu && link->mtu != loaded->mtu)
		put_number(save, CONFIG_INTERFACE, "MTU", link->mtu);
}

static int collect(struct save *save, const struct config *loaded, const struct request *running,
		   const struct config_link *link)
{
	const struct config *present = &save->edit.config;

	save->running = calloc(present->peer_count + 1, sizeof(*save->running));
	if (!save->running || config_index_init(&save->loaded, loaded) ||
	    config_index_init(&save->present, present))
		return -ENOMEM;

	save_interface(save, loaded, running, link);
	for (size_t i = 0; i < running->peer_count; i++)
		if (!running->peers[i].update_only)
			save_peer(save, &running->peers[i]);
	for (size_t i = 0; i < present->peer_count; i++)
		if (!save->running[i] &&
		    config_index_find(&save->loaded, &present->peers[i].public_key))
			config_edit_remove(&save->edit, i);
	return 0;
}

int config_save(const struct config *config, const struct request *running,
		const struct config_link *link, struct error *error)
{
	struct save save = {0};
	int result = config_edit_open(&save.edit, config->path, config->mode, error);

	if (!result && collect(&save, config, running, link))
		result = config_fail(config, 0, -ENOMEM, "", error);
	if (!result)
		result = config_edit_commit(&save.edit, false, error);
	free(save.running);
	config_index_fini(&save.loaded);
	config_index_fini(&save.present);
	buffer_fini(&save.value);
	config_edit_fini(&save.edit);
	return result;
}
