/* config_save(): a merge of three, the file as loaded, the device, and the file as it is now.
 * A value is written where the device's differs from the loaded one, and the file's does not. */
#include "config/edit/edit.h"
#include "config/file/index.h"
#include "config/file/values.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct save {
	struct config_edit edit;
	struct config_index loaded, present;
	bool *running; /* For each present peer, whether the device has it. */
};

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

static bool same_endpoint(const struct config_endpoint *a, const struct config_endpoint *b)
{
	if (!a->host || !b->host)
		return !a->host && !b->host;
	return strcmp(a->host, b->host) == 0 && strcmp(a->scope, b->scope) == 0 &&
	       a->port == b->port;
}

static bool is_due(uint32_t loaded, uint32_t present, uint32_t running)
{
	return present == loaded && running != loaded;
}

static void save_prefixes(struct save *save, size_t peer, const struct config_peer *loaded,
			  const struct request_peer *block)
{
	struct config_prefixes now = {0};

	for (size_t i = 0; i < block->prefix_count; i++)
		save->edit.failed |= prefixes_add(&now, &block->prefixes[i].prefix) != 0;
	/* A prefix that it lost in the file would come back if the winner no longer lists it. */
	if (loaded->lost_prefixes || !same_set(save, &loaded->allowed_ips, &now))
		config_edit_set_prefixes(&save->edit, peer, "AllowedIPs", &now);
	free(now.items);
}

static void save_endpoint(struct save *save, size_t peer, const struct config_endpoint *loaded,
			  const struct endpoint *now)
{
	const bool is_named =
		loaded->host && (!endpoint_is_set(&loaded->numeric) || loaded->scope[0]);
	struct addr_text address = ip_addr_format(&now->addr);
	struct config_endpoint endpoint = {
		.host = address.text, .port = now->port, .numeric = *now};

	/* A peer can send from port 0, which no file may name. */
	if (is_named || !endpoint_is_set(now) || !now->port ||
	    endpoint_equal(now, &loaded->numeric))
		return;
	/* An interface's name outlasts its index. */
	if (now->scope_id && !(if_indextoname(now->scope_id, endpoint.scope) &&
			       value_is_interface_name(endpoint.scope)))
		endpoint.scope[0] = '\0';
	config_edit_set_endpoint(&save->edit, peer, "Endpoint", &endpoint);
}

