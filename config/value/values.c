#include "config/value/values.h"

#include "base/bytes.h"
#include "base/number.h"
#include "config/array.h"
#include "crypto/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define DIGITS "0123456789"
#define ALPHANUMERICS DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DOMAIN_MAX 254
#define QUOTED_MAX 80

static bool consists_of(const char *text, const char *set)
{
	return text[strspn(text, set)] == '\0';
}

/* Paths make long runs too, but are nearly all in lower case. */
bool value_may_be_secret(const char *text)
{
	size_t run = 0, unusual = 0;

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (!isalnum(*c) && *c != '+' && *c != '/') {
			run = unusual = 0;
			continue;
		}
		unusual += !islower(*c) && *c != '/';
		if (++run >= 32 && unusual >= 8)
			return true;
	}
	return false;
}

const char *value_find_secret(const char *command, size_t *len)
{
	const size_t word_len = strlen("peer ");

	for (const char *at = command; *at;) {
		const size_t run = strspn(at, ALPHANUMERICS "+/");
		const bool is_base64 = run == KEY_BASE64_LEN - 1 && at[run] == '=';
		const bool is_hex = run == KEY_HEX_LEN && strspn(at, DIGITS "abcdefABCDEF") == run;
		const bool is_public = (size_t)(at - command) >= word_len &&
				       strncmp(at - word_len, "peer ", word_len) == 0;

		*len = run + is_base64;
		if ((is_base64 || is_hex) && !is_public)
			return at;
		at += MAX(run, 1);
	}
	return NULL;
}

struct quoted value_quote(const char *text)
{
	struct quoted out = {"a value that looks like a key"};
	size_t len = strnlen(text, QUOTED_MAX);

	while (len && (text[len] & 0xc0) == 0x80) /* Not in the middle of a character. */
		len--;
	if (!value_may_be_secret(text))
		snprintf(out.text, sizeof(out.text), "\"%.*s%s\"", (int)len, text,
			 text[len] ? "..." : "");
	return out;
}

int value_key(uint8_t out[KEY_LEN], const char *text, struct error *why)
{
	if (key_from_base64(out, text))
		return 0;
	if (strlen(text) == KEY_BASE64_LEN)
		error_set(why, "not a key: it has the right length, but is not valid base64");
	else
		error_set(why, "not a key: it has %zu characters, where a key has %d and ends in =",
			  strlen(text), KEY_BASE64_LEN);
	return -EINVAL;
}

int value_bool(bool *out, const char *text, struct error *why)
{
	*out = strcasecmp(text, "true") == 0;
	if (*out || strcasecmp(text, "false") == 0)
		return 0;
	error_set(why, "%s is neither true nor false", value_quote(text).text);
	return -EINVAL;
}

int value_port(uint16_t *out, const char *text, struct error *why)
{
	uint64_t number;

	if (number_parse(&number, text, UINT16_MAX)) {
		*out = (uint16_t)number;
		return 0;
	}

	const bool may_be_name = isalpha((unsigned char)text[0]) && !value_may_be_secret(text);
	const struct servent *service = may_be_name ? getservbyname(text, "udp") : NULL;

	if (!service) {
		error_set(why, "%s is not a port from 0 to 65535", value_quote(text).text);
		return -EINVAL;
	}
	*out = ntohs((uint16_t)service->s_port);
	return 0;
}

static int read_netmask(struct ip_prefix *out, const char *text, const struct ip_addr *netmask,
			struct error *why)
{
	const uint32_t hosts = ~load_be32(netmask->bytes);
	char address[INET_ADDRSTRLEN + 1];

	snprintf(address, sizeof(address), "%.*s", (int)strcspn(text, "/"), text);
	out->len = (uint8_t)(32 - __builtin_popcount(hosts));
	if (!(hosts & (hosts + 1)) && ip_addr_parse(&out->addr, address) &&
	    out->addr.family == AF_INET)
		return 0;
	error_set(why, "%s is not an IPv4 address with a netmask such as 255.255.255.0",
		  value_quote(text).text);
	return -EINVAL;
}

