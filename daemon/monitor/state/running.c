#include "daemon/monitor/state/running.h"

#include "base/log.h"
#include "base/number.h"
#include "config/edit/reload.h"
#include "config/file/index.h"
#include "config/request/text.h"
#include "crypto/encoding.h"
#include "daemon/ipc/messages.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Bounds the model, so that an engine cannot fill our memory. A prefix weighs 1, which is under 64
 * bytes: the whole still fits one message. */
#define PEER_WEIGHT 5
#define WEIGHT_MAX (MESSAGE_REQUEST_MAX / 64)

/* Differs from the fingerprint of any value, and from that of none. */
#define UNKNOWN_FINGERPRINT 2

#define BLOCK_LEAD "public_key="
#define PREFIX_LEAD "allowed_ip="
#define STRUCK '#'

static const char stand_in[KEY_LEN] = "this key is in the config file.";

static void put_section(struct buffer *out, const char *key, const struct baseline_section *section)
{
	buffer_printf(out, "%s=%s %d", key, key_to_hex(section->public_key.bytes).text,
		      section->endpoint_deleted);
	for (enum setting s = 0; s < SETTING_COUNT; s++)
		buffer_printf(out, " %" PRIu64, section->fingerprints[s]);
	buffer_append_text(out, "\n");
}

static bool read_section(void *owner, char *rest)
{
	struct baseline_section *section = owner;
	uint32_t deleted = 0;
	bool is_whole = key_from_hex(section->public_key.bytes, state_take_word(&rest)) &&
			state_take_number(&deleted, &rest);

	section->endpoint_deleted = deleted;
	for (enum setting s = 0; is_whole && s < SETTING_COUNT; s++)
		is_whole =
			number_parse(&section->fingerprints[s], state_take_word(&rest), UINT64_MAX);
	return is_whole;
}

static void write_interface(struct buffer *out, const char *key, const void *section)
{
	put_section(out, key, section);
}

static void write_peers(struct buffer *out, const char *key, const void *owner)
{
	const struct baseline *baseline = owner;

	for (size_t i = 0; i < baseline->peer_count; i++)
		put_section(out, key, &baseline->peers[i]);
}

static bool read_peer(void *baseline, char *value)
{
	struct baseline_section section;

	return read_section(&section, value) && baseline_add(baseline, &section);
}

static void write_keys(struct buffer *out, const char *key, const void *owner)
{
	const struct buffer *keys = owner;

	BUFFER_FOREACH (const struct dh_public, each, keys)
		buffer_printf(out, "%s=%s\n", key, key_to_hex(each->bytes).text);
}

static bool read_key(void *owner, char *value)
{
	struct buffer *keys = owner;
	struct dh_public key;

	if (!key_from_hex(key.bytes, value))
		return false;
	buffer_append(keys, &key, sizeof(key));
	return !keys->failed;
}

static bool read_digest(void *digest, char *value)
{
	return key_from_hex(digest, value);
}

/* Block by block, so that no copy of the keys is made but in @out. */
static void put_request(struct buffer *out, const struct request *request,
			const struct baseline *file)
{
	struct request part = *request;
	struct request_peer block;

	part.peer_count = 0;
	if (!secret_is_zero(&part.private_key, KEY_LEN) &&
	    fingerprint_of_private_key(&part.private_key) ==
		    file->interface.fingerprints[SETTING_PRIVATE_KEY])
		memcpy(&part.private_key, stand_in, KEY_LEN);
	request_format(out, &part);
	secret_wipe(&part, sizeof(part));
	part = (struct request){.peers = &block, .peer_count = 1};
	for (size_t i = 0; i < request->peer_count; i++) {
		const struct baseline_section *base =
			baseline_find(file, &request->peers[i].public_key);
		const uint64_t in_file = base ? base->fingerprints[SETTING_PRESHARED_KEY] : 0;

		block = request->peers[i];
		if (in_file && fingerprint_of_preshared_key(&block.preshared_key) == in_file)
			memcpy(&block.preshared_key, stand_in, KEY_LEN);
		request_format(out, &part);
	}
	secret_wipe(&block, sizeof(block));
	buffer_append_text(out, "\n");
}

static void write_body(struct buffer *out, const char *key, const void *owner)
{
	const struct running *running = owner;
	CLEANUP(request_fini) struct request whole, calls = {0};

	(void)key;
	out->failed |= model_to_request(&whole, &running->model) < 0 ||
		       model_add_calls(&calls, &running->model) < 0;
	put_request(out, &whole, &running->baseline);
	request_format(out, &running->recall);
	put_request(out, &calls, &running->baseline);
	if (running->pending)
		put_request(out, running->pending, &running->baseline);
}

/* Version 1 does not say which peers came from the file. All count as if they had, since a peer
 * that was revoked must not come back. */
