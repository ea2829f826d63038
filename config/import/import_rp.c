/* rp exchange SKDIR [dev NAME] [listen IP:PORT] [peer PKDIR [OPTION VALUE]...]...
 *
 * Each port given is Rosenpass's. WireGuard has the next one. */
#include "config/import/import.h"
#include "config/value/values.h"

#include <stdio.h>
#include <string.h>

static int join(char **out, const char *directory, const char *name)
{
	if (asprintf(out, "%s/%s", directory, name) >= 0)
		return 0;
	*out = NULL;
	return -ENOMEM;
}

static int next_port(uint16_t *out, uint16_t port, struct error *why)
{
	*out = port ? (uint16_t)(port + 1) : 0;
	if (port < UINT16_MAX)
		return 0;
	error_set(why, "port 65535 leaves none after it for WireGuard");
	return -EINVAL;
}

static int read_peer(struct import *import, const char *directory, struct error *why)
{
	int result = import_add_peer(import, why);

	if (result)
		return result;

	struct import_peer *peer = &import->peers[import->peer_count - 1];

	if (join(&peer->public_key, directory, "pqpk") ||
	    join(&peer->preshared_key, directory, "psk"))
		return -ENOMEM;
	return join(&peer->wireguard_key_file, directory, "wgpk");
}

static int read_peer_option(struct import *import, const char *option, const char *value,
			    struct error *why)
{
	struct import_peer *peer = &import->peers[import->peer_count - 1];
	int result = import_wireguard_option(import, option, value, why);

	if (result || strcmp(option, "endpoint") != 0)
		return result;
	result = next_port(&peer->endpoint.port, peer->endpoint.port, why);
	if (endpoint_is_set(&peer->endpoint.numeric))
		peer->endpoint.numeric.port = peer->endpoint.port;
	return result ? result : value_endpoint(&peer->rosenpass_endpoint, value, why);
}

static int read_option(struct import *import, const char *option, const char *value,
		       struct error *why)
{
	if (!value) {
		error_set(why, "%s needs a value", value_quote(option).text);
		return -EINVAL;
	}
	if (strcmp(option, "peer") == 0)
		return read_peer(import, value, why);
	if (import->peer_count)
		return read_peer_option(import, option, value, why);
	if (strcmp(option, "dev") == 0)
		return import_device(import, value, why);
	if (strcmp(option, "listen") == 0)
		return import_listen(import, value, why);
	error_set(why, "%s is not dev, listen or peer", value_quote(option).text);
	return -EINVAL;
}

int import_parse_rp(struct import *import, char *const *words, size_t count, struct error *error)
{
	struct error why = {"the directory of the secret keys is missing"};
	int result = count ? 0 : -EINVAL;

	if (!result && (join(&import->secret_key, words[0], "pqsk") ||
			join(&import->public_key, words[0], "pqpk") ||
			join(&import->wireguard_key_file, words[0], "wgsk")))
		result = -ENOMEM;
	for (size_t i = 1; !result && i < count; i += 2)
		result = read_option(import, words[i], i + 1 < count ? words[i + 1] : NULL, &why);
	if (!result)
		result = next_port(&import->listen_port, import->rosenpass_port, &why);
	return result ? value_fail(error, "rp exchange", 0, result, why.text) : 0;
}
