/* The commands that give this host its keys and its card: init, upgrade and card. */
#include "base/file.h"
#include "base/log.h"
#include "config/card/card.h"
#include "config/file/values.h"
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
static int note_identity(struct site *site)
{
	const char *name = call_value(site->call, "name");
	const char *address = call_value(site->call, "endpoint");
	struct config_endpoint endpoint = {0};
	char host[HOST_NAME_MAX + 1] = {0};

	if (!name && !site->edit.config.name) {
		const bool usable = gethostname(host, sizeof(host) - 1) == 0 &&
				    value_new_name(host, &site->error) == 0;

		name = usable ? host : "host";
	}

	int result = name ? site_option(site, "name", value_new_name(name, &site->error)) : 0;

	if (name)
		config_edit_set(&site->edit, CONFIG_INTERFACE, "# Name", name);
	if (!result && address)
		result = site_option(site, "endpoint",
				     card_read_endpoint(&endpoint, address, &site->error));
	config_edit_set_endpoint(&site->edit, CONFIG_INTERFACE, "# PublicEndpoint", &endpoint);
	free(endpoint.host);
	return result;
}

static int fill_card(struct site *site, struct card *card, const struct config *config)
{
	const char *name = config->name ? config->name : "";
	int result = value_new_name(name, &site->error);

	if (result)
		return value_fail(&site->error, "# Name", 0, result, site->error.text);
	memcpy(card->name, name, strlen(name) + 1);
	if (config->public_endpoint)
		result = card_read_endpoint(&card->endpoint, config->public_endpoint, &site->error);
	if (result)
		return value_fail(&site->error, "# PublicEndpoint", 0, result, site->error.text);
	if (card->endpoint.host && !config->listen_port)
		log_warning("the card has an endpoint, but %s has no ListenPort for it",
			    config->path);
	if (config->addresses.count > CARD_ADDRESSES_MAX)
		log_warning("a card holds only the first %d addresses", CARD_ADDRESSES_MAX);
	for (size_t i = 0; !result && i < MIN(config->addresses.count, CARD_ADDRESSES_MAX); i++)
		result = prefixes_add(&card->addresses, &config->addresses.items[i]);
	if (!result)
		result = site_public_key(site, &card->public_key, config);
	return result ? result
		      : config_read_key(config, &card->rosenpass_key, &config->rosenpass_key,
					&site->error);
}

static int prepare_card(struct site *site, struct issue *issue)
{
	int result = config_edit_render(&site->edit, &issue->text, &issue->config, &site->error);

	buffer_fini(&issue->text);
	if (!result)
		result = config_resolve(&issue->config, &site->error);
	if (result)
		return result;
	issue->card = calloc(1, sizeof(*issue->card));
	result = issue->card ? fill_card(site, issue->card, &issue->config) : -ENOMEM;
	if (result)
		return result;
	card_format(&issue->text, issue->card);
	return issue->text.failed ? -ENOMEM : card_fingerprint(&issue->fingerprint, issue->card);
}

static int announce(const struct site *site, const struct issue *issue, const char *path)
{
	if (!call_has(site->call, "json")) {
		printf("Card: %s\nFingerprint: %s\n", show_text(path).text,
		       issue->fingerprint.text);
		return 0;
	}

	json_auto_t *summary = json_pack("{s:o?, s:s, s:s, s:s}", "card", json_string(path), "name",
					 issue->card->name, "public_key",
					 key_to_base64(issue->card->public_key.bytes).text,
					 "fingerprint", issue->fingerprint.text);

	return print_json(summary, false) ? 0 : -ENOMEM;
}

/* Commits the edit, and writes the card of the result. */
static int publish(struct site *site, const struct issue *issue)
{
	const struct site_path path = site_path(site, ".card");
	int result = site_commit(site, false);

	if (result)
		return result;
	result = file_replace(path.text, issue->text.data, issue->text.len, PUBLIC_FILE_MODE,
			      &site->error);
	if (result)
		error_set(&site->error, "%s; the other files are in order, so run: wgctl card %s",
			  site->error.text, site->name);
	return result ? result : announce(site, issue, path.text);
}

