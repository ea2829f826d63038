/* wgctl peer add. A card is a stranger's word: it gives values that have been parsed, never text,
 * and no more addresses than its own. */
#include "base/file.h"
#include "base/log.h"
#include "config/card/card.h"
#include "config/value/key_file.h"
#include "config/value/values.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/client/daemons.h"
#include "daemon/wgctl/files/addresses.h"
#include "daemon/wgctl/files/client_plan.h"
#include "daemon/wgctl/files/interface_dir.h"
#include "tun/kernel/route.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

struct addition {
	struct interface_dir *dir;
	const struct config *config;
	struct card *card;
	struct fingerprint fingerprint;
	size_t peer;			 /* Or CONFIG_NEW_PEER. */
	const struct config_peer *known; /* NULL for a new peer. */
	bool replaces_key;
	char name[CONFIG_NAME_MAX + 1];
	struct config_prefixes allowed_ips;
};

static void addition_fini(struct addition *add)
{
	card_free(add->card);
	free(add->allowed_ips.items);
}

static int read_card(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const char *path = call_operand(dir->call, 1);
	const char *wanted = call_value(dir->call, "fingerprint");
	CLEANUP(buffer_fini) struct buffer text = {0};
	int result = file_read(&text, NULL, path, CARD_FILE_MAX, &dir->error);

	if (!result)
		result = card_parse(add->card, path, text.data, text.len, &dir->error);
	if (!result)
		result = card_fingerprint(&add->fingerprint, add->card);
	if (!result && wanted && !fingerprint_matches(&add->fingerprint, wanted))
		return dir_refuse(dir, "%s has the fingerprint %s, not the one given", path,
				  add->fingerprint.text);
	return result;
}

static int check_keys(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const struct key_id id = key_id_of(&add->card->rosenpass_key);
	const struct config *config = add->config;

	if (!config->rosenpass_secret_file.text)
		return dir_refuse(dir, "%s has no Rosenpass keys; run: wgctl upgrade %s",
				  config->path, dir->name);

	struct dh_public ours;

	dh_derive_public(&ours, &config->private_key);
	if (memcmp(&ours, &add->card->public_key, KEY_LEN) == 0 ||
	    memcmp(&id, &config->rosenpass_key.id, KEY_LEN) == 0)
		return dir_refuse(
			dir, "the card has this host's own key; add the card of the other host");
	for (size_t i = 0; i < config->peer_count; i++) {
		const struct config_peer *peer = &config->peers[i];
		const bool same = memcmp(&id, &peer->rosenpass_key.id, KEY_LEN) == 0;

		if (i != add->peer && same)
			return dir_refuse(dir, "the card has the Rosenpass key of the peer %s",
					  dir_peer_label(peer).text);
		if (i == add->peer && !same && peer->rosenpass_key.file.text)
			add->replaces_key = true;
	}
	return 0;
}

/* Anyone can put a peer's WireGuard key on a card, and would so cut that peer off. */
static int check_takeover(struct addition *add)
{
	const struct config_peer *known = add->known;
	const char *doubt = add->replaces_key ? "has another Rosenpass key" : NULL;

	if (!known || call_has(add->dir->call, "replace"))
		return 0;
	if (!known->rosenpass_key.file.text && known->marked_classical)
		doubt = "is marked classical";
	else if (!known->rosenpass_key.file.text && known->name &&
		 strcmp(known->name, add->card->name) != 0)
		doubt = "has another name";
	if (!doubt)
		return 0;
	return dir_refuse(add->dir,
			  "the card has the key of the peer %s, which %s; if it is truly from "
			  "that peer, add --replace",
			  dir_peer_label(known).text, doubt);
}

static int set_name(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const char *given = call_value(dir->call, "name");
	const char *kept = add->known ? add->known->name : NULL;
	int result = given ? dir_option(dir, "name", dir_check_name(dir, given, add->peer)) : 0;

	if (result)
		return result;
	snprintf(add->name, sizeof(add->name), "%s", given ? given : kept ? kept : add->card->name);
	if (kept && !given)
		return 0;
	/* Host names repeat, and a stranger must not take over the name of another peer. */
	for (unsigned n = 2; !given && dir_count_named(dir, add->name, NULL); n++)
		if (snprintf(add->name, sizeof(add->name), "%s-%u", add->card->name, n) >
		    CONFIG_NAME_MAX)
			return dir_refuse(dir,
					  "another peer has the card's name; give one with --name");
	config_edit_set(&dir->edit, add->peer, "# Name", add->name);
	return 0;
}

