/* The commands that give this host its keys and its card: init, upgrade and card. */
#include "base/file.h"
#include "base/log.h"
#include "config/card/card.h"
#include "config/value/values.h"
#include "crypto/encoding.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/files/addresses.h"
#include "daemon/wgctl/files/interface_dir.h"
#include "daemon/wgctl/files/keygen.h"
#include "daemon/wgctl/files/own_card.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_OPTION                                                                         \
	{                                                                                   \
		"name", "NAME", "what peers call this host (default: its host name)", false \
	}
#define ENDPOINT_OPTION                                                       \
	{                                                                     \
		"endpoint", "HOST:PORT", "where peers reach this host", false \
	}
#define CARD_JSON_OPTION                                                                        \
	{                                                                                       \
		"json", NULL, "print the card's path, name, key and fingerprint as JSON", false \
	}

static int make_keys(struct interface_dir *dir, bool with_wireguard)
{
	struct host_keys *keys = host_keys_new(crypto_rng());

	if (with_wireguard)
		config_edit_set_key(&dir->edit, CONFIG_INTERFACE, "PrivateKey",
				    keys->wireguard_secret.bytes);

	int result = dir_store_pair(dir, keys->rosenpass_secret, sizeof(keys->rosenpass_secret),
				    &keys->rosenpass_public);

	host_keys_free(keys);
	return result;
}

static int set_port(struct interface_dir *dir)
{
	const char *port = call_value(dir->call, "port");
	const char *endpoint = call_value(dir->call, "endpoint");
	uint16_t number = 0;

	/* The endpoint has been checked, so it has a port. */
	if (!port && endpoint)
		port = strrchr(endpoint, ':') + 1;
	if (port && value_port(&number, port, &dir->error))
		return dir_option(dir, "port", -EINVAL);
	config_edit_set_number(&dir->edit, CONFIG_INTERFACE, "ListenPort", number);
	return 0;
}

static int set_addresses(struct interface_dir *dir)
{
	struct config_prefixes addresses = {0};
	int result = dir_prefixes(dir, &addresses, "address");

	if (!result && addresses.count == 0)
		result = dir_refuse(dir, "init needs --address, such as --address 10.7.0.1/24");
	for (size_t i = 0; !result && i < addresses.count; i++)
		if (addresses.items[i].len == ip_prefix_of_host(&addresses.items[i].addr).len)
			log_warning("%s has no subnet, so each peer will need --allowed-ips",
				    ip_prefix_format(&addresses.items[i]).text);
	config_edit_set_prefixes(&dir->edit, CONFIG_INTERFACE, "Address", &addresses);
	free(addresses.items);
	return result;
}

static int describe(struct interface_dir *dir)
{
	static const struct plain_option plain[] = {{"gateway", "Gateway"},
						    {"tcp-port", "TcpListenPort"}};
	int result = own_card_note_identity(dir);

	if (!result)
		result = set_addresses(dir);
	if (!result)
		result = set_port(dir);
	return result ? result : dir_set_plain(dir, CONFIG_INTERFACE, plain, ARRAY_LEN(plain));
}

static bool differs(const char *given, const char *kept)
{
	return given && (!kept || strcmp(given, kept) != 0);
}

/* The first option that @file does not agree with, or NULL. */
static const char *find_difference(const struct call *call, const struct config *wanted,
				   const struct config *file)
{
	if (!ip_prefixes_equal(wanted->addresses.items, wanted->addresses.count,
			       file->addresses.items, file->addresses.count))
		return "address";
	if (differs(wanted->public_endpoint, file->public_endpoint))
		return "endpoint";
	if (wanted->listen_port && wanted->listen_port != file->listen_port)
		return "port";
	if (wanted->tcp_port && wanted->tcp_port != file->tcp_port)
		return "tcp-port";
	if (wanted->gateway_line && wanted->gateway != file->gateway)
		return "gateway";
	return differs(call_value(call, "name"), file->name) ? "name" : NULL;
}

static int init_again(struct interface_dir *dir)
{
	static const char start[] = "[Interface]\n";
	CLEANUP(buffer_fini) struct buffer text = {0};
	CLEANUP(config_fini) struct config wanted = {0};
	int result = config_edit_init(&dir->edit, "the options", start, strlen(start),
				      CONFIG_TUNNEL, &dir->error);

	if (!result)
		result = describe(dir);
	if (!result)
		result = config_edit_render(&dir->edit, &text, &wanted, &dir->error);
	config_edit_fini(&dir->edit);
	dir->spares_daemon = true;
	if (!result)
		result = dir_open(dir);

	const char *option = result ? NULL : find_difference(dir->call, &wanted, &dir->edit.config);

	if (option || (!result && !dir->edit.config.rosenpass_secret_file.text))
		return dir_refuse(
			dir, "%s exists with %s%s, and is never overwritten", dir->edit.config.path,
			option ? "another --" : "no Rosenpass keys", option ? option : "");
	return result ? result : own_card_issue(dir);
}

