/* wgctl peer new: a classical peer, and the file for a stock client to be that peer. */
#include "base/file.h"
#include "base/log.h"
#include "config/value/values.h"
#include "crypto/encoding.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/qr.h"
#include "daemon/wgctl/files/interface_dir.h"
#include "daemon/wgctl/files/keygen.h"
#include "daemon/wgctl/peer/client_plan.h"

#include <stdlib.h>
#include <unistd.h>

#define CLASSICAL_NOTE "# Protection"
#define CLASSICAL_TEXT "classical, not post-quantum"

struct new_client {
	struct interface_dir *dir;

	struct dh_secret secret;
	struct sym_key preshared_key;
	struct client_plan plan;
	struct config_edit edit; /* Of its file. */
	struct buffer text, picture;
};

static void new_client_fini(struct new_client *client)
{
	client_plan_fini(&client->plan);
	config_edit_fini(&client->edit);
	buffer_fini(&client->text);
	buffer_fini(&client->picture);
	secret_wipe(client, sizeof(*client));
}

static int write_client_text(struct new_client *client)
{
	static const char start[] = "[Interface]\n";
	struct config_edit *edit = &client->edit;
	struct interface_dir *dir = client->dir;
	const char *dns = client->plan.notes[CLIENT_DNS];
	CLEANUP(config_fini) struct config checked = {0};
	struct dh_public ours;
	int result = dir_public_key(dir, &ours, &dir->edit.config);

	if (!result)
		result = config_edit_init(edit, "the client's file", start, sizeof(start) - 1,
					  CONFIG_TUNNEL, &dir->error);
	if (result)
		return result;
	config_edit_set(edit, CONFIG_INTERFACE, CLASSICAL_NOTE, CLASSICAL_TEXT);
	config_edit_set_key(edit, CONFIG_INTERFACE, "PrivateKey", client->secret.bytes);
	config_edit_set_prefixes(edit, CONFIG_INTERFACE, "Address", &client->plan.addresses);
	config_edit_set(edit, CONFIG_INTERFACE, "DNS", dns ? dns : "");
	config_edit_add_peer(edit);
	config_edit_set_key(edit, CONFIG_NEW_PEER, "PublicKey", ours.bytes);
	config_edit_set_key(edit, CONFIG_NEW_PEER, "PresharedKey", client->preshared_key.bytes);
	config_edit_set_prefixes(edit, CONFIG_NEW_PEER, "AllowedIPs", &client->plan.routes);
	config_edit_set_endpoint(edit, CONFIG_NEW_PEER, "Endpoint", &client->plan.endpoint);
	config_edit_set_number(edit, CONFIG_NEW_PEER, "PersistentKeepalive",
			       client->plan.keepalive_s);
	return config_edit_render(edit, &client->text, &checked, &dir->error);
}

/* The client's private key is kept nowhere else. So the peer stays only if its file has been handed
 * over, and no file is shown for a peer that could not be added. */
static int add_and_hand_over(struct new_client *client)
{
	struct interface_dir *dir = client->dir;
	const char *path = call_value(dir->call, "output");
	const bool as_picture = call_has(dir->call, "qr");
	struct dh_public key;
	int result = 0;

	if (as_picture &&
	    !qr_draw(&client->picture, client->text.data, *screen_style(STYLE_STRONG)))
		return dir_refuse(dir, "the client's file is too long for a QR code");
	if (path)
		result = dir_create(dir, path, client->text.data, client->text.len,
				    SECRET_FILE_MODE);
	dh_derive_public(&key, &client->secret);
	client_plan_begin(&client->plan, &key, &client->preshared_key);
	config_edit_set(&dir->edit, client->plan.peer, CLASSICAL_NOTE, CLASSICAL_TEXT);
	if (!result)
		result = client_plan_commit(&client->plan);
	if (result)
		return result;
	dir_summarise(dir, json_pack("{s:s, s:s?}", "public_key", key_to_base64(key.bytes).text,
				     "config", path ? NULL : client->text.data));
	return dir_hand_over(dir,
			     as_picture ? client->picture.data
			     : path	? ""
					: client->text.data,
			     "the client's file");
}

static int peer_new(struct interface_dir *dir)
{
	CLEANUP(new_client_fini) struct new_client client = {.dir = dir};
	int result = dir_open(dir);

	if (!result)
		result = client_plan_make(&client.plan, dir);
	if (result || client.plan.is_met)
		return result;
	dh_generate(&client.secret, crypto_rng());
	rng_fill(crypto_rng(), client.preshared_key.bytes, KEY_LEN);
	result = write_client_text(&client);
	if (!result)
		result = add_and_hand_over(&client);
	if (result)
		return result;
	log_info("added %s at %s as a classical peer: it has no post-quantum protection",
		 client.plan.name, ip_addr_format(&client.plan.addresses.items[0].addr).text);
	if (dir->edit.config.hybrid == HYBRID_TRUE)
		log_warning("Hybrid = true keeps a stock client out; run: wgctl peer set %s %s "
			    "--hybrid auto",
			    dir->name, client.plan.name);
	return 0;
}

static enum exit_status run_peer_new(const struct call *call)
{
	if (call_has(call, "qr") && call_has(call, "json"))
		return call_refuse(call, "give --qr or --json, not both");
	return dir_run(call, peer_new);
}

const struct command peer_new_command = {
	.name = "peer new",
	.operands = "NAME PEER",
	.operands_min = 2,
	.operands_max = 2,
	.summary = "add a classical peer, and make the file for a phone or stock client",
	.details = "The client gets the next free address and a preshared key. It has no "
		   "post-quantum\n"
		   "protection. Its file holds its private key, which is shown once and not kept. "
		   "A running\n"
		   "daemon is reloaded.\n",
	.examples = "  wgctl peer new wg0 phone --qr\n"
		    "  wgctl peer new wg0 tablet --routes 0.0.0.0/0 --dns 10.7.0.1 --output "
		    "tablet.conf\n",
	.options = {{"qr", NULL, "print the client's file as a QR code", false},
		    {"output", "FILE", "write it to a new file, not to standard output", false},
		    CLIENT_OPTIONS},
	.run = run_peer_new,
};
