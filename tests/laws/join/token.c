/* A token gives back what went in, and a damaged one gives nothing. */
#include "config/card/token.h"
#include "base/bytes.h"
#include "config/value/times.h"
#include "crypto/blake2b.h"
#include "crypto/encoding.h"
#include "tests/laws/law.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static void draw_prefixes(struct config_prefixes *list, size_t count)
{
	while (count--) {
		struct ip_prefix prefix = {.addr.family = law_bool() ? AF_INET : AF_INET6};

		law_draw(prefix.addr.bytes, ip_addr_len(&prefix.addr));
		prefix.len = (uint8_t)law_below(8 * ip_addr_len(&prefix.addr) + 1);
		LAW_CHECK(prefixes_add(list, &prefix) == 0);
	}
}

static void draw_token(struct token *token, struct buffer *line)
{
	struct error why;

	*token = (struct token){.inviter = calloc(1, sizeof(struct card)),
				.expires = 1 + (int64_t)law_below(UINT32_MAX),
				.name = "ana-laptop",
				.keepalive_s = (uint16_t)law_u64()};
	law_draw(&token->inviter->public_key, KEY_LEN);
	law_draw(&token->secret, KEY_LEN);
	token->secret.bytes[0] = token->inviter->public_key.bytes[0] = 1;
	law_draw(&token->rosenpass_id, law_bool() ? KEY_LEN : 0);
	snprintf(token->inviter->name, sizeof(token->inviter->name), "%s", law_bool() ? "hub" : "");
	snprintf(token->dns, sizeof(token->dns), "%s", law_bool() ? "10.7.0.1" : "");
	LAW_CHECK(!card_read_endpoint(law_bool() ? &token->endpoint : &token->inviter->endpoint,
				      law_bool() ? "vpn.example.org:51820" : "[2001:db8::1]:1",
				      &why));
	draw_prefixes(&token->inviter->addresses, law_below(3));
	draw_prefixes(&token->addresses, 1 + law_below(2));
	for (size_t i = 0; i < token->addresses.count; i++)
		token->addresses.items[i] = ip_prefix_of_host(&token->addresses.items[i].addr);
	draw_prefixes(&token->routes, 1 + law_below(2));
	LAW_CHECK(token_format(line, token, &why) == 0);
}

LAW(J5, a_token_survives_white_space_and_shows_any_other_change, 300)
{
	CLEANUP(buffer_fini) struct buffer line = {0}, strewn = {0}, again = {0};
	CLEANUP(token_fini) struct token token, read;
	struct error why;

	draw_token(&token, &line);
	LAW_CHECK(line.len > 100 && line.len < 400);
	for (size_t i = 0; i < line.len; i++)
		buffer_printf(&strewn, "%c%s", line.data[i], law_below(20) ? "" : "\r\n> ");
	LAW_CHECK(token_parse(&read, strewn.data, strewn.len, &why) == 0);
	LAW_CHECK(token_format(&again, &read, &why) == 0 && strcmp(again.data, line.data) == 0);
	LAW_CHECK(read.expires == token.expires && read.routes.count == token.routes.count &&
		  memcmp(&read.secret, &token.secret, KEY_LEN) == 0);
	token_fini(&read);
	LAW_CHECK(token_parse(&read, line.data, law_below(line.len), &why) == -EAGAIN);

	char *typo = &line.data[law_below(line.len)];

	*typo = *typo == 'A' ? 'B' : 'A';
	LAW_CHECK(token_parse(&read, line.data, line.len, &why) < 0);
}

/* The checksum is made right, so that the fields are reached. */
LAW(G1, any_token_gives_plain_values_or_an_error, 2000)
{
	CLEANUP(buffer_fini) struct buffer line = {0};
	CLEANUP(token_fini) struct token token;
	uint8_t bytes[1024];
	char text[sizeof(TOKEN_PREFIX) + URL64_LEN(sizeof(bytes))] = TOKEN_PREFIX;
	uint8_t hash[BLAKE2B_HASH_LEN];
	size_t len = 3 + law_rest(&bytes[3], sizeof(bytes) - 7);
	struct error why;

	if (len == 3) {
		draw_token(&token, &line);
		token_fini(&token);
		len = (line.len - strlen(TOKEN_PREFIX)) * 3 / 4;
		LAW_CHECK(url64_decode(bytes, len, line.data + strlen(TOKEN_PREFIX)));
		LAW_CHECK(len > 64);
		len -= 4;
		bytes[3 + law_below(len - 3)] = (uint8_t)law_u64();
	}
	store_le16(bytes, (uint16_t)(len + 4));
	bytes[2] = bytes[0] ^ bytes[1] ^ 0xa5;
	blake2b_of(hash, NULL, 0, bytes, len);
	memcpy(&bytes[len], hash, 4);
	url64_encode(&text[strlen(TOKEN_PREFIX)], bytes, len + 4);
	if (token_parse(&token, text, strlen(text), &why))
		return;

	const char *const texts[] = {token.name, token.inviter->name, token.dns,
				     token_endpoint(&token)->host};

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		LAW_CHECK(!strpbrk(texts[i], "\n\r\033#=$`;"));
}

LAW(J5, a_time_reads_back_in_any_zone, 300)
{
	static const char *const wrong[] = {"",
					    "2030-01-31",
					    "2030-01-31T17:00:00",
					    "2030-02-30T00:00:00Z",
					    "1969-12-31T23:59:59Z",
					    "2030-01-31T17:00:00Z1"};
	const int64_t time = 86400 + (int64_t)law_below(UINT32_MAX), hours = (int64_t)law_below(13);
	struct error why;
	char text[64];
	int64_t read;

	LAW_CHECK(!value_time(&read, value_format_time(time).text, &why) && read == time);
	snprintf(text, sizeof(text), "%.19s.25-%02d:30",
		 value_format_time(time - hours * 3600 - 1800).text, (int)hours);
	LAW_CHECK(!value_time(&read, text, &why) && read == time);
	LAW_CHECK(value_time(&read, wrong[law_below(ARRAY_LEN(wrong))], &why) == -EINVAL);
}