static int issue_card(struct site *site)
{
	struct issue issue = {0};
	int result = prepare_card(site, &issue);

	if (!result)
		result = publish(site, &issue);
	issue_fini(&issue);
	return result;
}

static int make_keys(struct site *site, bool with_wireguard)
{
	struct host_keys *keys = host_keys_new(crypto_rng());

	if (!keys)
		return -ENOMEM;
	if (with_wireguard)
		config_edit_set_key(&site->edit, CONFIG_INTERFACE, "PrivateKey",
				    keys->wireguard_secret.bytes);

	int result = site_store_pair(site, keys->rosenpass_secret, sizeof(keys->rosenpass_secret),
				     &keys->rosenpass_public);

	host_keys_free(keys);
	return result;
}

static int set_port(struct site *site)
{
	const char *port = call_value(site->call, "port");
	const char *endpoint = call_value(site->call, "endpoint");
	uint16_t number = 0;

	/* The endpoint has been checked, so it has a port. */
	if (!port && endpoint)
		port = strrchr(endpoint, ':') + 1;
	if (port && value_port(&number, port, &site->error))
		return site_option(site, "port", -EINVAL);
	config_edit_set_number(&site->edit, CONFIG_INTERFACE, "ListenPort", number);
	return 0;
}

static int set_addresses(struct site *site)
{
	struct config_prefixes addresses = {0};
	int result = site_prefixes(site, &addresses, "address");

	if (!result && addresses.count == 0)
		result = site_refuse(site, "init needs --address, such as --address 10.7.0.1/24");
	for (size_t i = 0; !result && i < addresses.count; i++)
		if (addresses.items[i].len == address_single(&addresses.items[i].addr).len)
			log_warning("%s has no subnet, so each peer will need --allowed-ips",
				    ip_prefix_format(&addresses.items[i]).text);
	config_edit_set_prefixes(&site->edit, CONFIG_INTERFACE, "Address", &addresses);
	free(addresses.items);
	return result;
}

static int init(struct site *site)
{
	int result = site_begin(site, "[Interface]\n", CONFIG_TUNNEL);

	if (!result)
		result = note_identity(site);
	if (!result)
		result = set_addresses(site);
	if (!result)
		result = set_port(site);
	if (!result)
		result = make_keys(site, true);
	if (result)
		return result;
	site_use_pair(site);
	result = issue_card(site);
	if (!result && !call_has(site->call, "json"))
		printf("Send the card to each peer, and add theirs with: wgctl peer add %s FILE\n",
		       site->name);
	return result;
}

static int upgrade(struct site *site)
{
	int result = site_open(site);

	if (!result)
		result = note_identity(site);
	if (result)
		return result;
	if (site->edit.config.rosenpass_secret_file.text) {
		log_info("%s has Rosenpass keys already", site->edit.config.path);
		return issue_card(site);
	}
	/* A pair that is there is taken up, so that an upgrade that was killed can be run again. */
	if (access(site_path(site, ".pqsk").text, F_OK) < 0)
		result = make_keys(site, false);
	site_use_pair(site);
	if (!result)
		result = issue_card(site);
	if (!result)
		printf("Each peer stays classical until you add its card: wgctl peer add %s FILE\n"
		       "wg-quick refuses the file from now on; run it with wgd.\n",
		       site->name);
	return result;
}

static int card(struct site *site)
{
	site->spares_daemon = true; /* Only comments change. */

	int result = site_open(site);

	if (!result && !site->edit.config.rosenpass_secret_file.text)
		result = site_refuse(site, "%s has no Rosenpass keys; run: wgctl upgrade %s",
				     site->edit.config.path, site->name);
	if (!result)
		result = note_identity(site);
	if (!result)
		result = issue_card(site);
	return result;
}

static enum exit_status run_init(const struct call *call)
{
	return site_run(call, init);
}

static enum exit_status run_upgrade(const struct call *call)
{
	return site_run(call, upgrade);
}

static enum exit_status run_card(const struct call *call)
{
	return site_run(call, card);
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
	.summary = "add Rosenpass keys to a classical file",
	.details = "Writes NAME.pqsk, NAME.pqpk and NAME.card, names the keys in NAME.conf, and "
		   "reloads a\n"
		   "running daemon. A peer becomes post-quantum when its card is added.\n",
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
