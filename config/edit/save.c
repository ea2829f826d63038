#include "config/edit/save.h"

#include "base/net/prefix_map.h"
#include "config/file/index.h"
#include "config/value/values.h"
#include "crypto/encoding.h"

#include <stdlib.h>
#include <string.h>

static const char *const setting_keys[SETTING_COUNT] = {
	[SETTING_PRIVATE_KEY] = "PrivateKey",
	[SETTING_LISTEN_PORT] = "ListenPort",
	[SETTING_FWMARK] = "FwMark",
	[SETTING_ADDRESS] = "Address",
	[SETTING_MTU] = "MTU",
	[SETTING_PRESHARED_KEY] = "PresharedKey",
	[SETTING_ALLOWED_IPS] = "AllowedIPs",
	[SETTING_ENDPOINT] = "Endpoint",
	[SETTING_KEEPALIVE] = "PersistentKeepalive",
};

struct save {
	struct config_edit *edit;
	struct config_index present;
	const struct baseline *before;
	struct baseline after;
	struct config device;	  /* The running interface, as a file would have it. */
	struct prefix_map edited; /* The AllowedIPs of each peer whose list has been edited. */
	struct buffer text;
	bool prefixes_moved;
};

/* One section of the file, and its three versions. */
struct section {
	size_t place;
	struct baseline_section *base;
	const struct config_peer *present, *running;
};

static void save_fini(struct save *save)
{
	config_index_fini(&save->present);
	baseline_fini(&save->after);
	config_fini(&save->device);
	prefix_map_fini(&save->edited);
	buffer_fini(&save->text);
}

static void merge(struct save *save, const struct section *section, enum setting setting)
{
	uint64_t *base = &section->base->fingerprints[setting];

	if (setting_spell(&save->text, setting, &save->edit->config, section->present) != *base)
		return;

	const uint64_t running =
		setting_spell(&save->text, setting, &save->device, section->running);

	if (running == *base)
		return;
	config_edit_set(save->edit, section->place, setting_keys[setting],
			buffer_text(&save->text));
	*base = running;
	save->prefixes_moved |= setting == SETTING_ALLOWED_IPS;
}

/* The monitor puts back an address that is removed, so one that the link lacks is not unwanted. */
static void gather_addresses(struct save *save, const struct config_prefixes *on_link)
{
	const struct config_prefixes *in_file = &save->edit->config.addresses;
	struct config_prefixes *all = &save->device.addresses, sorted;
	int error = prefixes_sorted(&sorted, in_file);

	for (size_t i = 0; !error && i < in_file->count; i++)
		error = prefixes_add(all, &in_file->items[i]);
	for (size_t i = 0; !error && i < on_link->count; i++)
		if (!prefixes_find(&sorted, &on_link->items[i]))
			error = prefixes_add(all, &on_link->items[i]);
	save->edit->failed |= error != 0;
	free(sorted.items);
}

static void merge_interface(struct save *save, const struct model *running,
			    const struct save_link *link)
{
	const struct config *file = &save->edit->config;
	const bool has_up_hook =
		file->hooks[CONFIG_PRE_UP].count || file->hooks[CONFIG_POST_UP].count;
	struct config *device = &save->device;

	/* A private key that a hook sets is kept out of the file on purpose. */
	if (file->has_private_key || !has_up_hook)
		device->private_key = running->private_key;
	device->listen_port = running->listen_port;
	device->fwmark = running->fwmark == link->automatic_mark ? 0 : running->fwmark;
	device->mtu = file->mtu && link->mtu ? link->mtu : file->mtu;
	gather_addresses(save, &link->addresses);
	save->after.interface = save->before->interface;
	for (enum setting s = 0; s < FIRST_PEER_SETTING; s++)
		merge(save, &(struct section){CONFIG_INTERFACE, &save->after.interface, NULL, NULL},
		      s);
}

/* Puts what the Endpoint line should say into @out, with @text as the room for its address. */
static void choose_endpoint(struct config_endpoint *out, struct addr_text *text,
			    const struct section *section, const struct model_peer *peer)
{
	const struct config_endpoint *present = &section->present->endpoint;
	const bool is_name =
		present->host && (!endpoint_is_set(&present->numeric) || present->scope[0]);
	const struct endpoint *now =
		endpoint_is_set(&peer->heard) && !section->base->endpoint_deleted ? &peer->heard
										  : &peer->endpoint;

	*out = *present;
	/* A peer can send from port 0, which no file may name. */
	if (is_name || !now->port || endpoint_equal(now, &present->numeric))
		return;
	*text = ip_addr_format(&now->addr);
	*out = (struct config_endpoint){.host = text->text, .port = now->port, .numeric = *now};
	/* An interface's name outlasts its index. */
	if (now->scope_id &&
	    !(if_indextoname(now->scope_id, out->scope) && value_is_interface_name(out->scope)))
		out->scope[0] = '\0';
}

