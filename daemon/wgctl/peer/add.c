/* wgctl peer add. A card is a stranger's word: it gives values that have been parsed, never text,
 * and no more addresses than its own. */
#include "base/log.h"
#include "config/card/card.h"
#include "config/value/key_file.h"
#include "config/value/values.h"
#include "crypto/encoding.h"
#include "crypto/secret.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"
#include "daemon/wgctl/files/addresses.h"
#include "daemon/wgctl/files/interface_dir.h"
#include "daemon/wgctl/peer/applicant.h"
#include "daemon/wgctl/peer/client_plan.h"
#include "tun/kernel/network/route.h"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>

struct addition {
	struct interface_dir *dir;
	const struct config *config;
	struct applicant applicant;
	const struct card *card;
	bool replaces, is_dry;

	size_t peer;					   /* Or CONFIG_NEW_PEER. */
	const struct config_peer *known;		   /* NULL for a new peer. */
	bool has_new_wireguard_key, has_new_rosenpass_key; /* In place of those that it had. */
	char name[CONFIG_NAME_MAX + 1];
	struct config_prefixes allowed_ips;
	json_t *differences; /* What the card says, and is not taken without --replace. */
};

static void addition_fini(struct addition *add)
{
	applicant_fini(&add->applicant);
	free(add->allowed_ips.items);
	json_decref(add->differences);
}

/* A card can bear any name, so only the administrator's word gives it another peer's place. */
static int find_peer(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const char *name = call_value(dir->call, "name");

	add->peer = dir_find_key(dir, &add->card->public_key);
	if (add->peer == CONFIG_NEW_PEER && add->replaces && name &&
	    dir_count_named(dir, name, NULL)) {
		add->has_new_wireguard_key = true;
		if (dir_find_peer(dir, &add->peer, name))
			return -EINVAL;
	}
	if (add->peer != CONFIG_NEW_PEER)
		add->known = &add->config->peers[add->peer];
	else if (add->replaces && !name && dir_count_named(dir, add->card->name, NULL))
		return dir_refuse(
			dir,
			"the card has new keys; if it is truly from the peer %s, add --name %s",
			add->card->name, add->card->name);
	else if (name && dir_count_named(dir, name, NULL))
		return dir_refuse(dir,
				  "--name: %s has a peer called %s already, with other keys; "
				  "--replace gives it these",
				  dir->name, show_text(name).text);
	return 0;
}

static int check_rosenpass_key(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const struct key_id id = key_id_of(&add->card->rosenpass_key);
	const struct config *config = add->config;

	if (!config->rosenpass_secret_file.text)
		return dir_refuse(dir, "%s has no Rosenpass keys; run: wgctl upgrade %s",
				  config->path, dir->name);
	if (memcmp(&id, &config->rosenpass_key.id, KEY_LEN) == 0)
		return dir_refuse(
			dir, "the card has this host's own key; add the card of the other host");
	for (size_t i = 0; i < config->peer_count; i++) {
		const struct config_peer *peer = &config->peers[i];
		const bool same = memcmp(&id, &peer->rosenpass_key.id, KEY_LEN) == 0;

		if (i != add->peer && same)
			return dir_refuse(dir, "the card has the Rosenpass key of the peer %s",
					  dir_peer_label(peer).text);
		if (i == add->peer && !same && peer->rosenpass_key.file.text)
			add->has_new_rosenpass_key = true;
	}
	return 0;
}

static int check_keys(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	struct dh_public ours;
	int result = 0;

	dh_derive_public(&ours, &add->config->private_key);
	if (dh_public_compare(&ours, &add->card->public_key) == 0)
		return dir_refuse(dir, "%s this host's own key; add the other host's",
				  add->applicant.has_card ? "the card has" : "that is");
	if (!add->applicant.has_card && add->has_new_wireguard_key &&
	    add->known->rosenpass_key.file.text)
		return dir_refuse(dir,
				  "%s has Rosenpass, which a bare key would lose; give its card, "
				  "or remove it first",
				  dir_peer_label(add->known).text);
	if (!add->applicant.has_card)
		return 0;
	if (add->peer != CONFIG_NEW_PEER && !add->is_dry)
		result = dir_restore_key(dir, add->peer, &add->card->rosenpass_key);
	if (!result)
		result = config_resolve(&dir->edit.config, &dir->error);
	return result ? result : check_rosenpass_key(add);
}

