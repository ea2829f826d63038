/* A card: all that one host must tell another to become its peer, and no secret.
 *
 *	-----BEGIN WGD CARD-----
 *	Version: 1
 *	Name: hub
 *	PublicKey: BASE64
 *	Address: 10.7.0.1/24		(one line for each)
 *	Endpoint: vpn.example.org:51820	(if it has one)
 *	TcpPort: 443                      (if it has one; wgd 0.1.0 refuses it)
 *	Checksum: 16 hex digits
 *
 *	The Rosenpass public key, in lines of base64.
 *	-----END WGD CARD-----
 *
 * What mail does is undone: text round the card, CRLF, empty lines, indenting and '>' are ignored.
 *
 * The digest is BLAKE2b-256 of the lines from Version to TcpPort, as written here with LF, and the
 * Rosenpass key's id. Its first 20 bytes are the fingerprint, which people compare by another way
 * than the card came. Its last 8 are the checksum, which shows only accidents. */
#pragma once

#include "config/file/config.h"
#include "config/request/request.h"

#define CARD_FILE_MAX (4U << 20)
#define CARD_ADDRESSES_MAX 16
#define CARD_FINGERPRINT_LEN 20

struct card {
	char name[CONFIG_NAME_MAX + 1]; /* Passes value_new_name(). */
	struct dh_public public_key;
	struct config_prefixes addresses;
	struct config_endpoint endpoint; /* Has no scope. */
	uint16_t tcp_port;		 /* At the same host, or 0. */
	struct mceliece_public rosenpass_key;
};

/* Hex digits in groups of four. */
struct fingerprint {
	char text[CARD_FINGERPRINT_LEN / 2 * sizeof("0123")];
};

/* Takes a card from calloc(). Accepts NULL. */
void card_free(struct card *card);

/* A card is a stranger's input. Fills a zeroed @card and returns 0, or returns -ENOMEM or -EINVAL
 * with @error set to "PATH:LINE: cause". */
MUST_USE int card_parse(struct card *card, const char *path, const char *text, size_t len,
			struct error *error);
void card_format(struct buffer *out, const struct card *card);

/* As value_endpoint(), but without a scope. */
MUST_USE int card_read_endpoint(struct config_endpoint *out, const char *text, struct error *why);

/* Returns 0 or -ENOMEM. */
MUST_USE int card_fingerprint(struct fingerprint *out, const struct card *card);
/* The same for a card that has only the @id of its Rosenpass key. */
MUST_USE int card_fingerprint_by_id(struct fingerprint *out, const struct card *card,
				    struct key_id id);
/* Whether @typed is all of @fingerprint, whatever its letter case, blanks, dashes and colons. */
bool fingerprint_matches(const struct fingerprint *fingerprint, const char *typed);
