/* wgctl rekey: exchanges keys now, and waits for the results. */

#include "daemon/wgctl/client/rekey.h"
#include "base/log.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"

#include <errno.h>
#include <string.h>

/* The daemon itself gives up after 15 s. */
#define REKEY_PATIENCE_S 20
/* A connection carries one request at a time, and a silent peer must not hold up all the rest. */
#define REKEYS_AT_ONCE 8

struct rekey {
	const json_t *peer;
	struct client client;
	int error;
};

static void begin(struct rekey *rekey, const struct daemon *daemon, const json_t *peer)
{
	uint8_t key[KEY_LEN];
	char request[128];

	*rekey = (struct rekey){.peer = peer, .client = {.fd = -1, .path = daemon->path}};
	if (!key_from_base64(key, field_text(peer, "public_key"))) {
		rekey->error = -EPROTO;
		return;
	}
	snprintf(request, sizeof(request), "rekey=1\npublic_key=%s\n\n", key_to_hex(key).text);
	rekey->error = client_ask(&rekey->client, daemon->path, request, REKEY_PATIENCE_S);
}

static const char *explain(int result)
{
	switch (-result) {
	case ETIMEDOUT:
		return "no new key came into use in time; wgctl doctor may say why";
	case ENOENT:
		return "the peer has been removed";
	case ENOTSUP:
		return "the peer has no RosenpassPublicKey";
	case EDESTADDRREQ:
		return "no endpoint is known: the peer must call first";
	case ENETDOWN:
		return "the interface is down";
	default:
		return strerror(-result);
	}
}

/* Returns the connection's error, and gives the daemon's in @result. */
static int await(struct rekey *rekey, int *result)
{
	struct reply_line line;
	int error = rekey->error;

	*result = 0;
	while (!error && (error = client_read(&rekey->client, &line, result)) > 0)
		error = 0;
	return error;
}

bool rekey_succeeds(const struct daemon *daemon, const json_t *peer)
{
	struct rekey rekey;
	int result;

	begin(&rekey, daemon, peer);

	const int error = await(&rekey, &result);

	client_fini(&rekey.client);
	return !error && !result;
}

static bool finish(struct rekey *rekey)
{
	int result;
	const int error = await(rekey, &result);

	if (error)
		client_complain(&rekey->client, error);
	else if (result)
		log_error("%s: %s", peer_label(rekey->peer).text, explain(result));
	else
		printf("%s: new key in use\n", peer_label(rekey->peer).text);
	fflush(stdout);
	client_fini(&rekey->client);
	return !error && !result;
}

static bool rekey_all(const struct daemon *daemon)
{
	struct rekey window[REKEYS_AT_ONCE];
	size_t i, begun = 0, finished = 0;
	const json_t *peer;
	bool ok = true;

	json_array_foreach (interface_peers(daemon->status), i, peer) {
		if (!peer_has_rosenpass(peer))
			continue;
		if (begun - finished == REKEYS_AT_ONCE)
			ok &= finish(&window[finished++ % REKEYS_AT_ONCE]);
		begin(&window[begun++ % REKEYS_AT_ONCE], daemon, peer);
	}
	while (finished < begun)
		ok &= finish(&window[finished++ % REKEYS_AT_ONCE]);
	if (!begun)
		log_error("%s has no peer with Rosenpass", show_text(daemon->name).text);
	return ok && begun;
}

static bool rekey_one(const struct daemon *daemon, const char *name_or_key)
{
	const json_t *peer = interface_find_peer(daemon->status, name_or_key);
	struct rekey rekey;

	if (!peer)
		return false;
	begin(&rekey, daemon, peer);
	return finish(&rekey);
}

static enum exit_status run_rekey(const struct call *call)
{
	CLEANUP(daemons_fini) struct daemons daemons = {0};
	enum exit_status status = daemons_ask_one(&daemons, call);
	const char *peer = call_operand(call, 1);

	if (status != EXIT_OK)
		return status;
	if (peer)
		return rekey_one(daemons.items, peer) ? EXIT_OK : EXIT_FAILED;
	return rekey_all(daemons.items) ? EXIT_OK : EXIT_FAILED;
}

const struct command rekey_command = {
	.name = "rekey",
	.operands = "NAME [PEER]",
	.operands_max = 2,
	.summary = "exchange a new Rosenpass key now",
	.details =
		"Waits until the new key is in use, for at most 15 s. PEER is a name or a public\n"
		"key; without it, every peer that has Rosenpass gets a new key.\n",
	.examples = "  wgctl rekey wg0\n"
		    "  wgctl rekey wg0 laptop\n",
	.options = {SOCKET_OPTION},
	.run = run_rekey,
};
