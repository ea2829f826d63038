/* The kinds of value that files, cards and command lines have in common.
 *
 * A parser returns 0, -ENOMEM, or -EINVAL with the cause in @why. The caller adds the place. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/net/addr.h"
#include "crypto/secret.h"

#include <errno.h>
#include <net/if.h>

#define VALUE_SEPARATORS ", \t\v\f"
#define CONFIG_LIST_MAX (1U << 17) /* Addresses, servers, domains, hooks of one kind. */
#define CONFIG_NAME_MAX 64

struct config_endpoint {
	char *host; /* A name or an address, without brackets or scope. NULL for no endpoint. */
	uint16_t port;
	unsigned line;
	struct endpoint numeric; /* Set if @host is an address. */
	char scope[IFNAMSIZ];	 /* An interface name that @numeric still needs the index of. */
};

struct config_prefixes {
	struct ip_prefix *items;
	size_t count, capacity;
};

/* A user's text for a message: in quotes and cut short, or withheld if it may hold a key. */
struct quoted {
	char text[96];
};
struct quoted value_quote(const char *text);
/* Whether @text holds a run of characters that looks like a key in base64 or hex. */
bool value_may_be_secret(const char *text);
/* The first whole key in a shell @command, in base64 or hex, and its length. NULL if there is none.
 * One that follows "peer " is public, and is passed over. */
const char *value_find_secret(const char *command, size_t *len);

/* Adds the place: sets @error to "PATH:LINE: @cause", or to the words for -ENOMEM, and returns
 * @result. Line 0 is the file as a whole. @cause may be @error->text. */
static inline int value_fail(struct error *error, const char *path, unsigned line, int result,
			     const char *cause)
{
	if (result == -ENOMEM)
		error_set(error, "%s: out of memory", path);
	else if (line)
		error_set(error, "%s:%u: %s", path, line, cause);
	else
		error_set(error, "%s: %s", path, cause);
	return result;
}

/* The cause never quotes @text. */
MUST_USE int value_key(uint8_t out[KEY_LEN], const char *text, struct error *why);
/* "true" or "false", in any case. */
MUST_USE int value_bool(bool *out, const char *text, struct error *why);
/* A number or the name of a UDP service. */
MUST_USE int value_port(uint16_t *out, const char *text, struct error *why);
/* "address[/length]" or "address/netmask", with its host bits. */
MUST_USE int value_prefix(struct ip_prefix *out, const char *text, struct error *why);
/* Adds a list of those, split at commas and blanks, to @out. */
MUST_USE int value_prefixes(struct config_prefixes *out, const char *text, struct error *why);
/* "off", or seconds. */
MUST_USE int value_keepalive(uint16_t *out, const char *text, struct error *why);
/* "host:port" or "[host]:port". Replaces @out, whose @host is the caller's to free. */
MUST_USE int value_endpoint(struct config_endpoint *out, const char *text, struct error *why);
/* 1 to CONFIG_NAME_MAX bytes of UTF-8 that cannot steer a terminal. */
MUST_USE int value_name(const char *text, struct error *why);
/* A name that we would give, or take from a stranger: one that means nothing to a shell either. */
MUST_USE int value_new_name(const char *text, struct error *why);

/* Whether @text, written as a value, would be read back as it is. */
bool value_is_plain(const char *text);
/* Letters, digits, '-', '_' and '.', and not only digits and dots. */
bool value_is_host_name(const char *text);
/* What wg-quick takes for the name of an interface, except "." and "..". */
bool value_is_interface_name(const char *text);

/* Borrows the host of @endpoint. */
static inline struct config_endpoint value_at_port(struct config_endpoint endpoint, uint16_t port)
{
	endpoint.port = endpoint.numeric.port = port;
	return endpoint;
}

/* Appends an endpoint as value_endpoint() reads it, or nothing if it is unset. */
void value_put_endpoint(struct buffer *out, const struct config_endpoint *endpoint);
/* Appends the prefixes, joined by ", ". */
void value_put_prefixes(struct buffer *out, const struct config_prefixes *list);
/* The same in order of value. */
void value_put_sorted(struct buffer *out, const struct config_prefixes *list);

/* Both return 0 or -ENOMEM. */
MUST_USE int prefixes_add(struct config_prefixes *list, const struct ip_prefix *prefix);
/* Makes @out a copy in order of value. Free its @items. */
MUST_USE int prefixes_sorted(struct config_prefixes *out, const struct config_prefixes *list);
/* Clears the host bits, sorts, and drops each prefix that lies within another. */
void prefixes_simplify(struct config_prefixes *list);
/* Where @prefix is in a @sorted list, or NULL. */
const struct ip_prefix *prefixes_find(const struct config_prefixes *sorted,
				      const struct ip_prefix *prefix);