static bool guess_baseline(struct running *running)
{
	struct baseline_section section = {
		.fingerprints = {[SETTING_ALLOWED_IPS] = UNKNOWN_FINGERPRINT,
				 [SETTING_KEEPALIVE] = UNKNOWN_FINGERPRINT}};
	const struct model_peer *peer;

	if (secret_is_zero(&running->old_digest, KEY_LEN))
		return true;
	TAILQ_FOREACH (peer, &running->model.peers, link) {
		section.public_key = peer->public_key;
		if (!baseline_add(&running->baseline, &section))
			return false;
	}
	return true;
}

static bool read_request(struct running *running, const char *text, size_t len, bool is_calls)
{
	CLEANUP(request_fini) struct request request = {0};

	if (request_parse(&request, text, len, &(struct request_origin){.unlimited = true}) < 0)
		return false;
	for (size_t i = 0; is_calls && i < request.peer_count; i++)
		request.peers[i].update_only = request.peers[i].call = true;
	if (model_apply(&running->model, &request) < 0)
		return false;
	if (is_calls && TAILQ_EMPTY(&running->model.peers)) {
		running->recall = request;
		request = (struct request){0};
	}
	return true;
}

static bool begins(const char *text, const char *lead)
{
	return strncmp(text, lead, strlen(lead)) == 0;
}

static bool holds(const struct model *model, const struct model_peer *peer, const char *text)
{
	struct ip_prefix prefix;

	if (ip_prefix_parse(&prefix, text) < 0)
		return true; /* It is a removal. */

	const struct model_prefix *held = model_find_prefix(model, &prefix);

	return held && held->holder == peer;
}

/* One byte strikes out a prefix or a whole block, so a kill cannot leave that half done. */
static void strike_revoked(const void *owner, char *text, size_t len)
{
	const struct model *model = &((const struct running *)owner)->model;
	const struct model_peer *peer = NULL;
	struct dh_public key;

	for (char *at = text, *end; (end = memchr(at, '\n', len - (size_t)(at - text)));
	     at = end + 1) {
		char line[sizeof(BLOCK_LEAD) + KEY_HEX_LEN];
		bool stands = true;

		snprintf(line, sizeof(line), "%.*s", (int)(end - at), at);
		if (begins(line, BLOCK_LEAD) && key_from_hex(key.bytes, line + strlen(BLOCK_LEAD)))
			stands = (peer = model_find(model, &key)) != NULL;
		else if (begins(line, PREFIX_LEAD))
			stands = holds(model, peer, line + strlen(PREFIX_LEAD));
		if (!stands)
			*at = STRUCK;
		secret_wipe(line, sizeof(line));
	}
}

static void drop_struck(char *text)
{
	bool block_stands = true;
	char *out = text;

	for (size_t len; *text; text += len) {
		len = strcspn(text, "\n");
		len += text[len] == '\n';
		if (*text == '\n' || begins(text + 1, &BLOCK_LEAD[1]))
			block_stands = *text != STRUCK;
		if (block_stands && *text != STRUCK)
			out = (char *)memmove(out, text, len) + len;
	}
	*out = '\0';
}

/* A request without its empty line was cut short by a kill, and so was never acknowledged. */
static bool read_body(void *owner, char *text)
{
	struct running *running = owner;

	drop_struck(text);

	bool is_whole =
		running->state->version > 1 ||
		(read_request(running, text, strlen(text), false) && guess_baseline(running));

	for (unsigned index = 0; is_whole && running->state->version > 1; index++) {
		char *end = *text == '\n' ? text - 1 : strstr(text, "\n\n");

		if (!end) {
			is_whole = index >= 2;
			break;
		}
		is_whole = read_request(running, text, (size_t)(end + 1 - text), index == 1);
		text = end + 2;
	}
	baseline_sort(&running->baseline);
	return is_whole;
}

void running_init(struct running *running, struct state_file *state)
{
	*running = (struct running){.state = state};
	model_init(&running->model);
	state_file_add_number(state, "file_saves", &running->saves);
	state_file_add_number(state, "unsaved", &running->is_unsaved);
	state_file_add(state, (struct state_field){"hooks_peer", &running->hooks_peers, write_keys,
						   read_key});
	state_file_add(state, (struct state_field){"file_interface", &running->baseline.interface,
						   write_interface, read_section});
	state_file_add(state, (struct state_field){"file_peer", &running->baseline, write_peers,
						   read_peer});
	state_file_add(state, (struct state_field){"file_digest", &running->old_digest, NULL,
						   read_digest});
	state_file_add(state, (struct state_field){NULL, running, write_body, read_body});
	state->strike = strike_revoked;
}

void running_fini(struct running *running)
{
	model_clear(&running->model);
	baseline_fini(&running->baseline);
	request_fini(&running->recall);
	buffer_fini(&running->hooks_peers);
}

static bool is_hooks_peer(const struct running *running, const struct dh_public *key)
{
	return bsearch(key, buffer_text(&running->hooks_peers),
		       running->hooks_peers.len / sizeof(*key), sizeof(*key), dh_public_compare);
}

