#include "daemon/wgctl/peer/client_plan.h"

#include "base/log.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/files/addresses.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ROUTES_MAX 1024

static const char *const note_options[CLIENT_NOTE_COUNT] = {"routes", "dns", "endpoint",
							    "keepalive"};

void client_plan_fini(struct client_plan *client)
{
	free(client->addresses.items);
	free(client->routes.items);
	free(client->endpoint.host);
	buffer_fini(&client->routes_note);
}

/* An invitation that has run out holds nothing that --replace could take away. */
static int choose_peer(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	const bool replaces = call_has(dir->call, "replace");
	const struct shown name = show_text(client->name);

	if (dir_count_named(dir, client->name, &client->peer) != 1)
		return replaces && client->peer == CONFIG_NEW_PEER
			       ? dir_refuse(dir, "%s has no peer %s to replace", dir->name,
					    name.text)
			       : dir_check_name(dir, client->name, client->peer);

	const struct config_peer *known = client->known = &dir->edit.config.peers[client->peer];
	const bool is_invited = time(NULL) < known->invited_until,
		   stands = is_invited || !known->invited_until;

	client->is_met = call_has(dir->call, "if-needed") && (replaces ? is_invited : stands);
	if (client->is_met)
		return 0;
	if (!replaces && stands)
		return dir_refuse(
			dir,
			"%s has %s called %s already; --replace ends it, and --if-needed leaves it",
			dir->name, is_invited ? "an invitation" : "a peer", name.text);
	if (known->expires && time(NULL) >= known->expires)
		return dir_refuse(dir,
				  "the access of %s has expired; renew it with wgctl peer set "
				  "--disable --expires TIME, and replace it then",
				  name.text);
	if (known->is_disabled && !replaces)
		return dir_refuse(dir, "%s is disabled; --replace ends that", name.text);
	return dir_check_name(dir, client->name, client->peer);
}

/* One address of @family, from the first of our subnets that has any left. */
static int take_free_address(const struct config *config, struct config_prefixes *out,
			     sa_family_t family)
{
	for (size_t i = 0; i < config->addresses.count; i++) {
		const struct ip_prefix *subnet = &config->addresses.items[i];
		struct ip_addr address;
		const int result = subnet->addr.family == family
					   ? address_next_free(&address, config, subnet)
					   : -ENOSPC;

		if (result == -ENOSPC)
			continue;
		if (result)
			return result;

		const struct ip_prefix single = ip_prefix_of_host(&address);

		return prefixes_add(out, &single);
	}
	return 0;
}

int client_plan_next_addresses(struct interface_dir *dir, struct config_prefixes *out)
{
	if (take_free_address(&dir->edit.config, out, AF_INET) ||
	    take_free_address(&dir->edit.config, out, AF_INET6))
		return -ENOMEM;
	return out->count ? 0
			  : dir_refuse(dir, "no subnet of %s has a free address, so give one",
				       dir->name);
}

/* A peer's own addresses are its single ones: those in our subnets, or all if it has none there. */
static bool is_own_address(const struct client_plan *client, const struct ip_prefix *prefix)
{
	const struct config_prefixes *subnets = &client->dir->edit.config.addresses;
	const struct config_prefixes *all = &client->known->allowed_ips;
	bool has_any_there = false;

	if (prefix->len != ip_prefix_of_host(&prefix->addr).len)
		return false;
	for (size_t i = 0; i < all->count && !has_any_there; i++)
		has_any_there = prefixes_cover(subnets, &all->items[i]);
	return !has_any_there || prefixes_cover(subnets, prefix);
}

static int choose_addresses(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	struct config_prefixes *addresses = &client->addresses;
	int result = dir_prefixes(dir, addresses, "address");

	for (size_t i = 0; !result && i < addresses->count; i++) {
		addresses->items[i] = ip_prefix_of_host(&addresses->items[i].addr);
		result = address_check_free(&dir->edit.config, &addresses->items[i], client->known,
					    &dir->error);
	}
	if (result || addresses->count)
		return result;
	for (size_t i = 0; !result && client->known && i < client->known->allowed_ips.count; i++)
		if (is_own_address(client, &client->known->allowed_ips.items[i]))
			result = prefixes_add(addresses, &client->known->allowed_ips.items[i]);
	return result || addresses->count || client->is_met
		       ? result
		       : client_plan_next_addresses(dir, addresses);
}