/* Anyone can put a peer's WireGuard key on a card, and would so cut that peer off. */
static int check_takeover(struct addition *add)
{
	const struct config_peer *known = add->known;
	const char *doubt = add->has_new_rosenpass_key ? "has another Rosenpass key" : NULL;

	if (!known || add->replaces || !add->applicant.has_card)
		return 0;
	if (!known->rosenpass_key.file.text && known->marked_classical)
		doubt = "is marked classical";
	else if (!known->rosenpass_key.file.text && known->name &&
		 strcmp(known->name, add->card->name) != 0)
		doubt = "has another name";
	if (!doubt)
		return 0;
	return dir_refuse(add->dir,
			  "the card has the key of the peer %s, which %s; if it is truly from that "
			  "peer, add --replace",
			  dir_peer_label(known).text, doubt);
}

static int set_name(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const char *given = call_value(dir->call, "name");
	const char *kept = add->known ? add->known->name : NULL;
	const bool keeps = kept && (!given || strcmp(given, kept) == 0);
	int result = given && !keeps
			     ? dir_option(dir, "name", dir_check_name(dir, given, add->peer))
			     : 0;

	if (result)
		return result;
	snprintf(add->name, sizeof(add->name), "%s", given ? given : kept ? kept : add->card->name);
	if (keeps)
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

static void note_difference(struct addition *add, const char *what, const char *on_card,
			    const char *in_file)
{
	log_warning("the card's %s is %s, and the file has %s; --replace takes the card's", what,
		    on_card, *in_file ? in_file : NONE);
	json_array_append_new(add->differences, json_string(what));
}

static bool is_single_in(const struct ip_prefix *subnet, const struct ip_prefix *prefix)
{
	return ip_prefix_covers(subnet, prefix) &&
	       prefix->len == ip_prefix_of_host(&prefix->addr).len;
}

static bool has_single_in(const struct config_prefixes *list, const struct ip_prefix *subnet)
{
	for (size_t i = 0; i < list->count; i++)
		if (is_single_in(subnet, &list->items[i]))
			return true;
	return false;
}

/* A peer that moves within a subnet leaves its single addresses there. */
static void withdraw_singles(struct config_prefixes *list, const struct ip_prefix *subnet)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (is_single_in(subnet, &list->items[i]))
			log_warning("the peer gives up the address %s",
				    ip_addr_format(&list->items[i].addr).text);
		else
			list->items[kept++] = list->items[i];
	}
	list->count = kept;
}

/* The first of the card's addresses in @subnet. Any more are for the administrator to give. */
static int grant_from_card(struct addition *add, const struct ip_prefix *subnet)
{
	CLEANUP(buffer_fini) struct buffer present = {0};

	for (size_t i = 0; i < add->card->addresses.count; i++) {
		const struct ip_prefix single =
			ip_prefix_of_host(&add->card->addresses.items[i].addr);

		if (!ip_prefix_covers(subnet, &single))
			continue;
		if (prefixes_cover(&add->allowed_ips, &single))
			return 0;
		if (add->known && !add->replaces) {
			value_put_prefixes(&present, &add->allowed_ips);
			note_difference(add, "address", ip_addr_format(&single.addr).text,
					buffer_text(&present));
			return 0;
		}
		if (address_is_ours(add->config, &single.addr))
			return dir_refuse(add->dir, "the card's address %s is our own",
					  ip_addr_format(&single.addr).text);
		withdraw_singles(&add->allowed_ips, subnet);
		return grant(add, &single);
	}
	return 0;
}

static void warn_of_the_rest(const struct addition *add)
{
	for (size_t i = 0; i < add->card->addresses.count; i++) {
		const struct ip_prefix single =
			ip_prefix_of_host(&add->card->addresses.items[i].addr);

		if (!prefixes_cover(&add->allowed_ips, &single))
			log_warning("the card's address %s is %s %s, and is left out; "
				    "--allowed-ips grants it",
				    ip_addr_format(&single.addr).text,
				    prefixes_cover(&add->config->addresses, &single)
					    ? "a further one in a subnet of"
					    : "outside the subnets of",
				    add->dir->name);
	}
}

