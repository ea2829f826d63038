/* An invitation as the one line that its guest pastes (docs/protocol.md). It holds typed values and
 * never a file's text, so it cannot carry a hook or a path. */
#pragma once

#include "config/card/card.h"

#define TOKEN_PREFIX "wgd1_"
/* With the prefix. A terminal takes no longer line than 4,095. */
#define TOKEN_TEXT_MAX 4000

/* A zeroed token is empty. */
struct token {
	struct card *inviter;	    /* Without its Rosenpass key. Its name may be empty. */
	struct key_id rosenpass_id; /* Zero if the inviter has no Rosenpass. */
	struct sym_key secret;
	int64_t expires;
	struct config_endpoint endpoint; /* Where to call, if not at the inviter's own. */

	/* The guest's settings. */
	char name[CONFIG_NAME_MAX + 1];
	struct config_prefixes addresses, routes;
	char dns[256];
	uint16_t keepalive_s;
};

void token_fini(struct token *token);

/* Appends the line. Returns 0, -ENOMEM, or -EINVAL if token_parse() would refuse it. */
MUST_USE int token_format(struct buffer *out, const struct token *token, struct error *why);
/* Finds a token in @text, whatever lies round it or is strewn into it. Returns 0, -ENOMEM, -EAGAIN
 * if more text could still make it whole, or -EINVAL. The cause never repeats the text. */
MUST_USE int token_parse(struct token *out, const char *text, size_t len, struct error *why);

static inline const struct config_endpoint *token_endpoint(const struct token *token)
{
	return token->endpoint.host ? &token->endpoint : &token->inviter->endpoint;
}

static inline bool token_has_rosenpass(const struct token *token)
{
	return !secret_is_zero(&token->rosenpass_id, KEY_LEN);
}

/* The keys of the peer that stands for the invitation. */
struct token_keys {
	struct dh_secret secret;
	struct dh_public public;
	struct sym_key preshared;
};
DEFINE_WIPE(token_keys)

void token_derive(struct token_keys *out, const struct token *token);