static void find_edited(struct save *save)
{
	for (size_t i = 0; i < save->edit->config.peer_count; i++) {
		const struct config_peer *peer = &save->edit->config.peers[i];
		const struct baseline_section *base =
			baseline_find(save->before, &peer->public_key);

		if (base && setting_spell(&save->text, SETTING_ALLOWED_IPS, NULL, peer) ==
				    base->fingerprints[SETTING_ALLOWED_IPS])
			continue;
		for (size_t n = 0; n < peer->allowed_ips.count; n++)
			prefix_map_add(&save->edited, &peer->allowed_ips.items[n], (uint32_t)i);
	}
	prefix_map_sort(&save->edited);
	save->edit->failed |= save->edited.entries.failed;
}

static bool is_edited_away(const struct save *save, const struct ip_prefix *prefix, size_t place)
{
	const struct prefix_entry *entry = prefix_map_match(&save->edited, prefix);

	return entry && entry->prefix.len == prefix->len && entry->value != place;
}

static void merge_settings(struct save *save, struct section *section,
			   const struct model_peer *peer)
{
	struct config_peer running = {.keepalive_s = peer->keepalive_s};
	const struct model_prefix *held;
	struct addr_text address;

	running.preshared_key = peer->preshared_key;
	TAILQ_FOREACH (held, &peer->prefixes, link)
		if (!is_edited_away(save, &held->prefix, section->place))
			save->edit->failed |=
				prefixes_add(&running.allowed_ips, &held->prefix) != 0;
	choose_endpoint(&running.endpoint, &address, section, peer);
	section->running = &running;
	for (enum setting s = FIRST_PEER_SETTING; s < SETTING_COUNT; s++)
		merge(save, section, s);
	section->running = NULL;
	free(running.allowed_ips.items);
	secret_wipe(&running, sizeof(running));
}

static void merge_peer(struct save *save, const struct model_peer *peer)
{
	static const struct config_peer blank;
	const struct baseline_section *before = baseline_find(save->before, &peer->public_key);
	const struct config_peer *present = config_index_find(&save->present, &peer->public_key);
	const struct baseline_section unknown = {.public_key = peer->public_key};
	struct section section = {
		.place = present ? (size_t)(present - save->edit->config.peers) : CONFIG_NEW_PEER,
		.base = baseline_add(&save->after, before ? before : &unknown),
		.present = present ? present : &blank,
	};

	save->edit->failed |= !section.base;
	if (!section.base || (before && !present)) /* It has been taken out of the file. */
		return;
	if (!present) {
		config_edit_add_peer(save->edit);
		config_edit_set(save->edit, CONFIG_NEW_PEER, "PublicKey",
				key_to_base64(peer->public_key.bytes).text);
	}
	merge_settings(save, &section, peer);
}

/* A section with limits stays, or `wg` could add the peer again without them. */
static void remove_peer(struct config_edit *edit, size_t index)
{
	const struct config_peer *peer = &edit->config.peers[index];

	if (peer->is_restricted || peer->is_disabled || peer->expires) {
		config_edit_set(edit, index, "Disabled", "true");
		config_edit_set(edit, index, "AllowedIPs", "");
	} else {
		config_edit_remove(edit, index);
	}
}

/* A device ignores a peer with its own key, which is not the same as having removed it. */
static void remove_peers(struct save *save, const struct model *running)
{
	for (size_t i = 0; i < save->edit->config.peer_count; i++) {
		const struct config_peer *peer = &save->edit->config.peers[i];
		const struct dh_public *key = &peer->public_key;

		if (baseline_find(save->before, key) && !model_find(running, key) &&
		    !peer->is_own &&
		    (secret_is_zero(key, sizeof(*key)) ||
		     memcmp(key, &running->public_key, sizeof(*key)) != 0)) {
			remove_peer(save->edit, i);
			save->prefixes_moved = true;
		}
	}
}

/* A prefix that a peer lost to another in the file would come back once that no longer lists it. */
static void spell_out_losers(struct save *save)
{
	for (size_t i = 0; i < save->edit->config.peer_count; i++) {
		const struct config_peer *peer = &save->edit->config.peers[i];
		const struct baseline_section *base =
			baseline_find(&save->after, &peer->public_key);

		if (peer->lost_prefixes && base &&
		    setting_spell(&save->text, SETTING_ALLOWED_IPS, NULL, peer) ==
			    base->fingerprints[SETTING_ALLOWED_IPS])
			config_edit_set(save->edit, i, "AllowedIPs", buffer_text(&save->text));
	}
}

int config_save(struct config_edit *edit, struct baseline *baseline, const struct model *running,
		const struct save_link *link, struct error *error)
{
	CLEANUP(save_fini) struct save save = {.edit = edit, .before = baseline};
	const struct model_peer *peer;

	if (config_index_init(&save.present, &edit->config) < 0)
		return value_fail(error, edit->config.path, 0, -ENOMEM, "");
	merge_interface(&save, running, link);
	find_edited(&save);
	TAILQ_FOREACH (peer, &running->peers, link)
		merge_peer(&save, peer);
	baseline_sort(&save.after);
	remove_peers(&save, running);
	if (save.prefixes_moved)
		spell_out_losers(&save);
	edit->failed |= save.text.failed;

	const int result = config_edit_commit(edit, false, error);

	if (!result) {
		baseline_fini(baseline);
		*baseline = save.after;
		save.after = (struct baseline){0};
	}
	return result;
}