static int set_allowed_ips(struct addition *add)
{
	const struct config_prefixes *before =
		add->known ? &add->known->allowed_ips : &(struct config_prefixes){0};
	struct config_prefixes given = {0};
	int result = dir_prefixes(add->dir, &given, "allowed-ips");

	for (size_t i = 0; !result && i < before->count; i++)
		result = prefixes_add(&add->allowed_ips, &before->items[i]);
	for (size_t i = 0; !result && i < given.count; i++)
		result = grant(add, &given.items[i]);
	for (size_t i = 0; !result && i < add->config->addresses.count; i++)
		if (!has_single_in(&given, &add->config->addresses.items[i]))
			result = grant_from_card(add, &add->config->addresses.items[i]);
	free(given.items);
	if (!result && (!add->known || add->replaces))
		warn_of_the_rest(add);
	if (!result && !add->known && !add->allowed_ips.count)
		result = !add->applicant.has_card
				 ? client_plan_next_addresses(add->dir, &add->allowed_ips)
				 : dir_refuse(add->dir,
					      "the card has no address in a subnet of %s; say what "
					      "the peer may use with --allowed-ips",
					      add->dir->name);
	if (!ip_prefixes_equal(before->items, before->count, add->allowed_ips.items,
			       add->allowed_ips.count))
		dir_set_allowed_ips(add->dir, add->peer, &add->allowed_ips);
	return result;
}

static void take_endpoint(struct addition *add, const char *key, const char *what,
			  const struct config_endpoint *offered, const struct config_endpoint *kept)
{
	CLEANUP(buffer_fini) struct buffer on_card = {0}, in_file = {0};

	value_put_endpoint(&on_card, offered);
	if (kept)
		value_put_endpoint(&in_file, kept);
	if (!kept || add->replaces || call_has(add->dir->call, "endpoint"))
		config_edit_set_endpoint(&add->dir->edit, add->peer, key, offered);
	else if (on_card.len && strcmp(on_card.data, buffer_text(&in_file)) != 0)
		note_difference(add, what, on_card.data, buffer_text(&in_file));
}

static int set_endpoints(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const char *text = call_value(dir->call, "endpoint");
	struct config_endpoint given = {0};
	const int result =
		text ? dir_option(dir, "endpoint", value_endpoint(&given, text, &dir->error)) : 0;
	const struct config_endpoint *udp = text ? &given : &add->card->endpoint,
				     tcp = value_at_port(*udp, add->card->tcp_port);

	take_endpoint(add, "Endpoint", "endpoint", udp, add->known ? &add->known->endpoint : NULL);
	if (tcp.port)
		take_endpoint(add, "TcpEndpoint", "tcp_endpoint", &tcp,
			      add->known ? &add->known->tcp_endpoint : NULL);
	free(given.host);
	return result;
}

static int set_keepalive(struct addition *add)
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
	return 0;
}

/* The preshared key of an invitation or of `peer new` was made for the old host alone. */
static void set_wireguard_key(struct addition *add)
{
	struct config_edit *edit = &add->dir->edit;

	config_edit_set_key(edit, add->peer, "PublicKey", add->card->public_key.bytes);
	if (!add->known)
		return;
	config_edit_set(edit, add->peer, "InvitedUntil", "");
	log_warning("%s loses the key %s", add->name,
		    key_to_base64(add->known->public_key.bytes).text);
	if (secret_is_zero(&add->known->preshared_key, KEY_LEN))
		return;

	const bool was_ours = add->known->invited_until || add->known->marked_classical;

	if (was_ours)
		config_edit_set(edit, add->peer, "PresharedKey", "");
	log_warning("it %s its PresharedKey; wgctl peer set --preshared-key gives it another",
		    was_ours ? "loses" : "keeps");
}

static int set_rosenpass(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const bool keeps_key =
		add->known && add->known->rosenpass_key.file.text && !add->has_new_rosenpass_key;

	config_edit_set(&dir->edit, add->peer, "# Protection", "");
	config_edit_set(&dir->edit, add->peer, "RosenpassRequired",
			call_has(dir->call, "optional") ? "false" : "");
	return keeps_key || add->is_dry ? 0
					: dir_store_key(dir, add->peer, &add->card->rosenpass_key);
}

static int edit_peer(struct addition *add)
{
	if (!add->known)
		config_edit_add_peer(&add->dir->edit);

	int result = set_name(add);

	if (!add->known || add->has_new_wireguard_key)
		set_wireguard_key(add);
	if (!result)
		result = set_allowed_ips(add);
	if (!result)
		result = set_endpoints(add);
	if (!result)
		result = client_plan_restrict(add->dir, add->peer);
	if (!result)
		result = set_keepalive(add);
	return result || !add->applicant.has_card ? result : set_rosenpass(add);
}

static const char *outcome(const struct addition *add)
{
	if (add->is_dry)
		return add->known ? "It would be" : "It would be added as";
	if (!add->known || !add->dir->has_changed)
		return add->known ? "Unchanged" : "Added";
	return add->applicant.has_card && !add->known->rosenpass_key.file.text ? "Upgraded"
									       : "Updated";
}

