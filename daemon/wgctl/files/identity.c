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

/* A card that is ready to be written. */
struct issue {
	struct card *card;
	struct config config; /* The file as it is about to be. */
	struct buffer text;
	struct fingerprint fingerprint;
};

static void issue_fini(struct issue *issue)
{
	card_free(issue->card);
	config_fini(&issue->config);
	buffer_fini(&issue->text);
}

/* The name and the endpoint are kept in comments, so that the card comes out the same again. */
static int note_identity(struct interface_dir *dir)
{
	const char *name = call_value(dir->call, "name");
	const char *address = call_value(dir->call, "endpoint");
	struct config_endpoint endpoint = {0};
	char host[HOST_NAME_MAX + 1] = {0};

	if (!name && !dir->edit.config.name) {
		const bool usable = gethostname(host, sizeof(host) - 1) == 0 &&
				    value_new_name(host, &dir->error) == 0;

		name = usable ? host : "host";
	}

	int result = name ? dir_option(dir, "name", value_new_name(name, &dir->error)) : 0;

	if (name)
		config_edit_set(&dir->edit, CONFIG_INTERFACE, "# Name", name);
	if (!result && address)
		result = dir_option(dir, "endpoint",
				    card_read_endpoint(&endpoint, address, &dir->error));
	config_edit_set_endpoint(&dir->edit, CONFIG_INTERFACE, "# PublicEndpoint", &endpoint);
	free(endpoint.host);
	return result;
}

static int fill_card(struct interface_dir *dir, struct card *card, const struct config *config)
{
	const char *name = config->name ? config->name : "";
	int result = value_new_name(name, &dir->error);

	if (result)
		return value_fail(&dir->error, "# Name", 0, result, dir->error.text);
	memcpy(card->name, name, strlen(name) + 1);
	if (config->public_endpoint)
		result = card_read_endpoint(&card->endpoint, config->public_endpoint, &dir->error);
	if (result)
		return value_fail(&dir->error, "# PublicEndpoint", 0, result, dir->error.text);
	if (card->endpoint.host && !config->listen_port)
		log_warning("the card has an endpoint, but %s has no ListenPort for it",
			    config->path);
	if (config->addresses.count > CARD_ADDRESSES_MAX)
		log_warning("a card holds only the first %d addresses", CARD_ADDRESSES_MAX);
	for (size_t i = 0; !result && i < MIN(config->addresses.count, CARD_ADDRESSES_MAX); i++)
		result = prefixes_add(&card->addresses, &config->addresses.items[i]);
	if (!result)
		result = dir_public_key(dir, &card->public_key, config);
	return result ? result
		      : config_read_key(config, &card->rosenpass_key, &config->rosenpass_key,
					&dir->error);
}

static int prepare_card(struct interface_dir *dir, struct issue *issue)
{
	int result = config_edit_render(&dir->edit, &issue->text, &issue->config, &dir->error);

	buffer_fini(&issue->text);
	if (!result)
		result = config_resolve(&issue->config, &dir->error);
	if (result)
		return result;
	issue->card = calloc(1, sizeof(*issue->card));
	result = fill_card(dir, issue->card, &issue->config);
	if (result)
		return result;
	card_format(&issue->text, issue->card);
	return card_fingerprint(&issue->fingerprint, issue->card);
}

static int announce(const struct interface_dir *dir, const struct issue *issue, const char *path)
{
	if (!call_has(dir->call, "json")) {
		printf("Card: %s\nFingerprint: %s\n", show_text(path).text,
		       issue->fingerprint.text);
		return 0;
	}

	json_auto_t *summary = json_pack("{s:o?, s:s, s:s, s:s}", "card", json_string(path), "name",
					 issue->card->name, "public_key",
					 key_to_base64(issue->card->public_key.bytes).text,
					 "fingerprint", issue->fingerprint.text);

	print_json(summary, false);
	return 0;
}

/* Commits the edit, and writes the card of the result. A new file comes last, so that it never
 * lacks its card. */
static int publish(struct interface_dir *dir, const struct issue *issue)
{
	const struct dir_path path = dir_path(dir, ".card");
	int result = dir->edit.locked ? dir_commit(dir, false) : 0;

	if (!result)
		result = file_replace(path.text, issue->text.data, issue->text.len,
				      PUBLIC_FILE_MODE, &dir->error);
	if (result && dir->is_committed)
		error_set(&dir->error, "%s; the other files are in order, so run: wgctl card %s",
			  dir->error.text, dir->name);
	if (!result && !dir->is_committed && (result = dir_commit(dir, false)))
		unlink(path.text);
	return result ? result : announce(dir, issue, path.text);
}

static int issue_card(struct interface_dir *dir)
{
	struct issue issue = {0};
	int result = prepare_card(dir, &issue);

	if (!result)
		result = publish(dir, &issue);
	issue_fini(&issue);
	return result;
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

static int init(struct interface_dir *dir)
{
	int result = dir_begin(dir, "[Interface]\n", CONFIG_TUNNEL);

	if (!result)
		result = note_identity(dir);
	if (!result)
		result = set_addresses(dir);
	if (!result)
		result = set_port(dir);
	if (!result)
		result = make_keys(dir, true);
	if (result)
		return result;
	dir_use_pair(dir);
	result = issue_card(dir);
	if (!result && !call_has(dir->call, "json"))
		printf("Once it runs, invite each host with: wgctl invite %s PEER\n"
		       "Or send it the card, and add its own with: wgctl peer add %s FILE\n",
		       dir->name, dir->name);
	return result;
}

static int upgrade(struct interface_dir *dir)
{
	int result = dir_open(dir);

	if (!result)
		result = note_identity(dir);
	if (result)
		return result;
	if (dir->edit.config.rosenpass_secret_file.text) {
		log_info("%s has Rosenpass keys already", dir->edit.config.path);
		return issue_card(dir);
	}
	/* A pair that is there is taken up, so that an upgrade that was killed can be run again. */
	if (access(dir_path(dir, ".pqsk").text, F_OK) < 0)
		result = make_keys(dir, false);
	dir_use_pair(dir);
	if (!result)
		result = issue_card(dir);
	if (!result)
		printf("A peer has no Rosenpass until you add its card: wgctl peer add %s FILE\n"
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
		result = note_identity(dir);
	if (!result)
		result = issue_card(dir);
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
	.options = {ENDPOINT_OPTION, NAME_OPTION, DIR_OPTION},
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
	.options = {ENDPOINT_OPTION, NAME_OPTION, DIR_OPTION, CARD_JSON_OPTION},
	.run = run_card,
};
