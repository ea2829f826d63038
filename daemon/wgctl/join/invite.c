/* wgctl invite: a peer that stands for an invitation, and the token for it. */
#include "base/log.h"
#include "config/card/token.h"
#include "config/value/times.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"
#include "daemon/wgctl/files/addresses.h"
#include "daemon/wgctl/files/client_plan.h"

#include <errno.h>
#include <signal.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_LIFE "1d"

struct invitation {
	struct interface_dir *dir;
	const struct config *config;
	size_t peer; /* Or CONFIG_NEW_PEER. */
	struct client_plan plan;
	struct token token;
	struct fingerprint fingerprint;
	struct buffer line;
};

static void invitation_fini(struct invitation *invitation)
{
	client_plan_fini(&invitation->plan);
	token_fini(&invitation->token);
	buffer_fini(&invitation->line);
}

static const char *option_or(const struct interface_dir *dir, const char *option,
			     const char *fallback)
{
	return call_has(dir->call, option) ? call_value(dir->call, option) : fallback;
}

/* An invitation that has run out holds nothing that --replace could take away. */
static int choose_peer(struct invitation *invitation, const char *name)
{
	struct interface_dir *dir = invitation->dir;
	const bool replaces = call_has(dir->call, "replace");
	size_t peer = CONFIG_NEW_PEER;

	if (dir_count_named(dir, name, &peer) == 1) {
		const struct config_peer *known = &invitation->config->peers[peer];
		const int64_t until = known->invited_until;

		if (!replaces && (!until || time(NULL) < until))
			return dir_refuse(
				dir,
				"%s has %s called %s already; --replace ends it and invites anew",
				dir->name, until ? "an invitation" : "a peer",
				show_text(name).text);
		if (known->is_disabled || (known->expires && time(NULL) >= known->expires))
			return dir_refuse(dir,
					  "%s is disabled or has expired; change that with wgctl "
					  "peer set, or remove it and invite anew",
					  show_text(name).text);
		invitation->plan.known = known;
	} else if (replaces && peer == CONFIG_NEW_PEER) {
		return dir_refuse(dir, "%s has no peer %s to replace", dir->name,
				  show_text(name).text);
	}
	invitation->peer = peer;
	snprintf(invitation->token.name, sizeof(invitation->token.name), "%s", name);
	return dir_check_name(dir, name, peer);
}

/* A peer's own addresses are its single ones: those in our subnets, or all if it has none there. */
static bool is_own_address(const struct invitation *invitation, const struct ip_prefix *prefix)
{
	const struct config_prefixes *subnets = &invitation->config->addresses;
	const struct config_prefixes *all = &invitation->plan.known->allowed_ips;
	bool has_any_there = false;

	if (prefix->len != ip_prefix_of_host(&prefix->addr).len)
		return false;
	for (size_t i = 0; i < all->count && !has_any_there; i++)
		has_any_there = prefixes_cover(subnets, &all->items[i]);
	return !has_any_there || prefixes_cover(subnets, prefix);
}

/* A peer that is replaced keeps its addresses, unless it is given others. */
static int choose_addresses(struct invitation *invitation)
{
	struct client_plan *plan = &invitation->plan;
	const bool keeps = plan->known && !call_has(invitation->dir->call, "address");
	int result = 0;

	for (size_t i = 0; !result && keeps && i < plan->known->allowed_ips.count; i++)
		if (is_own_address(invitation, &plan->known->allowed_ips.items[i]))
			result = prefixes_add(&plan->addresses, &plan->known->allowed_ips.items[i]);
	return result || plan->addresses.count ? result : client_plan_addresses(plan);
}

/* All that our card has, so that the fingerprint is the card's. */
static int describe_ourselves(struct invitation *invitation)
{
	struct interface_dir *dir = invitation->dir;
	const struct config *config = invitation->config;
	struct card *card = invitation->token.inviter = calloc(1, sizeof(*card));
	int result = dir_public_key(dir, &card->public_key, config);

	if (config->name && value_new_name(config->name, &(struct error){0}) == 0)
		snprintf(card->name, sizeof(card->name), "%s", config->name);
	for (size_t i = 0; !result && i < MIN(config->addresses.count, CARD_ADDRESSES_MAX); i++)
		result = prefixes_add(&card->addresses, &config->addresses.items[i]);
	if (!result && config->public_endpoint)
		result = card_read_endpoint(&card->endpoint, config->public_endpoint, &dir->error);
	if (!result && config->rosenpass_key.file.text) {
		result = config_identify_own_key(&dir->edit.config, &dir->error);
		invitation->token.rosenpass_id = config->rosenpass_key.id;
	}
	return result ? result
		      : card_fingerprint_by_id(&invitation->fingerprint, card,
					       invitation->token.rosenpass_id);
}

