#include "config/import/import.h"

#include "config/array.h"
#include "config/value/values.h"

#include <stdlib.h>
#include <string.h>

void import_fini(struct import *import)
{
	for (size_t i = 0; i < import->peer_count; i++) {
		struct import_peer *peer = &import->peers[i];

		free(peer->public_key);
		free(peer->preshared_key);
		free(peer->key_out);
		free(peer->rosenpass_endpoint.host);
		free(peer->organization);
		free(peer->labels);
		free(peer->wireguard_key_file);
		free(peer->endpoint.host);
		free(peer->allowed_ips.items);
	}
	free(import->peers);
	free(import->secret_key);
	free(import->public_key);
	free(import->wireguard_key_file);
	*import = (struct import){0};
}

int import_add_peer(struct import *import, struct error *why)
{
	if (import->peer_count == IMPORT_PEERS_MAX) {
		error_set(why, "too many peers: the limit is %u", IMPORT_PEERS_MAX);
		return -EINVAL;
	}

	struct import_peer *peers = array_grow(import->peers, &import->peer_capacity,
					       import->peer_count, 1, sizeof(*peers));

	if (!peers)
		return -ENOMEM;
	import->peers = peers;
	import->peer_count++;
	return 0;
}

int import_listen(struct import *import, const char *address, struct error *why)
{
	const char *colon = strrchr(address, ':');
	struct config_endpoint endpoint = {0};

	if (colon && strcmp(colon, ":0") == 0)
		return 0; /* Any port, which is also what none means. */

	int result = value_endpoint(&endpoint, address, why);

	free(endpoint.host);
	if (result)
		return result;
	if (import->rosenpass_port && import->rosenpass_port != endpoint.port) {
		error_set(why, "wgd has one RosenpassListenPort, but this has both %u and %u",
			  import->rosenpass_port, endpoint.port);
		return -EINVAL;
	}
	import->rosenpass_port = endpoint.port;
	import->listens_narrowly |= !endpoint_is_set(&endpoint.numeric) ||
				    !secret_is_zero(endpoint.numeric.addr.bytes, 16);
	return 0;
}

int import_device(struct import *import, const char *name, struct error *why)
{
	if (!value_is_interface_name(name)) {
		error_set(why, "%s is not the name of an interface", value_quote(name).text);
		return -EINVAL;
	}
	if (import->device[0] && strcmp(import->device, name) != 0) {
		error_set(why, "one file serves one device, but this has both %s and %s",
			  import->device, name);
		return -EINVAL;
	}
	memcpy(import->device, name, strlen(name) + 1);
	return 0;
}

int import_wireguard_option(struct import *import, const char *option, const char *value,
			    struct error *why)
{
	struct import_peer *peer = &import->peers[import->peer_count - 1];

	peer->has_wireguard_settings = true;
	if (value && strcmp(option, "endpoint") == 0)
		return value_endpoint(&peer->endpoint, value, why);
	if (value && strcmp(option, "allowed-ips") == 0) {
		peer->has_allowed_ips = true;
		peer->allowed_ips.count = 0;
		return value_prefixes(&peer->allowed_ips, value, why);
	}
	if (value && strcmp(option, "persistent-keepalive") == 0) {
		peer->has_keepalive = true;
		return value_keepalive(&peer->keepalive_s, value, why);
	}
	error_set(why, "%s is not endpoint, allowed-ips or persistent-keepalive with a value",
		  value_quote(option).text);
	return -EINVAL;
}