int value_prefix(struct ip_prefix *out, const char *text, struct error *why)
{
	const char *slash = strchr(text, '/');
	struct ip_addr netmask;

	if (slash && ip_addr_parse(&netmask, slash + 1) && netmask.family == AF_INET)
		return read_netmask(out, text, &netmask, why);

	int result = ip_prefix_parse(out, text);

	if (result == -ERANGE)
		error_set(why, "prefix %.8s is too long for IPv%d", slash,
			  out->addr.family == AF_INET ? 4 : 6);
	else if (result && slash != strrchr(text, '/'))
		error_set(why, "%s is not an address; is a comma missing?", value_quote(text).text);
	else if (result)
		error_set(why, "%s is not an address or address/length", value_quote(text).text);
	return result ? -EINVAL : 0;
}

int value_prefixes(struct config_prefixes *out, const char *text, struct error *why)
{
	char *copy = strdup(text), *rest = copy;
	int result = copy ? 0 : -ENOMEM;

	for (const char *item; !result && (item = strsep(&rest, VALUE_SEPARATORS));) {
		struct ip_prefix prefix;

		if (!*item)
			continue;
		if (out->count == CONFIG_LIST_MAX) {
			error_set(why, "too many: the limit is %u", CONFIG_LIST_MAX);
			result = -EINVAL;
		} else {
			result = value_prefix(&prefix, item, why) ? -EINVAL
								  : prefixes_add(out, &prefix);
		}
	}
	free(copy);
	return result;
}

int value_keepalive(uint16_t *out, const char *text, struct error *why)
{
	uint64_t seconds = 0;

	if (strcasecmp(text, "off") != 0 && !number_parse(&seconds, text, UINT16_MAX)) {
		error_set(why, "%s is not off or a number of seconds up to 65535",
			  value_quote(text).text);
		return -EINVAL;
	}
	*out = (uint16_t)seconds;
	return 0;
}

bool value_is_plain(const char *text)
{
	for (const char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c) || *c == '#' || (*c == ' ' && (c == text || !c[1])))
			return false;
	return true;
}

bool value_is_host_name(const char *text)
{
	return strlen(text) <= DOMAIN_MAX && consists_of(text, ALPHANUMERICS "-_.") &&
	       !consists_of(text, DIGITS ".");
}

bool value_is_interface_name(const char *text)
{
	return strlen(text) < IFNAMSIZ && consists_of(text, ALPHANUMERICS "_=+.-") &&
	       strspn(text, ".") < strlen(text);
}

/* Takes "%scope" off an IPv6 address. */
static bool take_scope(struct config_endpoint *out, char *host)
{
	char *percent = strchr(host, '%');
	uint64_t index;

	if (!percent)
		return true;
	*percent++ = '\0';
	if (number_parse(&index, percent, UINT32_MAX))
		out->numeric.scope_id = (uint32_t)index;
	else if (value_is_interface_name(percent))
		memcpy(out->scope, percent, strlen(percent) + 1);
	else
		return false;
	return strchr(host, ':') != NULL;
}

