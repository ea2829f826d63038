#include "daemon/wgctl/files/client_plan.h"

#include "daemon/wgctl/files/addresses.h"

#include <errno.h>
#include <stdlib.h>

#define ROUTES_MAX 1024

void client_plan_fini(struct client_plan *client)
{
	free(client->addresses.items);
	free(client->routes.items);
	free(client->endpoint.host);
}

/* One address of @family, from the first of our subnets that has any left. */
static int take_free_address(struct client_plan *client, sa_family_t family)
{
	const struct config_prefixes *ours = &client->dir->edit.config.addresses;

	for (size_t i = 0; i < ours->count; i++) {
		struct ip_addr address;
		int result = ours->items[i].addr.family == family
				     ? address_next_free(&address, &client->dir->edit.config,
							 &ours->items[i])
				     : -ENOSPC;

		if (result == -ENOSPC)
			continue;
		if (result)
			return result;

		const struct ip_prefix single = ip_prefix_of_host(&address);

		return prefixes_add(&client->addresses, &single);
	}
	return 0;
}

int client_plan_addresses(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	struct config_prefixes *addresses = &client->addresses;
	int result = dir_prefixes(dir, addresses, "address");

	for (size_t i = 0; !result && i < addresses->count; i++) {
		addresses->items[i] = ip_prefix_of_host(&addresses->items[i].addr);
		result = address_check_free(&client->dir->edit.config, &addresses->items[i],
					    client->known, &dir->error);
	}
	if (result || addresses->count)
		return result;
	if (take_free_address(client, AF_INET) || take_free_address(client, AF_INET6))
		return -ENOMEM;
	return addresses->count
		       ? 0
		       : dir_refuse(dir,
				    "no subnet of %s has a free address; give one with --address",
				    dir->name);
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

int client_plan_routes(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	const int result = dir_prefixes(dir, &client->routes,
					call_has(dir->call, "routes") ? "routes" : "only");

	if (result)
		return result;
	return client->routes.count ? close_other_family(&client->routes)
				    : add_default_routes(client);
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

int client_plan_endpoint(struct client_plan *client)
{
	struct interface_dir *dir = client->dir;
	const char *text = call_value(dir->call, "endpoint");

	if (!text)
		text = client->dir->edit.config.public_endpoint;
	if (!text)
		return dir_refuse(
			dir,
			"the client must know where to reach us; say so with --endpoint HOST:PORT");
	return dir_option(dir, "endpoint", value_endpoint(&client->endpoint, text, &dir->error));
}
