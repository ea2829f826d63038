#include "daemon/wgctl/join/guest_file.h"

#include "base/file.h"
#include "base/log.h"
#include "crypto/encoding.h"
#include "crypto/init.h"
#include "daemon/wgctl/files/addresses.h"
#include "daemon/wgctl/files/keygen.h"
#include "tun/kernel/network/route.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MARK_NOTE "# Invitation"

/* The invitation's public key, which is no secret, ties the file to its token. */
static struct key_text mark_of(const struct token *token)
{
	WIPED(token_keys) keys;

	token_derive(&keys, token);
	return key_to_base64(keys.public.bytes);
}

int guest_file_find(struct interface_dir *dir, bool *exists, const struct token *token)
{
	CLEANUP(buffer_fini) struct buffer text = {0};
	const struct dir_path path = dir_path(dir, ".conf");
	const int result = file_read(&text, NULL, path.text, CONFIG_FILE_MAX, &dir->error);
	char note[sizeof(MARK_NOTE " = ") + KEY_HEX_LEN];

	*exists = !result;
	if (result)
		return result == -ENOENT ? 0 : result;
	snprintf(note, sizeof(note), MARK_NOTE " = %s", mark_of(token).text);
	if (strstr(buffer_text(&text), note))
		return 0;
	error_set(&dir->error,
		  "%s is not from this token, and is never overwritten; choose another name, or "
		  "stop that tunnel and run: rm -r %s.*",
		  path.text, dir_path(dir, "").text);
	return -EEXIST;
}

struct sifting {
	struct token *token;
	struct config_prefixes *left_out;
	uint32_t own_ifindex;
	struct ip_prefix clash; /* A network that has our address or the inviter's. */
};

/* A route that is wider than a local network does no harm: the narrower one still wins. */
static bool clashes(const struct route *local, const struct ip_prefix *prefix)
{
	return ip_prefix_covers(&local->to, prefix) &&
	       (prefix->len == local->to.len ||
		(!local->has_gateway && local->to.len >= NETWORK_LEN_MIN));
}

static void spare_network(const struct route *local, void *context)
{
	struct sifting *sifting = context;
	struct config_prefixes *routes = &sifting->token->routes;
	const struct config_prefixes *inviters = &sifting->token->inviter->addresses;
	size_t kept = 0;

	if (local->table != RT_TABLE_MAIN || local->type != RTN_UNICAST ||
	    local->ifindex == sifting->own_ifindex || !local->to.len)
		return;
	for (size_t i = 0; i < sifting->token->addresses.count; i++)
		if (clashes(local, &sifting->token->addresses.items[i]))
			sifting->clash = local->to;
	for (size_t i = 0; i < inviters->count; i++) {
		const struct ip_prefix single = ip_prefix_of_host(&inviters->items[i].addr);

		if (clashes(local, &single))
			sifting->clash = local->to;
	}
	for (size_t i = 0; i < routes->count; i++) {
		const struct ip_prefix route = routes->items[i];

		if (!clashes(local, &route) || prefixes_add(sifting->left_out, &route))
			routes->items[kept++] = route;
		else
			log_warning(
				"the route %s is left out, because this host is on the network %s",
				ip_prefix_format(&route).text, ip_prefix_format(&local->to).text);
	}
	routes->count = kept;
}

/* Queries for a server whose route is left out would go to a stranger on the local network. */
static void spare_queries(struct token *token, const struct config_prefixes *left_out)
{
	char list[sizeof(token->dns)], *rest = memcpy(list, token->dns, sizeof(list));
	struct ip_addr server;

	for (const char *item; *token->dns && (item = strsep(&rest, VALUE_SEPARATORS));) {
		if (!ip_addr_parse(&server, item))
			continue;

		const struct ip_prefix single = ip_prefix_of_host(&server);

		if (prefixes_cover(left_out, &single)) {
			log_warning("DNS is left as it is, because the route to %s is left out",
				    item);
			*token->dns = '\0';
		}
	}
}

int guest_file_spare_networks(struct interface_dir *dir, struct token *token,
			      struct config_prefixes *left_out)
{
	CLEANUP(netlink_close) struct netlink netlink = {0};
	struct sifting sifting = {
		.token = token, .left_out = left_out, .own_ifindex = if_nametoindex(dir->name)};
	int result = netlink_open(&netlink, NETLINK_ROUTE, 0);

	if (!result)
		result = route_list(&netlink, spare_network, &sifting);
	spare_queries(token, left_out);
	if (result)
		error_set(&dir->error, "cannot list this host's routes: %s", strerror(-result));
	else if (sifting.clash.len)
		error_set(
			&dir->error,
			"an address of the tunnel lies in %s, which this host is on already; join "
			"from another network",
			ip_prefix_format(&sifting.clash).text);
	else if (!token->routes.count)
		error_set(&dir->error, "no route is left, so the tunnel would reach nothing; join "
				       "from another network");
	else
		return 0;
	return result ? result : -EADDRINUSE;
}

static void describe(struct config_edit *edit, const struct token *token,
		     const struct dh_secret *secret)
{
	const struct config_endpoint tcp =
		value_at_port(*token_endpoint(token), token->inviter->tcp_port);

	config_edit_set(edit, CONFIG_INTERFACE, "# Name", token->name);
	config_edit_set(edit, CONFIG_INTERFACE, MARK_NOTE, mark_of(token).text);
	config_edit_set_key(edit, CONFIG_INTERFACE, "PrivateKey", secret->bytes);
	config_edit_set_prefixes(edit, CONFIG_INTERFACE, "Address", &token->addresses);
	config_edit_set(edit, CONFIG_INTERFACE, "DNS", token->dns);
	config_edit_add_peer(edit);
	config_edit_set(edit, CONFIG_NEW_PEER, "# Name", token->inviter->name);
	config_edit_set_key(edit, CONFIG_NEW_PEER, "PublicKey", token->inviter->public_key.bytes);
	config_edit_set_prefixes(edit, CONFIG_NEW_PEER, "AllowedIPs", &token->routes);
	config_edit_set_endpoint(edit, CONFIG_NEW_PEER, "Endpoint", token_endpoint(token));
	if (tcp.port)
		config_edit_set_endpoint(edit, CONFIG_NEW_PEER, "TcpEndpoint", &tcp);
	config_edit_set_number(edit, CONFIG_NEW_PEER, "PersistentKeepalive", token->keepalive_s);
	config_edit_set(edit, CONFIG_NEW_PEER, "Hybrid", token_has_rosenpass(token) ? "" : "true");
}

int guest_file_write(struct interface_dir *dir, const struct token *token)
{
	const bool has_rosenpass = token_has_rosenpass(token);
	struct host_keys *keys = has_rosenpass ? host_keys_new(crypto_rng()) : NULL;
	WIPED(dh_secret) secret;
	int result = dir_begin(dir, "[Interface]\n", CONFIG_TUNNEL);

	dh_generate(&secret, crypto_rng());
	if (!result)
		describe(&dir->edit, token, &secret);
	if (!result && keys)
		result = dir_store_pair(dir, keys->rosenpass_secret, sizeof(keys->rosenpass_secret),
					&keys->rosenpass_public);
	if (!result && keys) {
		dir_use_pair(dir);
		result = dir_store_key(dir, CONFIG_NEW_PEER, &token->inviter->rosenpass_key);
	}
	host_keys_free(keys);
	if (!result)
		result = dir_commit(dir, true);
	if (!result)
		dir_unlock(dir);
	return result;
}