/* Brings @host, which has room for any address, to its one usual spelling. */
static bool read_host(struct config_endpoint *out, char *host)
{
	if (!take_scope(out, host))
		return false;
	if (ip_addr_parse(&out->numeric.addr, host)) {
		out->numeric.port = out->port;
		memcpy(host, ip_addr_format(&out->numeric.addr).text, INET6_ADDRSTRLEN);
		return true;
	}
	out->numeric = (struct endpoint){0};
	for (char *c = host; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	return value_is_host_name(host);
}

int value_endpoint(struct config_endpoint *out, const char *text, struct error *why)
{
	const bool bracketed = text[0] == '[';
	const char *colon = strrchr(text, ':');
	struct config_endpoint fresh = {0};
	char host[DOMAIN_MAX + 2];

	if (!colon || !colon[1] || (bracketed && colon[-1] != ']')) {
		error_set(why, "%s has no port; write host:port or [IPv6 address]:port",
			  value_quote(text).text);
		return -EINVAL;
	}
	if (value_port(&fresh.port, colon + 1, why))
		return -EINVAL;
	snprintf(host, sizeof(host), "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
	if (!read_host(&fresh, host) || fresh.port == 0) {
		error_set(why, "%s is not host:port or [IPv6 address]:port, with a port above 0",
			  value_quote(text).text);
		return -EINVAL;
	}
	fresh.host = strdup(host);
	if (!fresh.host)
		return -ENOMEM;
	free(out->host);
	*out = fresh;
	return 0;
}

/* The C0 and C1 controls, the line separators, and those that turn the direction of writing. */
static bool is_control(wchar_t c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069) || c > 0x10ffff;
}

int value_name(const char *text, struct error *why)
{
	wchar_t wide[CONFIG_NAME_MAX];
	char *in = (char *)text, *out = (char *)wide;
	size_t in_len = strlen(text), out_len = sizeof(wide);

	if (in_len == 0 || in_len > CONFIG_NAME_MAX) {
		error_set(why, "a name has 1 to %d bytes", CONFIG_NAME_MAX);
		return -EINVAL;
	}

	iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");

	if ((intptr_t)decoder == -1)
		return -ENOMEM;

	bool valid = iconv(decoder, &in, &in_len, &out, &out_len) == 0;

	iconv_close(decoder);
	for (size_t i = 0; i < (sizeof(wide) - out_len) / sizeof(wide[0]); i++)
		valid &= !is_control(wide[i]);
	if (!valid)
		error_set(why, "a name is UTF-8 text without control characters");
	return valid ? 0 : -EINVAL;
}

int value_new_name(const char *text, struct error *why)
{
	for (const char *c = text; *c; c++) {
		if (*c & 0x80 || isalnum((unsigned char)*c))
			continue;
		if (c == text || !strchr(" -_.@", *c) || (*c == ' ' && !c[1])) {
			error_set(why, "a name begins with a letter or digit, and may also hold "
				       "spaces and - _ . @");
			return -EINVAL;
		}
	}
	return value_name(text, why);
}

void value_put_endpoint(struct buffer *out, const struct config_endpoint *endpoint)
{
	if (!endpoint->host)
		return;
	if (endpoint->scope[0])
		buffer_printf(out, "[%s%%%s]:%u", endpoint->host, endpoint->scope, endpoint->port);
	else if (endpoint_is_set(&endpoint->numeric))
		buffer_append_text(out, endpoint_format(&endpoint->numeric).text);
	else
		buffer_printf(out, "%s:%u", endpoint->host, endpoint->port);
}

void value_put_prefixes(struct buffer *out, const struct config_prefixes *list)
{
	for (size_t i = 0; i < list->count; i++)
		buffer_printf(out, "%s%s", i ? ", " : "", ip_prefix_format(&list->items[i]).text);
}

void value_put_sorted(struct buffer *out, const struct config_prefixes *list)
{
	struct config_prefixes sorted;

	out->failed |= prefixes_sorted(&sorted, list) != 0;
	value_put_prefixes(out, &sorted);
	free(sorted.items);
}

int prefixes_add(struct config_prefixes *list, const struct ip_prefix *prefix)
{
	struct ip_prefix *items =
		array_grow(list->items, &list->capacity, list->count, 1, sizeof(*items));

	if (!items)
		return -ENOMEM;
	list->items = items;
	items[list->count++] = *prefix;
	return 0;
}

static int compare_prefixes(const void *a, const void *b)
{
	return ip_prefix_compare(a, b);
}

int prefixes_sorted(struct config_prefixes *out, const struct config_prefixes *list)
{
	*out = (struct config_prefixes){0};
	if (list->count == 0)
		return 0;
	out->items = calloc(list->count, sizeof(*out->items));
	if (!out->items)
		return -ENOMEM;
	out->count = out->capacity = list->count;
	memcpy(out->items, list->items, list->count * sizeof(*out->items));
	qsort(out->items, out->count, sizeof(*out->items), compare_prefixes);
	return 0;
}

void prefixes_simplify(struct config_prefixes *list)
{
	size_t kept = 0;

	if (!list->count)
		return;
	for (size_t i = 0; i < list->count; i++)
		list->items[i] = ip_prefix_network(&list->items[i]);
	qsort(list->items, list->count, sizeof(*list->items), compare_prefixes);
	for (size_t i = 0; i < list->count; i++)
		if (!kept || !ip_prefix_covers(&list->items[kept - 1], &list->items[i]))
			list->items[kept++] = list->items[i];
	list->count = kept;
}

const struct ip_prefix *prefixes_find(const struct config_prefixes *sorted,
				      const struct ip_prefix *prefix)
{
	if (sorted->count == 0)
		return NULL;
	return bsearch(prefix, sorted->items, sorted->count, sizeof(*prefix), compare_prefixes);
}