/* Whoever asks for a full tunnel does not mean the other family to go round it. */
static int close_other_family(struct config_prefixes *routes)
{
	const struct ip_prefix all4 = {.addr.family = AF_INET}, all6 = {.addr.family = AF_INET6};
	const bool has4 = prefixes_cover(routes, &all4), has6 = prefixes_cover(routes, &all6);

	return has4 == has6 ? 0 : prefixes_add(routes, has4 ? &all6 : &all4);
}

static int add_routes(struct client_plan *client, const struct config_prefixes *list,
		      unsigned len_min)
{
	int result = 0;

	for (size_t i = 0; !result && i < list->count; i++) {
		const struct ip_prefix network = ip_prefix_network(&list->items[i]);

		if (network.len < len_min || prefixes_cover(&client->routes, &network))
			continue;
		if (client->routes.count == ROUTES_MAX)
			return dir_refuse(client->dir,
					  "there are more than %d networks to route; give --routes",
					  ROUTES_MAX);
		result = prefixes_add(&client->routes, &network);
	}
	return result;
}

static int add_default_routes(struct client_plan *client)
{
	const struct config *config = &client->dir->edit.config;

	/* A peer that is replaced stays restricted, so other routes would lead nowhere. */
	if (client->known && client->known->is_restricted)
		return add_routes(client, &client->known->destinations, 0);

	int result = add_routes(client, &config->addresses, 0);

	for (size_t i = 0; !result && i < config->peer_count; i++)
		if (&config->peers[i] != client->known)
			result = add_routes(client, &config->peers[i].allowed_ips, NETWORK_LEN_MIN);
	return result;
}

static int choose_routes(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	const char **note = &client->notes[CLIENT_ROUTES];
	const bool is_given = *note && call_has(dir->call, "routes");
	int result = 0;

	if (is_given || call_has(dir->call, "only"))
		result = dir_prefixes(dir, &client->routes, is_given ? "routes" : "only");
	else if (*note && value_prefixes(&client->routes, *note, &dir->error))
		result = value_fail(&dir->error, client_note_keys[CLIENT_ROUTES], 0, -EINVAL,
				    dir->error.text);
	if (result || !client->routes.count)
		return result ? result : add_default_routes(client);
	result = close_other_family(&client->routes);
	value_put_prefixes(&client->routes_note, &client->routes);
	*note = is_given || !call_has(dir->call, "only") ? client->routes_note.data : NULL;
	return result;
}

int client_plan_restrict(struct interface_dir *dir, size_t peer)
{
	struct config_prefixes only = {0};
	int result = dir_prefixes(dir, &only, "only");

	prefixes_simplify(&only);
	if (!result && only.count)
		config_edit_set_prefixes(&dir->edit, peer, "AllowedDestinations", &only);
	else if (!result && call_has(dir->call, "only"))
		result = dir_refuse(dir, "--only needs an address");
	free(only.items);
	return result;
}

static int choose_the_rest(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	const char *keepalive = client->notes[CLIENT_KEEPALIVE],
		   *endpoint = client->notes[CLIENT_ENDPOINT];

	if (value_keepalive(&client->keepalive_s, keepalive ? keepalive : DEFAULT_KEEPALIVE,
			    &dir->error))
		return dir_option(dir, "keepalive", -EINVAL);
	if (!endpoint)
		endpoint = dir->edit.config.public_endpoint;
	if (!endpoint)
		return dir_refuse(
			dir,
			"the client must know where to reach us; say so with --endpoint HOST:PORT");
	return dir_option(dir, "endpoint",
			  value_endpoint(&client->endpoint, endpoint, &dir->error));
}

/* A limit that has been made tighter since still meets --only. */
static bool is_limited_enough(const struct client_plan *client)
{
	const struct config_peer *known = client->known;
	struct config_prefixes only = {0};
	bool is_enough = !dir_prefixes(client->dir, &only, "only") && known->is_restricted;

	for (size_t i = 0; i < known->destinations.count; i++)
		is_enough &= prefixes_cover(&only, &known->destinations.items[i]);
	free(only.items);
	return is_enough;
}