static int read_options(struct invitation *invitation)
{
	struct interface_dir *dir = invitation->dir;
	struct token *token = &invitation->token;
	const char *dns = option_or(dir, "dns", "");
	CLEANUP(buffer_fini) struct buffer text = {0};
	CLEANUP(config_fini) struct config checked = {0};

	if (value_duration(&token->expires, option_or(dir, "expires", DEFAULT_LIFE), &dir->error))
		return dir_option(dir, "expires", -EINVAL);
	token->expires += time(NULL);
	if (value_keepalive(&token->keepalive_s, option_or(dir, "keepalive", DEFAULT_KEEPALIVE),
			    &dir->error))
		return dir_option(dir, "keepalive", -EINVAL);
	buffer_printf(&text, "[Interface]\nDNS = %s\n", dns);
	if (*dns &&
	    (strlen(dns) >= sizeof(token->dns) || !value_is_plain(dns) || strchr(dns, '%') ||
	     config_parse(&checked, "", text.data, text.len, CONFIG_TUNNEL, &dir->error)))
		return dir_refuse(dir,
				  "--dns: %s is not a short list of addresses and search domains",
				  value_quote(dns).text);
	snprintf(token->dns, sizeof(token->dns), "%s", dns);
	return 0;
}

static void edit_peer(const struct invitation *invitation)
{
	static const char *const of_the_old_host[] = {
		"# Protection",	      "Endpoint",	   "Hybrid",
		"RosenpassPublicKey", "RosenpassEndpoint", "RosenpassProtocol",
		"RosenpassRequired",  "RosenpassKeyOut",   "RosenpassKeyLabel"};
	const struct config_peer *known = invitation->plan.known;
	struct config_edit *edit = &invitation->dir->edit;
	const size_t peer = invitation->peer;
	struct config_prefixes allowed = {0};
	WIPED(token_keys) keys;

	token_derive(&keys, &invitation->token);
	if (!known) {
		config_edit_add_peer(edit);
		config_edit_set(edit, peer, "# Name", invitation->token.name);
	}
	for (size_t i = 0; known && i < ARRAY_LEN(of_the_old_host); i++)
		config_edit_set(edit, peer, of_the_old_host[i], "");
	config_edit_set_key(edit, peer, "PublicKey", keys.public.bytes);
	config_edit_set_key(edit, peer, "PresharedKey", keys.preshared.bytes);
	for (size_t i = 0; i < invitation->token.addresses.count; i++)
		edit->failed |= prefixes_add(&allowed, &invitation->token.addresses.items[i]) != 0;
	for (size_t i = 0; known && i < known->allowed_ips.count; i++) {
		const struct ip_prefix *prefix = &known->allowed_ips.items[i];

		if (!is_own_address(invitation, prefix))
			edit->failed |= prefixes_add(&allowed, prefix) != 0;
	}
	config_edit_set_prefixes(edit, peer, "AllowedIPs", &allowed);
	config_edit_set(edit, peer, "InvitedUntil",
			value_format_time(invitation->token.expires).text);
	free(allowed.items);
}

static int print(const struct invitation *invitation)
{
	struct interface_dir *dir = invitation->dir;
	const struct token *token = &invitation->token;

	signal(SIGPIPE, SIG_IGN);
	if (call_has(dir->call, "json")) {
		json_auto_t *summary = json_pack("{s:s, s:s, s:o, s:s, s:s}", "token",
						 invitation->line.data, "name", token->name,
						 "addresses", prefixes_json(&token->addresses),
						 "expires", value_format_time(token->expires).text,
						 "fingerprint", invitation->fingerprint.text);

		print_json(summary, false);
	} else {
		puts(invitation->line.data);
	}
	if (fflush(stdout) == 0 && !ferror(stdout))
		return 0;
	error_set(&dir->error, "the token could not be printed: %m");
	__fpurge(stdout);
	clearerr(stdout);
	if (!dir->takes_access_away)
		dir_undo(dir);
	return -EIO;
}

