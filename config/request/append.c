#include "config/array.h"
#include "config/request/model.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* replace_peers. What the host said of a key outlives the peer (hand-over rule 7). */
static void forget_peers(struct request *model)
{
	size_t kept = 0;

	for (size_t i = 0; i < model->peer_count; i++) {
		struct request_peer *block = &model->peers[i];
		const struct request_peer rest = {.public_key = block->public_key,
						  .update_only = true,
						  .rosenpass_endpoint = block->rosenpass_endpoint,
						  .settings = block->settings};

		block->settings = NULL;
		request_peer_fini(block);
		if (rest.settings || endpoint_is_set(&rest.rosenpass_endpoint))
			model->peers[kept++] = rest;
	}
	model->peer_count = kept;
}

static void take_settings(struct request *model, struct request *change)
{
	struct mceliece_secret *outdated = model->rosenpass_secret;

	for (size_t i = 0; i < model->peer_count; i++) {
		request_peer_fini(&(struct request_peer){.settings = model->peers[i].settings});
		model->peers[i].settings = NULL;
	}
	model->replace_settings = true;
	model->rosenpass_secret = change->rosenpass_secret;
	model->rosenpass_public = change->rosenpass_public;
	model->has_rosenpass_port = change->has_rosenpass_port;
	model->rosenpass_port = change->rosenpass_port;
	change->rosenpass_secret = outdated;
}

static void take_device_keys(struct request *model, const struct request *change)
{
	if (change->has_private_key) {
		model->has_private_key = true;
		model->private_key = change->private_key;
	}
	if (change->has_listen_port) {
		model->has_listen_port = true;
		model->listen_port = change->listen_port;
	}
	if (change->has_fwmark) {
		model->has_fwmark = true;
		model->fwmark = change->fwmark;
	}
}

int request_append(struct request *model, struct request *change)
{
	/* Blocks with the device's own key are ignored, so the blocks so far must be read under the
	 * key that they came under. Once they are compact, a new key only hides its own peer. */
	if (change->has_private_key &&
	    !secret_equal(&model->private_key, &change->private_key, KEY_LEN) &&
	    request_compact(model))
		return -ENOMEM;

	struct request_peer *peers =
		array_grow(model->peers, &model->peer_capacity, model->peer_count,
			   change->peer_count + 1, sizeof(*peers));

	if (!peers)
		return -ENOMEM;
	model->peers = peers;
	if (change->replace_settings)
		take_settings(model, change);
	if (change->replace_peers)
		forget_peers(model);
	take_device_keys(model, change);

	for (size_t i = 0; i < change->peer_count; i++) {
		peers[model->peer_count++] = change->peers[i];
		secret_wipe(&change->peers[i], sizeof(*peers));
	}
	request_fini(change);
	return 0;
}