/* A running daemon refuses such a prefix. Without one, the file may be meant for another place. */
static void warn_if_local(const struct interface_dir *dir, const struct ip_prefix *prefix)
{
	CLEANUP(netlink_close) struct netlink netlink = {0};
	struct route route;

	if (prefix->len && !interface_is_running(dir->name) &&
	    netlink_open(&netlink, NETLINK_ROUTE, 0) == 0 &&
	    route_find_entry(&netlink, &route, &prefix->addr, 0) == 0 &&
	    ip_prefix_compare(&route.to, prefix) == 0 && route.type == RTN_UNICAST &&
	    route.ifindex != if_nametoindex(dir->name))
		log_warning("%s cannot start while another interface has the route to %s, as one "
			    "has now",
			    dir->name, ip_prefix_format(prefix).text);
}

static int grant(struct addition *add, const struct ip_prefix *prefix)
{
	const struct ip_prefix network = ip_prefix_network(prefix);

	if (prefixes_cover(&add->allowed_ips, &network))
		return 0;

	int result = address_check_free(add->config, &network, add->known, &add->dir->error);

	if (result)
		return result;
	warn_if_local(add->dir, &network);
	return prefixes_add(&add->allowed_ips, &network);
}

static int grant_card_address(struct addition *add, const struct ip_addr *address)
{
	const struct ip_prefix single = ip_prefix_of_host(address);

	if (address_is_ours(add->config, address))
		return dir_refuse(add->dir, "the card's address %s is our own",
				  ip_addr_format(address).text);
	if (prefixes_cover(&add->config->addresses, &single))
		return grant(add, &single);
	if (!prefixes_cover(&add->allowed_ips, &single))
		log_warning("the card's address %s is outside the subnets of %s, and is left out",
			    ip_addr_format(address).text, add->dir->name);
	return 0;
}

/* A peer that is known keeps its addresses, and gets none from its card. */
static int set_allowed_ips(struct addition *add)
{
	struct config_prefixes given = {0};
	int result = dir_prefixes(add->dir, &given, "allowed-ips");

	for (size_t i = 0; !result && add->known && i < add->known->allowed_ips.count; i++)
		result = prefixes_add(&add->allowed_ips, &add->known->allowed_ips.items[i]);
	for (size_t i = 0; !result && i < given.count; i++)
		result = grant(add, &given.items[i]);
	for (size_t i = 0; !result && !add->known && i < add->card->addresses.count; i++)
		result = grant_card_address(add, &add->card->addresses.items[i].addr);
	if (!result && !add->known && add->allowed_ips.count == 0)
		result = dir_refuse(add->dir,
				    "the card has no address in a subnet of %s; say what the peer "
				    "may use with --allowed-ips",
				    add->dir->name);
	if (!add->known || given.count)
		config_edit_set_prefixes(&add->dir->edit, add->peer, "AllowedIPs",
					 &add->allowed_ips);
	free(given.items);
	return result;
}

static int set_endpoint(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const char *text = call_value(dir->call, "endpoint");
	struct config_endpoint given = {0};
	int result =
		text ? dir_option(dir, "endpoint", value_endpoint(&given, text, &dir->error)) : 0;

	if (text || !add->known)
		config_edit_set_endpoint(&dir->edit, add->peer, "Endpoint",
					 text ? &given : &add->card->endpoint);
	free(given.host);
	return result;
}

static int set_options(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const char *keepalive = call_value(dir->call, "keepalive");
	uint16_t seconds = 0;

	/* A host that only ever calls must keep the way back to itself open. */
	if (!keepalive && !add->known && !add->config->public_endpoint &&
	    (add->card->endpoint.host || call_has(dir->call, "endpoint")))
		keepalive = DEFAULT_KEEPALIVE;
	if (keepalive && value_keepalive(&seconds, keepalive, &dir->error))
		return dir_option(dir, "keepalive", -EINVAL);
	if (keepalive)
		config_edit_set_number(&dir->edit, add->peer, "PersistentKeepalive", seconds);
	config_edit_set(&dir->edit, add->peer, "# Protection", "");
	config_edit_set(&dir->edit, add->peer, "RosenpassRequired",
			call_has(dir->call, "optional") ? "false" : "");
	return 0;
}