void running_note_hooks_peers(struct running *running, const struct config *config)
{
	CLEANUP(config_index_fini) struct config_index index;
	struct buffer *keys = &running->hooks_peers;
	const struct model_peer *peer;

	buffer_fini(keys);
	if (config_index_init(&index, config) < 0)
		return;
	TAILQ_FOREACH (peer, &running->model.peers, link)
		if (!config_index_find(&index, &peer->public_key) &&
		    !baseline_find(&running->baseline, &peer->public_key))
			buffer_append(keys, &peer->public_key, sizeof(peer->public_key));
	if (keys->len)
		qsort(keys->data, keys->len / sizeof(peer->public_key), sizeof(peer->public_key),
		      dh_public_compare);
}

void running_spare_hooks_peers(const struct running *running, struct request *request)
{
	for (size_t i = 0; i < request->peer_count; i++) {
		struct request_peer *block = &request->peers[i];

		if (block->remove && is_hooks_peer(running, &block->public_key) &&
		    !baseline_find(&running->baseline, &block->public_key))
			*block = (struct request_peer){.public_key = block->public_key,
						       .update_only = true};
	}
}

static bool is_stand_in(const void *key)
{
	return secret_equal(key, stand_in, KEY_LEN);
}

static int take_keys(struct running *running, const struct config *config)
{
	CLEANUP(config_index_fini) struct config_index index;
	CLEANUP(request_fini) struct request own = {.has_private_key = true};
	struct model_peer *peer;

	if (config_index_init(&index, config) < 0)
		return -ENOMEM;
	TAILQ_FOREACH (peer, &running->model.peers, link) {
		const struct config_peer *in_file = config_index_find(&index, &peer->public_key);
		struct baseline_section *base =
			baseline_find(&running->baseline, &peer->public_key);

		if (!is_stand_in(&peer->preshared_key) || !base || !in_file)
			continue;
		peer->preshared_key = in_file->preshared_key;
		base->fingerprints[SETTING_PRESHARED_KEY] =
			fingerprint_of_preshared_key(&peer->preshared_key);
	}
	if (!is_stand_in(&running->model.private_key))
		return 0;
	own.private_key = config->private_key;
	running->baseline.interface.fingerprints[SETTING_PRIVATE_KEY] =
		fingerprint_of_private_key(&own.private_key);
	return model_apply(&running->model, &own);
}

int running_adopt(struct running *running, const struct config *config, const struct key_id *digest)
{
	CLEANUP(request_fini) struct request removals = {0};
	int failure = 0;

	if (running->state->version == 1 && secret_equal(digest, &running->old_digest, KEY_LEN)) {
		baseline_fini(&running->baseline);
		failure = baseline_init(&running->baseline, config);
	}

	if (!failure)
		failure = take_keys(running, config);
	if (!failure)
		failure = reload_plan_removals(&removals, &running->baseline, config);
	return failure ? failure : model_apply(&running->model, &removals);
}

void running_forget(struct running *running)
{
	if (model_add_calls(&running->recall, &running->model) < 0)
		request_fini(&running->recall);
	/* An endpoint from the file is for the next file to give, or not. */
	for (size_t i = 0; i < running->recall.peer_count; i++) {
		struct request_peer *block = &running->recall.peers[i];
		const struct baseline_section *base =
			baseline_find(&running->baseline, &block->public_key);

		if (base && (base->fingerprints[SETTING_ENDPOINT] || base->endpoint_deleted))
			block->endpoint = (struct endpoint){0};
	}
	buffer_fini(&running->hooks_peers);
	model_clear(&running->model);
	baseline_fini(&running->baseline);
	running->saves = running->is_unsaved = 0;
}

static size_t weight_with(const struct model *model, const struct request *change)
{
	size_t weight = PEER_WEIGHT * change->peer_count;

	for (size_t i = 0; i < change->peer_count; i++)
		weight += change->peers[i].prefix_count;
	if (!change->replace_peers)
		weight += PEER_WEIGHT * model->by_key.count + model->by_prefix.count;
	return weight;
}

int running_record(struct running *running, const struct request *change, struct error *error)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	int failure = -ENOSPC;

	running->pending = change;
	error_set(error, "the interface would have too many peers and prefixes");
	if (request_only_removes(change) || weight_with(&running->model, change) <= WEIGHT_MAX) {
		if (running->state->is_kept)
			put_request(&text, change, &running->baseline);
		failure = state_file_append(running->state, &text, error);
	}
	if (!failure || request_only_removes(change))
		return 0;
	running->pending = NULL;
	return failure;
}

void running_note_heard(struct running *running, const struct dh_public *key,
			const struct endpoint *endpoint)
{
	struct model_peer *peer = model_find(&running->model, key);

	if (!peer || endpoint_equal(&peer->heard, endpoint))
		return;
	peer->heard = *endpoint;
	state_file_write_soon(running->state);
}
