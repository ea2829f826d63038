/* wgctl invite: a peer that stands for an invitation, and the token for it. */
#include "base/log.h"
#include "config/card/token.h"
#include "config/value/times.h"
#include "crypto/init.h"
#include "daemon/wgctl/cli/commands.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/client/daemons.h"
#include "daemon/wgctl/files/own_card.h"
#include "daemon/wgctl/peer/client_plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_LIFE "1d"

struct invitation {
	struct interface_dir *dir;
	struct client_plan plan;
	struct token token; /* Borrows the plan's lists. */
	struct fingerprint fingerprint;
	struct buffer line;
};

static void invitation_fini(struct invitation *invitation)
{
	invitation->token.addresses = invitation->token.routes = (struct config_prefixes){0};
	client_plan_fini(&invitation->plan);
	token_fini(&invitation->token);
	buffer_fini(&invitation->line);
}

/* All that our card has, so that the fingerprint is the card's. */
static int describe_ourselves(struct invitation *invitation)
{
	struct interface_dir *dir = invitation->dir;
	struct config *config = &dir->edit.config;
	struct card *card = invitation->token.inviter = calloc(1, sizeof(*card));
	int result = own_card_describe(dir, card, config);

	if (!result && config->rosenpass_key.file.text) {
		result = config_identify_own_key(config, &dir->error);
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
	const char *life = call_value(dir->call, "expires"),
		   *dns = invitation->plan.notes[CLIENT_DNS];
	CLEANUP(buffer_fini) struct buffer text = {0};
	CLEANUP(config_fini) struct config checked = {0};

	if (value_duration(&token->expires, life ? life : DEFAULT_LIFE, &dir->error))
		return dir_option(dir, "expires", -EINVAL);
	token->expires += time(NULL);
	if (!dns)
		return 0;
	buffer_printf(&text, "[Interface]\nDNS = %s\n", dns);
	if (strlen(dns) >= sizeof(token->dns) || !value_is_plain(dns) || strchr(dns, '%') ||
	    config_parse(&checked, "", text.data, text.len, CONFIG_TUNNEL, &dir->error))
		return dir_refuse(dir,
				  "--dns: %s is not a short list of addresses and search domains",
				  value_quote(dns).text);
	snprintf(token->dns, sizeof(token->dns), "%s", dns);
	return 0;
}

static void announce(const struct invitation *invitation)
{
	CLEANUP(buffer_fini) struct buffer routes = {0};
	const struct token *token = &invitation->token;

	value_put_prefixes(&routes, &token->routes);
	log_info("invited %s at %s; the token is good until %s", token->name,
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
	int result = read_options(invitation);

	if (!result)
		result = describe_ourselves(invitation);
	if (result)
		return result;
	if (!plan->routes.count)
		return dir_refuse(dir, "the guest would have no route, so give --routes");
	rng_fill(crypto_rng(), &token->secret, sizeof(token->secret));
	snprintf(token->name, sizeof(token->name), "%s", plan->name);
	token->addresses = plan->addresses;
	token->routes = plan->routes;
	token->keepalive_s = plan->keepalive_s;
	if (plan->notes[CLIENT_ENDPOINT])
		SWAP(token->endpoint, plan->endpoint);
	return token_format(&invitation->line, token, &dir->error);
}

static int invite(struct interface_dir *dir)
{
	CLEANUP(invitation_fini) struct invitation invitation = {.dir = dir};
	WIPED(token_keys) keys;
	int result = dir_open(dir);

	if (!result)
		result = client_plan_make(&invitation.plan, dir);
	if (result || invitation.plan.is_met)
		return result;
	result = make_token(&invitation);
	if (result)
		return result;

	const struct time_text expires = value_format_time(invitation.token.expires);

	token_derive(&keys, &invitation.token);
	client_plan_begin(&invitation.plan, &keys.public, &keys.preshared);
	config_edit_set(&dir->edit, invitation.plan.peer, "InvitedUntil", expires.text);
	result = client_plan_commit(&invitation.plan);
	if (result)
		return result;
	dir_summarise(dir, json_pack("{s:s, s:s, s:s}", "token", invitation.line.data, "expires",
				     expires.text, "fingerprint", invitation.fingerprint.text));
	buffer_append_text(&invitation.line, "\n");
	result = dir_hand_over(dir, invitation.line.data, "the token");
	if (result)
		return result;
	announce(&invitation);
	if (!dir->is_reloaded)
		log_warning("%s is not running, and must be for the guest to join", dir->name);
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
	.options = {{"expires", "TIME",
		     "of the token, such as 30m (default 1d); peer set ends access", false},
		    CLIENT_OPTIONS},
	.run = run_invite,
};
