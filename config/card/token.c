#include "config/card/token.h"

#include "base/bytes.h"
#include "crypto/blake2b.h"
#include "crypto/encoding.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

/* The head is four characters by itself, so that it can be read before the rest has come. */
#define HEAD_LEN 3
#define CHECKSUM_LEN 4
#define BYTES_MAX ((TOKEN_TEXT_MAX - sizeof(TOKEN_PREFIX)) / 4 * 3)

#define DAMAGED "the token is mistyped or damaged; copy it again"

/* The numbers are the format's. A reader passes over unknown ones from FIELD_OPTIONAL on. */
enum field {
	FIELD_KEY = 1,
	FIELD_SECRET,
	FIELD_EXPIRES,
	FIELD_ROSENPASS_ID,
	FIELD_INVITER_NAME,
	FIELD_INVITER_ADDRESS,
	FIELD_INVITER_ENDPOINT,
	FIELD_ENDPOINT,
	FIELD_NAME,
	FIELD_ADDRESS,
	FIELD_ROUTE,
	FIELD_DNS,
	FIELD_KEEPALIVE,
	FIELD_TCP_PORT,
	FIELD_OPTIONAL = 128,
};

void token_fini(struct token *token)
{
	card_free(token->inviter);
	free(token->endpoint.host);
	free(token->addresses.items);
	free(token->routes.items);
	secret_wipe(token, sizeof(*token));
}

void token_derive(struct token_keys *out, const struct token *token)
{
	static const char for_key[] = "wgd invitation key", for_psk[] = "wgd invitation psk";

	blake2b_of(out->secret.bytes, token->secret.bytes, KEY_LEN, for_key, strlen(for_key));
	blake2b_of(out->preshared.bytes, token->secret.bytes, KEY_LEN, for_psk, strlen(for_psk));
	dh_clamp(&out->secret);
	dh_derive_public(&out->public, &out->secret);
}

/* An empty value is left out. */
static void put(struct buffer *out, enum field field, const void *value, size_t len)
{
	if (!len)
		return;
	buffer_append(out, (const uint8_t[]){(uint8_t)field, (uint8_t)MIN(len, UINT8_MAX)}, 2);
	buffer_append(out, value, MIN(len, UINT8_MAX));
}

static void put_prefixes(struct buffer *out, enum field field, const struct config_prefixes *list)
{
	for (size_t i = 0; i < list->count; i++) {
		uint8_t value[1 + 16] = {list->items[i].len};

		memcpy(&value[1], list->items[i].addr.bytes, 16);
		put(out, field, value, 1 + ip_addr_len(&list->items[i].addr));
	}
}

static void put_endpoint(struct buffer *out, enum field field,
			 const struct config_endpoint *endpoint)
{
	CLEANUP(buffer_fini) struct buffer text = {0};

	value_put_endpoint(&text, endpoint);
	out->failed |= text.failed || text.len > UINT8_MAX;
	put(out, field, text.data, text.len);
}

static void put_fields(struct buffer *out, const struct token *token)
{
	const struct card *inviter = token->inviter;
	uint8_t expires[8], keepalive[2], tcp_port[2];

	store_le64(expires, (uint64_t)token->expires);
	store_le16(keepalive, token->keepalive_s);
	put(out, FIELD_KEY, &inviter->public_key, KEY_LEN);
	put(out, FIELD_SECRET, &token->secret, KEY_LEN);
	put(out, FIELD_EXPIRES, expires, 5);
	put(out, FIELD_ROSENPASS_ID, &token->rosenpass_id,
	    token_has_rosenpass(token) ? KEY_LEN : 0);
	put(out, FIELD_INVITER_NAME, inviter->name, strlen(inviter->name));
	put_prefixes(out, FIELD_INVITER_ADDRESS, &inviter->addresses);
	put_endpoint(out, FIELD_INVITER_ENDPOINT, &inviter->endpoint);
	put_endpoint(out, FIELD_ENDPOINT, &token->endpoint);
	put(out, FIELD_NAME, token->name, strlen(token->name));
	put_prefixes(out, FIELD_ADDRESS, &token->addresses);
	put_prefixes(out, FIELD_ROUTE, &token->routes);
	put(out, FIELD_DNS, token->dns, strlen(token->dns));
	put(out, FIELD_KEEPALIVE, keepalive, sizeof(keepalive));
	store_le16(tcp_port, inviter->tcp_port);
	put(out, FIELD_TCP_PORT, tcp_port, inviter->tcp_port ? sizeof(tcp_port) : 0);
}

