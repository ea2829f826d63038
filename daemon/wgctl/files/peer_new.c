/* wgctl peer new: a classical peer, and the file for a stock client to be that peer. */
#include "base/file.h"
#include "base/log.h"
#include "config/value/values.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/qr.h"
#include "daemon/wgctl/files/client_plan.h"
#include "daemon/wgctl/files/interface_dir.h"
#include "daemon/wgctl/files/keygen.h"

#include <signal.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

#define CLASSICAL_NOTE "# Protection"
#define CLASSICAL_TEXT "classical, not post-quantum"

struct new_client {
	struct interface_dir *dir;
	const struct config *config; /* Ours. */
	const char *name;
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
	const char *dns = call_value(dir->call, "dns");
	const char *keepalive = call_value(dir->call, "keepalive");
	CLEANUP(config_fini) struct config checked = {0};
	struct dh_public ours;
	int result = dir_public_key(dir, &ours, client->config);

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
	config_edit_set(edit, CONFIG_NEW_PEER, "PersistentKeepalive", keepalive ? keepalive : "");
	return config_edit_render(edit, &client->text, &checked, &dir->error);
}

static void add_to_our_file(struct new_client *client)
{
	struct config_edit *edit = &client->dir->edit;
	struct dh_public public_key;

	dh_derive_public(&public_key, &client->secret);
	config_edit_add_peer(edit);
	config_edit_set(edit, CONFIG_NEW_PEER, "# Name", client->name);
	config_edit_set(edit, CONFIG_NEW_PEER, CLASSICAL_NOTE, CLASSICAL_TEXT);
	config_edit_set_key(edit, CONFIG_NEW_PEER, "PublicKey", public_key.bytes);
	config_edit_set_key(edit, CONFIG_NEW_PEER, "PresharedKey", client->preshared_key.bytes);
	config_edit_set_prefixes(edit, CONFIG_NEW_PEER, "AllowedIPs", &client->plan.addresses);
}

static int print(struct interface_dir *dir, const struct buffer *text)
{
	if (fputs(text->data, stdout) >= 0 && fflush(stdout) == 0)
		return 0;
	error_set(&dir->error, "the peer was not added, since its file could not be printed: %m");
	__fpurge(stdout);
	clearerr(stdout);
	return -EIO;
}

/* The client's private key is kept nowhere else. So the peer stays only if its file has been handed
 * over, and no file is shown for a peer that could not be added. */
static int add_and_hand_over(struct new_client *client)
{
	struct interface_dir *dir = client->dir;
	const char *path = call_value(dir->call, "output");
	const bool as_picture = call_has(dir->call, "qr");
	int result = 0;

	if (as_picture &&
	    !qr_draw(&client->picture, client->text.data, *screen_style(STYLE_STRONG)))
		return dir_refuse(dir, "the client's file is too long for a QR code");
	if (path)
		result = dir_create(dir, path, client->text.data, client->text.len,
				    SECRET_FILE_MODE);
	add_to_our_file(client);
	if (!result)
		result = client_plan_restrict(dir, CONFIG_NEW_PEER);
	if (!result)
		result = dir_commit(dir, false);
	if (result || (path && !as_picture))
		return result;
	signal(SIGPIPE, SIG_IGN);
	result = print(dir, as_picture ? &client->picture : &client->text);
	if (result)
		dir_undo(dir);
	return result;
}

static int peer_new(struct interface_dir *dir)
{
	CLEANUP(new_client_fini)
	struct new_client client = {.dir = dir,
				    .config = &dir->edit.config,
				    .plan.dir = dir,
				    .name = call_operand(dir->call, 1)};
	int result = dir_open(dir);

	dh_generate(&client.secret, crypto_rng());
	rng_fill(crypto_rng(), client.preshared_key.bytes, KEY_LEN);
	if (!result)
		result = dir_check_name(dir, client.name, CONFIG_NEW_PEER);
	if (!result)
		result = client_plan_addresses(&client.plan);
	if (!result)
		result = client_plan_routes(&client.plan);
	if (!result)
		result = client_plan_endpoint(&client.plan);
	if (!result)
		result = write_client_text(&client);
	if (!result)
		result = add_and_hand_over(&client);
	if (result)
		return result;
	log_info("added %s at %s as a classical peer: it has no post-quantum protection",
		 client.name, ip_addr_format(&client.plan.addresses.items[0].addr).text);
	if (client.config->hybrid == HYBRID_TRUE)
		log_warning("%s has Hybrid = true, which keeps a stock client out: add Hybrid = "
			    "auto to this peer's section",
			    client.config->path);
	if (!client.config->listen_port)
		log_warning("%s has no ListenPort, so its port changes at every start",
			    client.config->path);
	/* What the reload says must not end up in a file that is being redirected. */
	dup2(STDERR_FILENO, STDOUT_FILENO);
	return 0;
}

static enum exit_status run_peer_new(const struct call *call)
{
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
		    {"endpoint", "HOST:PORT",
		     "where the client reaches us (default: as on our card)", false},
		    {"routes", "LIST",
		     "what the client sends to us; it restricts nothing (default: all of our "
		     "networks)",
		     true},
		    ONLY_OPTION,
		    {"address", "ADDRESS", "the client's, in place of the next free one", true},
		    {"dns", "LIST", "the client's DNS servers and search domains", false},
		    {"keepalive", "SECONDS", "make the client keep its NAT open", false},
		    DIR_OPTION},
	.run = run_peer_new,
};
