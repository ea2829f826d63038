#include "daemon/monitor/file/key_out.h"

#include "base/file.h"
#include "crypto/encoding.h"
#include "crypto/init.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The peer is an item's first member, so either argument may be a key or an item. */
static int compare_peers(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct dh_public));
}

static bool has_output(const struct config *config, const struct config_peer *peer)
{
	return peer->rosenpass_key.file.text && (peer->key_out.text || config->rosenpass_device[0]);
}

bool key_outs_init(struct key_outs *outs, const struct config *config)
{
	size_t count = 0;

	for (size_t i = 0; i < config->peer_count; i++)
		count += has_output(config, &config->peers[i]);
	*outs = (struct key_outs){
		.items = calloc(count + 1, sizeof(*outs->items)),
		.device = strdup(config->rosenpass_device),
	};
	if (!outs->items || !outs->device)
		return false;
	for (const struct config_peer *peer = config->peers; outs->count < count; peer++)
		if (has_output(config, peer))
			outs->items[outs->count++] = (struct key_out){
				.peer = peer->public_key,
				.device = *outs->device ? outs->device : NULL,
				.file = peer->key_out.text ? &peer->key_out : NULL,
			};
	qsort(outs->items, outs->count, sizeof(*outs->items), compare_peers);
	return true;
}

void key_outs_fini(struct key_outs *outs)
{
	free(outs->items);
	free(outs->device);
	*outs = (struct key_outs){0};
}

static struct key_out *find(const struct key_outs *outs, const struct dh_public *peer)
{
	if (outs->count == 0)
		return NULL;
	return bsearch(peer, outs->items, outs->count, sizeof(*outs->items), compare_peers);
}

/* 44 characters and no newline, as Rosenpass writes them. If the new key cannot be written, the old
 * one must not stay; and on a full disk, removing it makes the room. */
static bool write_file(const struct config_path *file, const struct sym_key *key)
{
	WIPED(key_text) text = key_to_base64(key->bytes);
	struct error error;
	int failure = file_replace(file->path, text.text, KEY_BASE64_LEN, 0600, &error);

	if (!failure)
		return true;
	log_error("cannot replace a key: %s", error.text);
	if (failure == -EINVAL) /* Not a file of ours: a device, say. */
		return false;
	return unlink(file->path) == 0 &&
	       file_replace(file->path, text.text, KEY_BASE64_LEN, 0600, &error) == 0;
}

/* Rosenpass's line, which its users' scripts wait for. */
static void announce(const struct key_out *out, const char *why)
{
	struct buffer line = {0};

	buffer_printf(&line, "output-key peer %s key-file \"", key_to_base64(out->peer_id).text);
	for (const char *c = out->file->text; *c; c++)
		buffer_printf(&line, "%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
	buffer_printf(&line, "\" %s\n", why);
	if (!line.failed)
		log_output(line.data);
	buffer_fini(&line);
}

static void give(struct key_out *out, const struct sym_key *key, bool exchanged,
		 struct sidecar *sidecar)
{
	out->live = exchanged;
	if (out->device)
		sidecar_set_key(sidecar, out->device, &out->peer, key);
	if (out->file && write_file(out->file, key))
		announce(out, exchanged ? "exchanged" : "stale");
}

static void expire(struct key_out *out, struct sidecar *sidecar)
{
	WIPED(sym_key) random = {0};

	rng_fill(crypto_rng(), &random, sizeof(random));
	if (out->live)
		give(out, &random, false, sidecar);
}

static bool same_device(const struct key_out *a, const struct key_out *b)
{
	return a && b && a->device && b->device && strcmp(a->device, b->device) == 0;
}

static bool same_file(const struct key_out *a, const struct key_out *b)
{
	return a && b && a->file && b->file && strcmp(a->file->path, b->file->path) == 0;
}

static bool may_create(const char *path, struct error *error)
{
	char directory[PATH_MAX];

	snprintf(directory, sizeof(directory), "%s", path);
	if (faccessat(AT_FDCWD, dirname(directory), W_OK, AT_EACCESS) == 0)
		return true;
	error_set(error, "cannot write keys to %s: %m", path);
	return false;
}

bool key_outs_check(const struct key_outs *outs, struct sidecar *sidecar, struct error *error)
{
	static const struct dh_public nobody;

	for (size_t i = 0; i < outs->count; i++)
		if (outs->items[i].file && !may_create(outs->items[i].file->path, error))
			return false;
	if (!outs->count || !*outs->device)
		return true;
	sidecar_set_key(sidecar, outs->device, &nobody, &(struct sym_key){0});
	return sidecar_flush(sidecar, error);
}

static void prepare(const struct key_outs *outs, const struct key_outs *old,
		    struct sidecar *sidecar)
{
	WIPED(sym_key) random = {0};

	for (size_t i = 0; i < outs->count; i++) {
		const struct key_out *out = &outs->items[i], *before = find(old, &out->peer);

		rng_fill(crypto_rng(), &random, sizeof(random));
		if (out->device && !same_device(out, before))
			sidecar_set_key(sidecar, out->device, &out->peer, &random);
		if (out->file && !same_file(out, before) && access(out->file->path, F_OK) == 0)
			write_file(out->file, &random);
	}
}

void key_outs_inherit(struct key_outs *outs, struct key_outs *old, struct sidecar *sidecar)
{
	prepare(outs, old, sidecar);
	for (size_t i = 0; i < old->count; i++) {
		struct key_out *before = &old->items[i], *out = find(outs, &before->peer);

		if (out) {
			out->live = before->live;
			memcpy(out->peer_id, before->peer_id, sizeof(out->peer_id));
		}
		if (same_device(out, before))
			before->device = NULL;
		if (same_file(out, before))
			before->file = NULL;
		expire(before, sidecar);
	}
}

void key_outs_take(struct key_outs *outs, const struct key_news *news, struct sidecar *sidecar)
{
	struct key_out *out = find(outs, &news->peer);

	if (out && news->stale) {
		expire(out, sidecar);
	} else if (out) {
		memcpy(out->peer_id, news->peer_id, sizeof(out->peer_id));
		give(out, &news->key, true, sidecar);
	}
}

void key_outs_expire(struct key_outs *outs, struct sidecar *sidecar)
{
	for (size_t i = 0; i < outs->count; i++)
		expire(&outs->items[i], sidecar);
}