static int meet(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	const struct config_peer *known = client->known;
	const char *option =
		call_has(dir->call, "only") && !is_limited_enough(client) ? "only" : NULL;

	for (size_t i = 0; i < client->addresses.count; i++)
		if (!prefixes_cover(&known->allowed_ips, &client->addresses.items[i]))
			option = "address";
	for (size_t i = 0; i < CLIENT_NOTE_COUNT; i++)
		if (call_has(dir->call, note_options[i]) &&
		    strcmp(client->notes[i] ? client->notes[i] : "",
			   known->client_notes[i] ? known->client_notes[i] : "") != 0)
			option = note_options[i];
	if (option)
		return dir_refuse(dir, "%s was made with another --%s; --replace makes it anew",
				  show_text(client->name).text, option);

	const int result =
		dir_commit(dir, false); /* An earlier run may not have got as far as the reload. */

	if (result)
		return result;
	log_info("%s is there already", client->name);
	dir_summarise(dir, json_pack("{s:s, s:o}", "name", client->name, "addresses",
				     prefixes_json(&client->addresses)));
	return dir_hand_over(dir, "", "the result");
}

int client_plan_make(struct client_plan *client, struct interface_dir *dir)
{
	*client = (struct client_plan){
		.dir = dir, .name = call_operand(dir->call, 1), .peer = CONFIG_NEW_PEER};

	int result = choose_peer(client);

	for (size_t i = 0; i < CLIENT_NOTE_COUNT; i++) {
		const char *given = call_value(dir->call, note_options[i]);

		if (given && *given && !is_none(given))
			client->notes[i] = given;
		else if (!given && client->known)
			client->notes[i] = client->known->client_notes[i];
	}
	if (!result)
		result = choose_addresses(client);
	if (!result)
		result = choose_routes(client);
	if (result)
		return result;
	return client->is_met ? meet(client) : choose_the_rest(client);
}

void client_plan_begin(struct client_plan *client, const struct dh_public *key,
		       const struct sym_key *preshared_key)
{
	static const char *const of_the_old_host[] = {
		"# Protection",	      "InvitedUntil",	   "Disabled",
		"Endpoint",	      "TcpEndpoint",	   "Hybrid",
		"RosenpassPublicKey", "RosenpassEndpoint", "RosenpassProtocol",
		"RosenpassRequired",  "RosenpassKeyOut",   "RosenpassKeyLabel"};
	const struct config_peer *known = client->known;
	struct config_edit *edit = &client->dir->edit;
	struct config_prefixes allowed = {0};

	if (!known) {
		config_edit_add_peer(edit);
		config_edit_set(edit, client->peer, "# Name", client->name);
	}
	for (size_t i = 0; known && i < ARRAY_LEN(of_the_old_host); i++)
		config_edit_set(edit, client->peer, of_the_old_host[i], "");
	for (size_t i = 0; i < CLIENT_NOTE_COUNT; i++)
		config_edit_set(edit, client->peer, client_note_keys[i],
				client->notes[i] ? client->notes[i] : "");
	config_edit_set_key(edit, client->peer, "PublicKey", key->bytes);
	config_edit_set_key(edit, client->peer, "PresharedKey", preshared_key->bytes);
	for (size_t i = 0; i < client->addresses.count; i++)
		edit->failed |= prefixes_add(&allowed, &client->addresses.items[i]) != 0;
	for (size_t i = 0; known && i < known->allowed_ips.count; i++)
		if (!is_own_address(client, &known->allowed_ips.items[i]))
			edit->failed |= prefixes_add(&allowed, &known->allowed_ips.items[i]) != 0;
	dir_set_allowed_ips(client->dir, client->peer, &allowed);
	free(allowed.items);
}

int client_plan_commit(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	int result = client_plan_restrict(dir, client->peer);

	dir->takes_access_away = client->known != NULL;
	if (!result)
		result = dir_commit(dir, false);
	if (dir->is_committed && client->known)
		dir_delete_key(dir, client->known);
	if (result)
		return result;
	dir_summarise(dir, json_pack("{s:s, s:o}", "name", client->name, "addresses",
				     prefixes_json(&client->addresses)));
	if (!dir->edit.config.listen_port)
		log_warning("%s has no ListenPort, so its port changes at every start",
			    dir->edit.config.path);
	return 0;
}
