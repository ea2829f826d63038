#include "base/log.h"
#include "config/file/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void path_fini(struct config_path *path)
{
	free(path->text);
	free(path->path);
}

/* A hook may well hold a secret. */
void config_texts_fini(struct config_texts *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->items[i])
			secret_free(list->items[i], strlen(list->items[i]));
	free(list->items);
	*list = (struct config_texts){0};
}

void config_peer_fini(struct config_peer *peer)
{
	free(peer->name);
	free(peer->allowed_ips.items);
	free(peer->endpoint.host);
	path_fini(&peer->rosenpass_key.file);
	free(peer->rosenpass_endpoint.host);
	path_fini(&peer->key_out);
	free(peer->label);
	secret_wipe(peer, sizeof(*peer));
}

void config_fini(struct config *config)
{
	free(config->path);
	free(config->addresses.items);
	config_texts_fini(&config->dns_servers);
	config_texts_fini(&config->dns_search);
	free(config->table_name);
	for (size_t i = 0; i < CONFIG_HOOK_COUNT; i++)
		config_texts_fini(&config->hooks[i]);
	path_fini(&config->rosenpass_secret_file);
	secret_free(config->rosenpass_secret, sizeof(*config->rosenpass_secret));
	path_fini(&config->rosenpass_key.file);
	free(config->name);
	free(config->public_endpoint);
	for (size_t i = 0; i < config->peer_count; i++)
		config_peer_fini(&config->peers[i]);
	free(config->peers);
	free(config->sections);
	secret_wipe(config, sizeof(*config));
}

static void warn_of_exposure(const char *path)
{
	log_warning("%s holds a secret key, and others can read it; run chmod 600 on it", path);
}

void config_warn(const struct config *config)
{
	if (config->exposed)
		warn_of_exposure(config->path);
	if (config->secret_exposed)
		warn_of_exposure(config->rosenpass_secret_file.path);
	if (config->unused_key)
		log_warning("%s:%u: %s has no effect with --keys-only", config->path,
			    config->unused_line, config->unused_key);
}

static int add_settings(struct request_peer *block, const struct config *config,
			const struct config_peer *peer)
{
	const bool rosenpass = peer->rosenpass_key.file.text != NULL;

	if (!rosenpass && !peer->name)
		return 0;
	block->settings = malloc(sizeof(*block->settings));
	if (!block->settings)
		return -ENOMEM;
	*block->settings = (struct request_settings){
		.rosenpass = rosenpass,
		.key = peer->rosenpass_key.id,
		.profile = peer->profile,
		.optional = peer->optional,
		.key_out = peer->key_out.text || config->rosenpass_device[0],
		.has_endpoint = peer->rosenpass_endpoint.host != NULL,
	};
	if (peer->name && reader_text(&block->settings->name, peer->name))
		return -ENOMEM;
	return peer->label ? reader_text(&block->settings->label, peer->label) : 0;
}

static struct endpoint ready_endpoint(const struct config_endpoint *endpoint)
{
	return endpoint->scope[0] ? (struct endpoint){0} : endpoint->numeric;
}

static int add_block(struct request *out, const struct config *config,
		     const struct config_peer *peer)
{
	struct request_peer *block = request_add_peer(out, &peer->public_key);

	if (!block)
		return -ENOMEM;
	block->has_preshared_key = block->has_keepalive = block->replace_prefixes = true;
	block->preshared_key = peer->preshared_key;
	block->keepalive_s = peer->keepalive_s;
	block->endpoint = ready_endpoint(&peer->endpoint);
	block->rosenpass_endpoint = ready_endpoint(&peer->rosenpass_endpoint);
	for (size_t i = 0; i < peer->allowed_ips.count; i++)
		if (!request_add_prefix(block, &peer->allowed_ips.items[i], false))
			return -ENOMEM;
	return add_settings(block, config, peer);
}

int config_to_request(struct request *out, const struct config *config)
{
	int result = 0;

	*out = (struct request){
		.has_private_key = config->has_private_key,
		.has_listen_port = config->listen_port != 0,
		.listen_port = config->listen_port,
		.has_fwmark = config->fwmark != 0,
		.fwmark = config->fwmark,
		.replace_settings = true,
		.rosenpass_public = config->rosenpass_key.id,
		.has_rosenpass_port = config->rosenpass_port || config->mode == CONFIG_KEYS_ONLY,
		.rosenpass_port = config->rosenpass_port,
	};
	out->private_key = config->private_key;
	if (config->rosenpass_secret) {
		out->rosenpass_secret = malloc(sizeof(*out->rosenpass_secret));
		if (out->rosenpass_secret)
			*out->rosenpass_secret = *config->rosenpass_secret;
		else
			result = -ENOMEM;
	}
	for (size_t i = 0; !result && i < config->peer_count; i++)
		result = add_block(out, config, &config->peers[i]);
	if (result)
		request_fini(out);
	return result;
}
