#include "daemon/monitor/file/offers.h"

#include "base/file.h"
#include "base/log.h"
#include "config/edit/edit.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void offers_fini(struct offers *offers)
{
	while (offers->count)
		free(offers->items[--offers->count]);
}

bool offers_add(struct offers *offers, const struct offer_news *news)
{
	struct offer_news *copy =
		offers->count < ARRAY_LEN(offers->items) ? malloc(sizeof(*copy)) : NULL;

	if (copy)
		offers->items[offers->count++] = memcpy(copy, news, sizeof(*copy));
	return copy;
}

static bool is_taken(const struct config *config, const struct join_offer *offer)
{
	const struct key_id id = key_id_of(&offer->rosenpass);
	struct dh_public ours;
	bool is_taken;

	dh_derive_public(&ours, &config->private_key);
	is_taken = dh_public_compare(&ours, &offer->key) == 0 ||
		   secret_is_zero(&offer->key, KEY_LEN) || config_find_peer(config, &offer->key) ||
		   memcmp(&id, &config->rosenpass_key.id, sizeof(id)) == 0;
	for (size_t i = 0; i < config->peer_count; i++)
		is_taken |= memcmp(&id, &config->peers[i].rosenpass_key.id, sizeof(id)) == 0;
	return is_taken;
}

/* Stores @key beside the file, names it in the edit, and gives its @path. */
static int store_key(struct config_edit *edit, size_t peer, const struct mceliece_public *key,
		     struct buffer *path, struct error *error)
{
	const char *file = edit->config.path, *slash = strrchr(file, '/'),
		   *dot = strrchr(file, '.');
	const size_t directory_len = slash ? (size_t)(slash + 1 - file) : 0;
	const size_t stem_len =
		dot && strcmp(dot, ".conf") == 0 ? (size_t)(dot - file) : strlen(file);

	buffer_printf(path, "%.*s" KEY_FILE_DIRECTORY_SUFFIX, (int)stem_len, file);
	mkdir(buffer_text(path), 0700); /* If that fails, so does the file. */
	buffer_truncate(path, MIN(stem_len, path->len));
	buffer_append_text(path, key_file_suffix(key).text);
	if (path->failed)
		return value_fail(error, file, 0, -ENOMEM, "");
	config_edit_set(edit, peer, "RosenpassPublicKey", path->data + directory_len);
	return file_replace(path->data, key->bytes, sizeof(key->bytes), 0644, error);
}

static int admit(struct config_edit *edit, size_t peer, const struct join_offer *offer,
		 struct error *error)
{
	CLEANUP(buffer_fini) struct buffer key_path = {0};
	int failure = 0;

	config_edit_set_key(edit, peer, "PublicKey", offer->key.bytes);
	config_edit_set(edit, peer, "PresharedKey", "");
	config_edit_set(edit, peer, "InvitedUntil", "");
	if (offer->has_rosenpass)
		failure = store_key(edit, peer, &offer->rosenpass, &key_path, error);
	else
		config_edit_set(edit, peer, "Hybrid", "true");
	if (!failure)
		failure = config_edit_commit(edit, false, error);
	if (failure && key_path.len && !edit->replaced)
		unlink(key_path.data);
	return failure;
}

static enum join_verdict judge(const struct offer_news *news, const struct config *running,
			       const struct model *model, const struct clock_file *clock,
			       struct error *error)
{
	CLEANUP(config_edit_fini) struct config_edit edit = {0};
	CLEANUP(config_fini) struct config loaded = {0};
	const int failure = config_edit_try_open(&edit, running->path, CONFIG_TUNNEL, error);
	const struct config_peer *peer = config_find_peer(&edit.config, &news->invitation);

	if (failure == -EWOULDBLOCK)
		return JOIN_WAIT;
	if (failure || config_load(&loaded, running->path, CONFIG_TUNNEL, running, error))
		return JOIN_FAILED;
	if (!peer || !peer->invited_until)
		return config_find_peer(&loaded, &news->offer.key) ? JOIN_DONE : JOIN_GONE;
	if (peer->is_disabled)
		return JOIN_GONE;
	if (time(NULL) >= peer->invited_until || clock_file_has_passed(clock, peer->invited_until))
		return JOIN_EXPIRED;
	if (!news->offer.has_rosenpass != !loaded.rosenpass_secret)
		return JOIN_KEYS_CHANGED;
	if (is_taken(&loaded, &news->offer) || model_find(model, &news->offer.key))
		return JOIN_KEY_TAKEN;
	if (admit(&edit, (size_t)(peer - edit.config.peers), &news->offer, error))
		return JOIN_FAILED;
	log_info("%s has joined, with the key %s", peer->name ? peer->name : "a guest",
		 key_to_base64(news->offer.key.bytes).text);
	return JOIN_DONE;
}

struct verdict_news offers_redeem(struct offers *offers, const struct config *running,
				  const struct model *model, const struct clock_file *clock)
{
	struct error error;
	const struct verdict_news news = {offers->items[0]->invitation,
					  judge(offers->items[0], running, model, clock, &error)};

	if (news.verdict == JOIN_FAILED)
		log_error("a guest cannot join: %s", error.text);
	if (news.verdict != JOIN_WAIT) {
		free(offers->items[0]);
		memmove(offers->items, &offers->items[1],
			--offers->count * sizeof(struct offer_news *));
	}
	return news;
}
