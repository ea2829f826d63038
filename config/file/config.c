#include "config/file/config.h"

#include <stdlib.h>
#include <string.h>

static bool copy_text(char **out, const char *text)
{
	*out = text ? strdup(text) : NULL;
	return *out || !text;
}

static int add_settings(struct request_peer *block, const struct config *config,
			const struct config_peer *peer)
{
	const bool rosenpass = peer->rosenpass_key.file.text != NULL;
	const struct access access = {
		peer->is_disabled,   peer->is_restricted,      peer->expires,
		peer->invited_until, peer->destinations.items, peer->destinations.count};

	if (!rosenpass && !peer->name && !peer->hybrid && !peer->tcp_endpoint.host &&
	    !access_is_limited(&access))
		return 0;
	block->settings = malloc(sizeof(*block->settings));
	if (!block->settings)
		return -ENOMEM;
	*block->settings = (struct request_settings){
		.hybrid = peer->hybrid,
		.has_tcp_endpoint = peer->tcp_endpoint.host != NULL,
		.rosenpass = rosenpass,
		.key = peer->rosenpass_key.id,
		.profile = peer->profile,
		.optional = peer->optional,
		.key_out = peer->key_out.text || config->rosenpass_device[0],
		.has_endpoint = peer->rosenpass_endpoint.host != NULL,
	};
	return access_copy(&block->settings->access, &access) &&
			       copy_text(&block->settings->name, peer->name) &&
			       copy_text(&block->settings->label, peer->label) &&
			       copy_text(&block->settings->fault, peer->rosenpass_key.fault)
		       ? 0
		       : -ENOMEM;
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
	block->tcp_endpoint = ready_endpoint(&peer->tcp_endpoint);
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
		.tcp_port = config->tcp_port,
		.has_listen_port = config->listen_port != 0,
		.listen_port = config->listen_port,
		.has_fwmark = config->fwmark != 0,
		.fwmark = config->fwmark,
		.replace_settings = true,
		.hybrid = config->hybrid,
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

const struct config_peer *config_find_peer(const struct config *config, const struct dh_public *key)
{
	for (size_t i = 0; i < config->peer_count; i++)
		if (dh_public_compare(&config->peers[i].public_key, key) == 0)
			return &config->peers[i];
	return NULL;
}
