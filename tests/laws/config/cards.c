/* Law G1 for cards. A key is far longer than a fuzzer's input, so KEY_MARK stands for its lines. */
#include "config/card/card.h"
#include "config/value/values.h"
#include "tests/laws/config/texts.h"

#include <stdlib.h>
#include <string.h>

#define PATH "peer.card"
#define KEY_MARK "*"

static struct {
	struct fingerprint fingerprint;
	struct buffer head; /* Up to the key. */
	struct buffer key;
} genuine;

static void make_genuine(void)
{
	struct card *card = calloc(1, sizeof(*card));
	struct error error;

	LAW_CHECK(card);
	memcpy(card->name, "hub", sizeof("hub"));
	memset(&card->public_key, 1, sizeof(card->public_key));
	memset(&card->rosenpass_key, 2, sizeof(card->rosenpass_key));
	LAW_CHECK(value_prefixes(&card->addresses, "10.7.0.1/24, fd00::1/64", &error) == 0);
	LAW_CHECK(value_endpoint(&card->endpoint, "vpn.example.org:51820", &error) == 0);
	LAW_CHECK(card_fingerprint(&genuine.fingerprint, card) == 0);
	card_format(&genuine.head, card);
	card_free(card);

	const char *key = strstr(genuine.head.data, "\n\n") + 2;

	buffer_append(&genuine.key, key, (size_t)(strstr(key, "\n-----END") - key));
	buffer_truncate(&genuine.head, (size_t)(key - genuine.head.data));
}

static void make_card(struct buffer *out)
{
	buffer_printf(out, "Hello,\n%s" KEY_MARK "\n-----END WGD CARD-----\nBye\n",
		      genuine.head.data);
}

static void put_key(struct buffer *out, const struct buffer *text)
{
	const char *mark = memchr(buffer_text(text), KEY_MARK[0], text->len);
	const size_t before = mark ? (size_t)(mark - text->data) : text->len;

	buffer_append(out, text->data, before);
	if (!mark)
		return;
	buffer_append(out, genuine.key.data, genuine.key.len);
	buffer_append(out, mark + 1, text->len - before - 1);
}

/* Damage does not pass a checksum of 64 bits, so whatever is taken is the genuine card. */
LAW(G1, a_card_is_the_genuine_one_or_is_refused, 150)
{
	struct buffer outline = {0}, text = {0};
	struct card *card = calloc(1, sizeof(*card));
	struct fingerprint fingerprint;
	struct error error;

	if (!genuine.key.len)
		make_genuine();
	text_draw(&outline, make_card);
	put_key(&text, &outline);

	char *exact = text_exact(&text);
	const int result = card_parse(card, PATH, exact, text.len, &error);

	if (result) {
		check_refusal(result, &error, PATH, &text);
	} else {
		LAW_CHECK(card_fingerprint(&fingerprint, card) == 0);
		LAW_CHECK(strcmp(fingerprint.text, genuine.fingerprint.text) == 0);
		LAW_CHECK(strcmp(card->name, "hub") == 0 && card->addresses.count == 2);
	}
	free(exact);
	card_free(card);
	buffer_fini(&outline);
	buffer_fini(&text);
}