static void announce(const struct invitation *invitation)
{
	CLEANUP(buffer_fini) struct buffer routes = {0};
	const struct token *token = &invitation->token;

	value_put_prefixes(&routes, &token->routes);
	log_info("invited %s at %s, until %s", token->name,
		 ip_addr_format(&token->addresses.items[0].addr).text,
		 value_format_time(token->expires).text);
	log_info("its DNS is %s, and it will route to us: %s", *token->dns ? token->dns : "its own",
		 buffer_text(&routes));
	log_info("our fingerprint is %s", invitation->fingerprint.text);
}

static int make_token(struct invitation *invitation)
{
	struct interface_dir *dir = invitation->dir;
	struct client_plan *plan = &invitation->plan;
	struct token *token = &invitation->token;
	int result = choose_peer(invitation, call_operand(dir->call, 1));

	if (!result)
		result = read_options(invitation);
	if (!result)
		result = choose_addresses(invitation);
	if (!result)
		result = client_plan_routes(plan);
	if (!result)
		result = client_plan_endpoint(plan);
	if (!result)
		result = describe_ourselves(invitation);
	if (result)
		return result;
	if (!plan->routes.count)
		return dir_refuse(dir, "the guest would have no route, so give --routes");
	rng_fill(crypto_rng(), &token->secret, sizeof(token->secret));
	SWAP(token->addresses, plan->addresses);
	SWAP(token->routes, plan->routes);
	if (call_has(dir->call, "endpoint"))
		SWAP(token->endpoint, plan->endpoint);
	return token_format(&invitation->line, token, &dir->error);
}

static int invite(struct interface_dir *dir)
{
	CLEANUP(invitation_fini)
	struct invitation invitation = {.dir = dir, .config = &dir->edit.config, .plan.dir = dir};
	int result = dir_open(dir);

	if (!result)
		result = make_token(&invitation);
	if (result)
		return result;
	edit_peer(&invitation);
	dir->takes_access_away = invitation.plan.known != NULL;
	result = client_plan_restrict(dir, invitation.peer);
	if (!result)
		result = dir_commit(dir, false);
	if (dir->is_committed && invitation.plan.known)
		dir_delete_key(dir, invitation.plan.known);
	if (!result)
		result = print(&invitation);
	if (result)
		return result;
	announce(&invitation);
	if (!dir->is_reloaded)
		log_warning("%s is not running, and must be for the guest to join", dir->name);
	if (!invitation.config->listen_port)
		log_warning("%s has no ListenPort, so its port changes at every start",
			    invitation.config->path);
	dir->is_reloaded = false; /* The token stands alone. */
	return 0;
}

static enum exit_status run_invite(const struct call *call)
{
	return dir_run(call, invite);
}

const struct command invite_command = {
	.name = "invite",
	.operands = "NAME PEER",
	.operands_min = 2,
	.operands_max = 2,
	.summary = "print a token with which one host can join",
	.details = "The token is a secret. It is good once, is shown once, and is not kept. wgctl "
		   "peer\n"
		   "remove revokes it. A running daemon is reloaded.\n",
	.examples = "  wgctl invite wg0 laptop\n"
		    "  wgctl invite wg0 laptop --replace --expires 1h\n",
	.options = {{"expires", "TIME", "how long it is good, such as 30m or 7d (default 1d)",
		     false},
		    {"replace", NULL,
		     "cut off the peer of this name, and give its addresses to the guest", false},
		    {"endpoint", "HOST:PORT",
		     "where the guest reaches us (default: as on our card)", false},
		    {"routes", "LIST",
		     "what it sends to us; it restricts nothing (default: all of our networks)",
		     true},
		    ONLY_OPTION,
		    {"address", "ADDRESS", "the guest's, in place of the next free one", true},
		    {"dns", "LIST", "the guest's DNS servers and search domains", false},
		    {"keepalive", "SECONDS", "how often it sends to keep a NAT open (default 25)",
		     false},
		    {"json", NULL, "print JSON", false},
		    DIR_OPTION},
	.run = run_invite,
};