static int init(struct interface_dir *dir)
{
	if (call_has(dir->call, "if-needed") && access(dir_path(dir, ".conf").text, F_OK) == 0)
		return init_again(dir);

	int result = dir_begin(dir, "[Interface]\n", CONFIG_TUNNEL);

	if (!result)
		result = describe(dir);
	if (!result)
		result = make_keys(dir, true);
	if (result)
		return result;
	dir_use_pair(dir);
	result = own_card_issue(dir);
	if (!result)
		dir_say(dir,
			"Once it runs, invite each host with: wgctl invite %s PEER\n"
			"Or send it the card, and add its own with: wgctl peer add %s FILE\n",
			dir->name, dir->name);
	return result;
}

static int upgrade(struct interface_dir *dir)
{
	int result = dir_open(dir);

	if (!result)
		result = own_card_note_identity(dir);
	if (result)
		return result;
	if (dir->edit.config.rosenpass_secret_file.text) {
		log_info("%s has Rosenpass keys already", dir->edit.config.path);
		return own_card_issue(dir);
	}
	/* A pair that is there is taken up, so that an upgrade that was killed can be run again. */
	if (access(dir_path(dir, ".pqsk").text, F_OK) < 0)
		result = make_keys(dir, false);
	dir_use_pair(dir);
	if (!result)
		result = own_card_issue(dir);
	if (!result)
		dir_say(dir,
			"A peer has no Rosenpass until you add its card: wgctl peer add %s FILE\n"
			"wg-quick refuses the file from now on; run it with wgd.\n",
			dir->name);
	return result;
}

static int card(struct interface_dir *dir)
{
	dir->spares_daemon = true; /* Only comments change. */

	int result = dir_open(dir);

	if (!result && !dir->edit.config.rosenpass_secret_file.text)
		result = dir_refuse(dir, "%s has no Rosenpass keys; run: wgctl upgrade %s",
				    dir->edit.config.path, dir->name);
	if (!result)
		result = own_card_note_identity(dir);
	if (!result)
		result = own_card_issue(dir);
	return result;
}

static enum exit_status run_init(const struct call *call)
{
	return dir_run(call, init);
}

static enum exit_status run_upgrade(const struct call *call)
{
	return dir_run(call, upgrade);
}

static enum exit_status run_card(const struct call *call)
{
	return dir_run(call, card);
}

const struct command init_command = {
	.name = "init",
	.operands = "NAME --address ADDRESS/LENGTH",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "make the keys, the file and the card of a new interface",
	.details = "Writes NAME.conf, the Rosenpass keys NAME.pqsk and NAME.pqpk, and NAME.card, "
		   "which\n"
		   "holds no secret and goes to each peer. It never overwrites a key.\n",
	.examples = "  wgctl init wg0 --address 10.7.0.1/24 --endpoint vpn.example.org:51820\n"
		    "  wgctl init wg0 --address 10.7.0.2/24 --name laptop\n",
	.options = {{"address", "ADDRESS/LENGTH",
		     "ours in the tunnel, with the length of its subnet", true},
		    {"port", "PORT", "to listen on (default: the endpoint's, or a random one)",
		     false},
		    ENDPOINT_OPTION,
		    NAME_OPTION,
		    TCP_PORT_OPTION,
		    GATEWAY_OPTION,
		    IF_NEEDED_OPTION("succeed if the file exists, and agrees with the options"),
		    DIR_OPTION,
		    CARD_JSON_OPTION},
	.run = run_init,
};

const struct command upgrade_command = {
	.name = "upgrade",
	.operands = "NAME",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "add Rosenpass keys to a file that has none",
	.details = "Writes NAME.pqsk, NAME.pqpk and NAME.card, names the keys in NAME.conf, and "
		   "reloads a\n"
		   "running daemon. A peer gets Rosenpass when its card is added.\n",
	.examples = "  wgctl upgrade wg0\n  wgctl peer add wg0 laptop.card\n",
	.options = {ENDPOINT_OPTION, NAME_OPTION, ALWAYS_IF_NEEDED, DIR_OPTION, CARD_JSON_OPTION},
	.run = run_upgrade,
};

const struct command card_command = {
	.name = "card",
	.operands = "NAME",
	.operands_min = 1,
	.operands_max = 1,
	.summary = "write this host's card again, and print its fingerprint",
	.details = "Writes NAME.card. A new name or endpoint is kept in a comment in NAME.conf.\n",
	.examples = "  wgctl card wg0\n  wgctl card wg0 --endpoint 203.0.113.5:51820\n",
	.options = {ENDPOINT_OPTION, NAME_OPTION, ALWAYS_IF_NEEDED, DIR_OPTION, CARD_JSON_OPTION},
	.run = run_card,
};