static void announce(const struct addition *add)
{
	struct interface_dir *dir = add->dir;
	const struct key_text key = key_to_base64(add->card->public_key.bytes);

	dir_summarise(dir, json_pack("{s:s?, s:s, s:o, s:o, s:O}", "name",
				     *add->name ? add->name : NULL, "public_key", key.text,
				     "allowed_ips", prefixes_json(&add->allowed_ips), "card",
				     applicant_json(&add->applicant), "differs", add->differences));
	dir_say(dir, "%s %s:", outcome(add), show_text(*add->name ? add->name : key.text).text);
	for (size_t i = 0; i < add->allowed_ips.count; i++)
		dir_say(dir, " %s", ip_prefix_format(&add->allowed_ips.items[i]).text);
	dir_say(dir, "\n");
	if (!add->applicant.has_card)
		return;
	if (!add->is_dry)
		dir_say(dir, "Fingerprint: %s\n", add->applicant.fingerprint.text);
	if (!call_has(dir->call, "fingerprint"))
		dir_say(dir, "Check that %s is what `wgctl card NAME` prints on the other host.\n",
			add->is_dry ? "the fingerprint" : "it");
}

static int add_to_file(struct addition *add)
{
	struct interface_dir *dir = add->dir;
	int result = find_peer(add);

	if (!result)
		result = check_keys(add);
	if (!result)
		result = check_takeover(add);
	if (!result)
		result = edit_peer(add);
	dir->takes_access_away = (add->has_new_wireguard_key || add->has_new_rosenpass_key) &&
				 !call_has(dir->call, "allowed-ips");
	if (!result && !add->is_dry)
		result = dir_commit(dir, false);
	if (dir->is_committed && add->has_new_rosenpass_key)
		dir_delete_key(dir, add->known);
	if (!result)
		announce(add);
	return result;
}

static int peer_add(struct interface_dir *dir)
{
	CLEANUP(addition_fini)
	struct addition add = {.dir = dir,
			       .config = &dir->edit.config,
			       .replaces = call_has(dir->call, "replace"),
			       .is_dry = call_has(dir->call, "dry-run"),
			       .differences = json_array()};
	int result = applicant_read(&add.applicant, dir);

	add.card = add.applicant.card;
	if (!result && add.is_dry && add.applicant.has_card)
		applicant_show(&add.applicant, dir);
	if (!result)
		result = dir_open(dir);
	return result ? result : add_to_file(&add);
}

static enum exit_status run_peer_add(const struct call *call)
{
	return dir_run(call, peer_add);
}

const struct command peer_add_command = {
	.name = "peer add",
	.operands = "NAME [FILE.card]",
	.operands_min = 1,
	.operands_max = 2,
	.summary = "add a peer from its card or public key, or update one",
	.details =
		"The file - is standard input. A card gets its first address in each of our "
		"subnets, and\n"
		"what --allowed-ips adds. A bare key gets those prefixes, or else the next free "
		"address.\n"
		"A peer that the file has keeps its keys, addresses and endpoint, unless there is\n"
		"--replace. A running daemon is reloaded.\n",
	.examples = "  wgctl peer add wg0 laptop.card --dry-run\n"
		    "  wgctl peer add wg0 laptop.card --replace --name laptop\n"
		    "  wgctl peer add wg0 --public-key KEY --name router --allowed-ips "
		    "10.7.0.9,10.9.0.0/24\n"
		    "  wgctl peer add wg0 hub.card --allowed-ips 0.0.0.0/0,::/0 --keepalive 25\n",
	.options = {{"name", "PEER", "what to call the peer (default: what the card says)", false},
		    {"fingerprint", "DIGITS", "refuse a card with any other fingerprint", false},
		    {"allowed-ips", "LIST", "more prefixes to route to the peer", true},
		    ONLY_OPTION,
		    {"endpoint", "HOST:PORT", "where to reach it, in place of the card's", false},
		    {"keepalive", "SECONDS",
		     "keep a NAT open (default 25, on a host with no endpoint)", false},
		    {"optional", NULL, "connect without Rosenpass while the peer lacks it", false},
		    {"replace", NULL, "take a known peer's new keys, address or endpoint", false},
		    {"public-key", "KEY", "add a peer without Rosenpass, in place of a card",
		     false},
		    {"dry-run", NULL, "only show the card, and what the peer would get", false},
		    ALWAYS_IF_NEEDED,
		    JSON_OPTION,
		    DIR_OPTION},
	.run = run_peer_add,
};