static uint8_t check_byte_of(size_t len)
{
	return (uint8_t)(len ^ len >> 8 ^ 0xa5);
}

int token_format(struct buffer *out, const struct token *token, struct error *why)
{
	CLEANUP(buffer_fini) struct buffer bytes = {0};
	CLEANUP(token_fini) struct token again = {0};
	const size_t start = out->len;
	uint8_t hash[BLAKE2B_HASH_LEN];

	buffer_append(&bytes, (const uint8_t[HEAD_LEN]){0}, HEAD_LEN);
	put_fields(&bytes, token);

	const size_t len = bytes.len + CHECKSUM_LEN;

	if (bytes.failed || len > BYTES_MAX) {
		error_set(why, "the token would be longer than %d characters; give fewer --routes",
			  TOKEN_TEXT_MAX);
		return -EINVAL;
	}
	store_le16((uint8_t *)bytes.data, (uint16_t)len);
	bytes.data[2] = (char)check_byte_of(len);
	blake2b_of(hash, NULL, 0, bytes.data, bytes.len);
	buffer_append(&bytes, hash, CHECKSUM_LEN);
	buffer_append_text(out, TOKEN_PREFIX);

	char *text = buffer_reserve(out, URL64_LEN(len) + 1);

	if (!text || bytes.failed)
		return -ENOMEM;
	url64_encode(text, bytes.data, len);
	buffer_commit(out, URL64_LEN(len));
	return token_parse(&again, out->data + start, out->len - start, why);
}

/* A field's value. Those that are text have no NUL in them. */
struct value {
	size_t len;
	uint8_t bytes[UINT8_MAX + 1];
};
DEFINE_WIPE(value)

static int take_bytes(void *out, size_t len, const struct value *value)
{
	memcpy(out, value->bytes, len);
	return value->len == len ? 0 : -EINVAL;
}

static const char *text_of(const struct value *value)
{
	return memchr(value->bytes, 0, value->len) ? "" : (const char *)value->bytes;
}

static int take_name(char out[CONFIG_NAME_MAX + 1], const struct value *value, struct error *why)
{
	const int result = value_new_name(text_of(value), why);

	if (!result)
		memcpy(out, value->bytes, value->len + 1);
	return result;
}

static int take_prefix(struct config_prefixes *out, const struct value *value)
{
	const struct ip_prefix prefix = {
		ip_addr_from(value->len == 1 + 4 ? AF_INET : AF_INET6, &value->bytes[1]),
		value->bytes[0]};
	const size_t addr_len = ip_addr_len(&prefix.addr);

	return value->len == 1 + addr_len && prefix.len <= 8 * addr_len ? prefixes_add(out, &prefix)
									: -EINVAL;
}

static int take_dns(struct token *token, const struct value *value)
{
	for (size_t i = 0; i < value->len; i++)
		if (!value->bytes[i] ||
		    !(isalnum(value->bytes[i]) || strchr(".:,~_- ", value->bytes[i])))
			return -EINVAL;
	memcpy(token->dns, value->bytes, value->len + 1);
	return 0;
}

static int take_field(struct token *token, uint8_t field, const struct value *value,
		      struct error *why)
{
	struct card *inviter = token->inviter;

	switch (field) {
	case FIELD_KEY:
		return take_bytes(&inviter->public_key, KEY_LEN, value);
	case FIELD_SECRET:
		return take_bytes(&token->secret, KEY_LEN, value);
	case FIELD_EXPIRES:
		token->expires = (int64_t)load_le64(value->bytes);
		return value->len == 5 ? 0 : -EINVAL;
	case FIELD_ROSENPASS_ID:
		return take_bytes(&token->rosenpass_id, KEY_LEN, value);
	case FIELD_INVITER_NAME:
		return take_name(inviter->name, value, why);
	case FIELD_INVITER_ADDRESS:
		return take_prefix(&inviter->addresses, value);
	case FIELD_INVITER_ENDPOINT:
		return card_read_endpoint(&inviter->endpoint, text_of(value), why);
	case FIELD_ENDPOINT:
		return card_read_endpoint(&token->endpoint, text_of(value), why);
	case FIELD_NAME:
		return take_name(token->name, value, why);
	case FIELD_ADDRESS:
		return value->bytes[0] == 8 * (value->len - 1)
			       ? take_prefix(&token->addresses, value)
			       : -EINVAL;
	case FIELD_ROUTE:
		return take_prefix(&token->routes, value);
	case FIELD_DNS:
		return take_dns(token, value);
	case FIELD_KEEPALIVE:
		token->keepalive_s = load_le16(value->bytes);
		return value->len == 2 ? 0 : -EINVAL;
	case FIELD_TCP_PORT:
		inviter->tcp_port = load_le16(value->bytes);
		return value->len == 2 ? 0 : -EINVAL;
	default:
		return field >= FIELD_OPTIONAL ? 0 : -ENOTSUP;
	}
}