static void save_peer(struct save *save, const struct request_peer *block)
{
	static const struct config_peer blank;
	const struct config_peer *loaded = config_index_find(&save->loaded, &block->public_key);
	const struct config_peer *present = config_index_find(&save->present, &block->public_key);
	const size_t peer = present ? (size_t)(present - save->edit.config.peers) : CONFIG_NEW_PEER;

	if (present) {
		save->running[peer] = true;
	} else if (loaded) {
		return; /* Taken out of the file since it was loaded. */
	} else {
		config_edit_add_peer(&save->edit);
		config_edit_set(&save->edit, peer, "PublicKey",
				key_to_base64(block->public_key.bytes).text);
	}
	if (!loaded)
		loaded = &blank;
	if (!present)
		present = &blank;
	if (secret_equal(&loaded->preshared_key, &present->preshared_key, KEY_LEN) &&
	    !secret_equal(&loaded->preshared_key, &block->preshared_key, KEY_LEN))
		config_edit_set_key(&save->edit, peer, "PresharedKey", block->preshared_key.bytes);
	if (same_set(save, &loaded->allowed_ips, &present->allowed_ips))
		save_prefixes(save, peer, loaded, block);
	if (same_endpoint(&loaded->endpoint, &present->endpoint))
		save_endpoint(save, peer, &loaded->endpoint, &block->endpoint);
	if (is_due(loaded->keepalive_s, present->keepalive_s, block->keepalive_s))
		config_edit_set_number(&save->edit, peer, "PersistentKeepalive",
				       block->keepalive_s);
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
	const struct config *present = &save->edit.config;
	const struct config_prefixes addresses = {.items = (struct ip_prefix *)link->addresses,
						  .count = link->address_count};

	if (running->has_private_key && !config_leaves_key_to_hook(loaded) &&
	    same_private_key(&present->private_key, &loaded->private_key) &&
	    !same_private_key(&running->private_key, &loaded->private_key))
		config_edit_set_key(&save->edit, CONFIG_INTERFACE, "PrivateKey",
				    running->private_key.bytes);
	if (running->has_listen_port &&
	    is_due(loaded->listen_port, present->listen_port, running->listen_port))
		config_edit_set_number(&save->edit, CONFIG_INTERFACE, "ListenPort",
				       running->listen_port);
	if (running->has_fwmark && is_due(loaded->fwmark, present->fwmark, running->fwmark)) {
		char mark[sizeof("0xffffffff")];

		snprintf(mark, sizeof(mark), "%#x", running->fwmark);
		config_edit_set(&save->edit, CONFIG_INTERFACE, "FwMark",
				running->fwmark ? mark : "");
	}
	if (same_set(save, &loaded->addresses, &present->addresses) &&
	    !same_set(save, &loaded->addresses, &addresses))
		config_edit_set_prefixes(&save->edit, CONFIG_INTERFACE, "Address", &addresses);
	if (loaded->mtu && link->mtu && is_due(loaded->mtu, present->mtu, link->mtu))
		config_edit_set_number(&save->edit, CONFIG_INTERFACE, "MTU", link->mtu);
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

static void save_fini(struct save *save)
{
	free(save->running);
	config_index_fini(&save->loaded);
	config_index_fini(&save->present);
	config_edit_fini(&save->edit);
}

/* @result is that of beginning the edit. */
static int finish(struct save *save, int result, const struct config *loaded,
		  const struct request *running, const struct config_link *link,
		  struct error *error)
{
	if (!result && collect(save, loaded, running, link))
		result = value_fail(error, save->edit.config.path, 0, -ENOMEM, "");
	if (!result)
		result = config_edit_commit(&save->edit, false, error);
	save_fini(save);
	return result;
}

int config_save(const struct config *config, const struct request *running,
		const struct config_link *link, struct error *error)
{
	struct save save = {0};
	int result = config_edit_open(&save.edit, config->path, config->mode, error);

	return finish(&save, result, config, running, link, error);
}

bool config_leaves_key_to_hook(const struct config *config)
{
	return !config->has_private_key &&
	       (config->hooks[CONFIG_PRE_UP].count || config->hooks[CONFIG_POST_UP].count);
}

int config_save_copy(const char *path, const struct request *running, struct error *error)
{
	static const char empty[] =
		"# All that the interface had, without addresses or Rosenpass settings. It may be\n"
		"# older than the interface's file: copy what you still want, then delete this.\n"
		"[Interface]\n";
	struct save save = {0};
	int result = config_edit_init(&save.edit, path, empty, strlen(empty), CONFIG_TUNNEL, error);

	return finish(&save, result, &save.edit.config, running, &(struct config_link){0}, error);
}

int config_save_would_change(const struct buffer *text, const struct request *running,
			     struct error *error)
{
	CLEANUP(save_fini) struct save save = {0};
	CLEANUP(config_fini) struct config meaning = {0};
	CLEANUP(buffer_fini) struct buffer saved = {0};
	const struct config *file = &save.edit.config;
	int result = config_edit_init(&save.edit, "", text->data, text->len, CONFIG_TUNNEL, error);
	const struct config_link link = {file->addresses.items, file->addresses.count, file->mtu};

	if (!result)
		result = collect(&save, file, running, &link);
	if (!result)
		result = config_edit_render(&save.edit, &saved, &meaning, error);
	if (result)
		return result;
	return saved.len != text->len || !secret_equal(saved.data, text->data, text->len);
}