static int edit_peer(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const bool has_key = add->known && add->known->rosenpass_key.file.text;

	if (!add->known)
		config_edit_add_peer(&dir->edit);

	int result = set_name(add);

	if (!add->known)
		config_edit_set_key(&dir->edit, add->peer, "PublicKey",
				    add->card->public_key.bytes);
	if (!result)
		result = set_allowed_ips(add);
	if (!result)
		result = set_endpoint(add);
	if (!result && (!has_key || add->replaces_key))
		result = dir_store_key(dir, add->peer, &add->card->rosenpass_key);
	if (!result)
		result = client_plan_restrict(dir, add->peer);
	return result ? result : set_options(add);
}

static void announce(const struct addition *add)
{
	const struct config_peer *known = add->known;

	printf("%s %s:",
	       !known				? "Added"
	       : known->rosenpass_key.file.text ? "Updated"
						: "Upgraded",
	       show_text(add->name).text);
	for (size_t i = 0; i < add->allowed_ips.count; i++)
		printf(" %s", ip_prefix_format(&add->allowed_ips.items[i]).text);
	printf("\nFingerprint: %s\n", add->fingerprint.text);
	if (!call_has(add->dir->call, "fingerprint"))
		printf("Check that it is what `wgctl card NAME` prints on the other host.\n");
}

static int add_to_file(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	int result = 0;

	add->peer = dir_find_key(dir, &add->card->public_key);
	if (add->peer != CONFIG_NEW_PEER) {
		add->known = &add->config->peers[add->peer];
		result = dir_restore_key(dir, add->peer, &add->card->rosenpass_key);
	}

	if (!result)
		result = config_resolve(&dir->edit.config, &dir->error);
	if (!result)
		result = check_keys(add);
	if (!result)
		result = check_takeover(add);
	if (!result)
		result = edit_peer(add);
	dir->takes_access_away = add->replaces_key && !call_has(dir->call, "allowed-ips");
	if (!result)
		result = dir_commit(dir, false);
	if (dir->is_committed && add->replaces_key)
		dir_delete_key(dir, add->known);
	if (result)
		return result;
	announce(add);
	return 0;
}

static int peer_add(struct interface_dir *dir)
{
	struct addition add = {
		.dir = dir, .config = &dir->edit.config, .card = calloc(1, sizeof(struct card))};
	int result = read_card(&add);

	if (!result)
		result = dir_open(dir);
	if (!result)
		result = add_to_file(&add);
	addition_fini(&add);
	return result;
}

static enum exit_status run_peer_add(const struct call *call)
{
	return dir_run(call, peer_add);
}

const struct command peer_add_command = {
	.name = "peer add",
	.operands = "NAME FILE.card",
	.operands_min = 2,
	.operands_max = 2,
	.summary = "add a Rosenpass peer from its card",
	.details = "The peer gets those of the card's single addresses that lie in our subnets, "
		   "and what\n"
		   "--allowed-ips adds. An overlap with another peer is refused. A peer that the "
		   "file has\n"
		   "already is upgraded in place, and keeps its addresses and endpoint. A running "
		   "daemon\n"
		   "is reloaded.\n",
	.examples = "  wgctl peer add wg0 laptop.card\n"
		    "  wgctl peer add wg0 hub.card --allowed-ips 0.0.0.0/0,::/0 --keepalive 25\n",
	.options = {{"name", "PEER", "what to call the peer (default: what the card says)", false},
		    {"fingerprint", "DIGITS", "refuse a card with any other fingerprint", false},
		    {"allowed-ips", "LIST", "more prefixes to route to the peer", true},
		    ONLY_OPTION,
		    {"endpoint", "HOST:PORT", "where to reach it, in place of the card's", false},
		    {"keepalive", "SECONDS",
		     "keep a NAT open (default 25, on a host with no endpoint)", false},
		    {"optional", NULL, "connect without Rosenpass while the peer lacks it", false},
		    {"replace", NULL,
		     "accept a card that contradicts what the file says of its peer", false},
		    DIR_OPTION},
	.run = run_peer_add,
};