static int take_fields(struct token *token, const uint8_t *at, const uint8_t *end,
		       struct error *why)
{
	int result = (token->inviter = calloc(1, sizeof(*token->inviter))) ? 0 : -ENOMEM;

	for (; !result && end - at >= 2 && end - at - 2 >= at[1]; at += 2 + at[1]) {
		WIPED(value) value = {.len = at[1]};

		memcpy(value.bytes, &at[2], value.len);
		result = take_field(token, at[0], &value, why);
	}
	if (result == -ENOMEM)
		return result;
	if (!result && at == end && token->expires && *token->name && token->addresses.count &&
	    token->routes.count && token_endpoint(token)->host &&
	    !secret_is_zero(&token->secret, KEY_LEN) &&
	    !secret_is_zero(&token->inviter->public_key, KEY_LEN))
		return 0;
	error_set(why, result == -ENOTSUP ? "the token is from a newer wgd; upgrade this host"
					  : "the token has a value that is missing or not allowed");
	return -EINVAL;
}

static int refuse(struct error *why, int result, const char *cause)
{
	error_set(why, "%s", cause);
	return result;
}

/* @text holds only the characters of base64. */
static int decode(struct token *out, const struct buffer *text, struct error *why)
{
	CLEANUP(buffer_fini) struct buffer room = {0};
	uint8_t *bytes = (uint8_t *)buffer_reserve(&room, BYTES_MAX), hash[BLAKE2B_HASH_LEN];
	size_t len = HEAD_LEN;

	if (!bytes || text->failed)
		return -ENOMEM;
	buffer_commit(&room, BYTES_MAX);
	if (text->len >= URL64_LEN(HEAD_LEN)) {
		len = url64_decode(bytes, HEAD_LEN, text->data) ? load_le16(bytes) : 0;
		if (len < HEAD_LEN + CHECKSUM_LEN || len > BYTES_MAX ||
		    bytes[2] != check_byte_of(len))
			return refuse(why, -EINVAL, DAMAGED);
	}
	if (text->len < URL64_LEN(len))
		return refuse(why, -EAGAIN, "the token is cut short; copy all of it");
	if (!url64_decode(bytes, len, text->data))
		return refuse(why, -EINVAL, DAMAGED);
	len -= CHECKSUM_LEN;
	blake2b_of(hash, NULL, 0, bytes, len);
	if (memcmp(hash, &bytes[len], CHECKSUM_LEN) != 0)
		return refuse(why, -EINVAL, DAMAGED);
	return take_fields(out, &bytes[HEAD_LEN], &bytes[len], why);
}

int token_parse(struct token *out, const char *text, size_t len, struct error *why)
{
	CLEANUP(buffer_fini) struct buffer bare = {0};

	*out = (struct token){0};
	for (size_t i = 0; i < len; i++)
		if ((isascii(text[i]) && isalnum((unsigned char)text[i])) || text[i] == '-' ||
		    text[i] == '_')
			buffer_append(&bare, &text[i], 1);

	const char *start = strcasestr(buffer_text(&bare), TOKEN_PREFIX);

	if (!start && !bare.failed)
		return refuse(why, -EAGAIN, "that is no token: one begins with " TOKEN_PREFIX);
	if (start)
		buffer_consume(&bare, (size_t)(start - bare.data) + strlen(TOKEN_PREFIX));

	const int result = decode(out, &bare, why);

	if (result)
		token_fini(out);
	return result == -ENOMEM ? refuse(why, result, "out of memory") : result;
}
