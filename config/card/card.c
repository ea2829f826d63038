#include "config/card/card.h"

#include "config/value/key_file.h"
#include "config/value/lines.h"
#include "config/value/values.h"
#include "crypto/blake2b.h"
#include "crypto/encoding.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>

#define BEGIN_LINE "-----BEGIN WGD CARD-----"
#define END_LINE "-----END WGD CARD-----"
#define VERSION "1"
#define CHECKSUM_LEN 8
#define BYTES_PER_LINE 48
#define FIELD_LINE_MAX 320

struct digest {
	uint8_t bytes[BLAKE2B_HASH_LEN];
};

struct card_reader {
	struct card *card;
	struct span rest;
	struct line line;
	struct span text; /* Of @line, without what mail put before it. */
	unsigned seen;	  /* A bit for each field. */
	uint8_t checksum[CHECKSUM_LEN];
	struct buffer key_text;
	struct error why;
};

void card_free(struct card *card)
{
	if (!card)
		return;
	free(card->addresses.items);
	free(card->endpoint.host);
	free(card);
}

static void put_fields(struct buffer *out, const struct card *card)
{
	buffer_printf(out, "Version: " VERSION "\nName: %s\nPublicKey: %s\n", card->name,
		      key_to_base64(card->public_key.bytes).text);
	for (size_t i = 0; i < card->addresses.count; i++)
		buffer_printf(out, "Address: %s\n",
			      ip_prefix_format(&card->addresses.items[i]).text);
	if (card->endpoint.host) {
		buffer_append_text(out, "Endpoint: ");
		value_put_endpoint(out, &card->endpoint);
		buffer_append_text(out, "\n");
	}
	if (card->tcp_port)
		buffer_printf(out, "TcpPort: %u\n", card->tcp_port);
}

static int digest_of(struct digest *out, const struct card *card, struct key_id id)
{
	struct buffer text = {0};

	put_fields(&text, card);
	buffer_append(&text, id.bytes, sizeof(id.bytes));
	blake2b_of(out->bytes, NULL, 0, buffer_text(&text), text.len);

	const int result = text.failed ? -ENOMEM : 0;

	buffer_fini(&text);
	return result;
}

static const uint8_t *checksum_in(const struct digest *digest)
{
	return &digest->bytes[sizeof(digest->bytes) - CHECKSUM_LEN];
}

int card_fingerprint(struct fingerprint *out, const struct card *card)
{
	return card_fingerprint_by_id(out, card, key_id_of(&card->rosenpass_key));
}

int card_fingerprint_by_id(struct fingerprint *out, const struct card *card, struct key_id id)
{
	struct digest digest;

	if (digest_of(&digest, card, id))
		return -ENOMEM;
	for (size_t group = 0; group < CARD_FINGERPRINT_LEN / 2; group++) {
		if (group)
			out->text[5 * group - 1] = '-';
		hex_encode(&out->text[5 * group], &digest.bytes[2 * group], 2);
	}
	return 0;
}

bool fingerprint_matches(const struct fingerprint *fingerprint, const char *typed)
{
	for (const char *wanted = fingerprint->text;; wanted++, typed++) {
		wanted += *wanted == '-';
		typed += strspn(typed, "-: \t\r\n");
		if (*wanted != tolower((unsigned char)*typed))
			return false;
		if (!*wanted)
			return true;
	}
}

void card_format(struct buffer *out, const struct card *card)
{
	char line[sodium_base64_ENCODED_LEN(BYTES_PER_LINE, sodium_base64_VARIANT_ORIGINAL)];
	struct digest digest;

	static_assert(MCELIECE_PUBLIC_LEN % BYTES_PER_LINE == 0, "every line is full");
	out->failed |= digest_of(&digest, card, key_id_of(&card->rosenpass_key)) != 0;
	buffer_append_text(out, BEGIN_LINE "\n");
	put_fields(out, card);
	hex_encode(line, checksum_in(&digest), CHECKSUM_LEN);
	buffer_printf(out, "Checksum: %s\n\n", line);
	for (size_t at = 0; at < MCELIECE_PUBLIC_LEN; at += BYTES_PER_LINE)
		buffer_printf(out, "%s\n",
			      sodium_bin2base64(line, sizeof(line), &card->rosenpass_key.bytes[at],
						BYTES_PER_LINE, sodium_base64_VARIANT_ORIGINAL));
	buffer_append_text(out, END_LINE "\n");
}

static int refuse(struct card_reader *reader, const char *cause)
{
	error_set(&reader->why, "%s", cause);
	return -EINVAL;
}

static int read_version(struct card_reader *reader, const char *value)
{
	if (strcmp(value, VERSION) == 0)
		return 0;
	return refuse(reader,
		      "this wgctl reads only version " VERSION "; the card needs a newer one");
}

static int read_name(struct card_reader *reader, const char *value)
{
	int result = value_new_name(value, &reader->why);

	if (!result)
		memcpy(reader->card->name, value, strlen(value) + 1);
	return result;
}

static int read_public_key(struct card_reader *reader, const char *value)
{
	uint8_t *key = reader->card->public_key.bytes;

	if (value_key(key, value, &reader->why))
		return -EINVAL;
	return secret_is_zero(key, KEY_LEN) ? refuse(reader, "the key is all zeros") : 0;
}

static int read_address(struct card_reader *reader, const char *value)
{
	struct ip_prefix address;

	if (reader->card->addresses.count == CARD_ADDRESSES_MAX) {
		error_set(&reader->why, "too many: the limit is %d", CARD_ADDRESSES_MAX);
		return -EINVAL;
	}
	if (value_prefix(&address, value, &reader->why))
		return -EINVAL;
	return prefixes_add(&reader->card->addresses, &address);
}

int card_read_endpoint(struct config_endpoint *out, const char *text, struct error *why)
{
	if (!strchr(text, '%'))
		return value_endpoint(out, text, why);
	error_set(why, "a scope means nothing on another host");
	return -EINVAL;
}

static int read_endpoint(struct card_reader *reader, const char *value)
{
	return card_read_endpoint(&reader->card->endpoint, value, &reader->why);
}

static int read_tcp_port(struct card_reader *reader, const char *value)
{
	return value_port(&reader->card->tcp_port, value, &reader->why);
}

static int read_checksum(struct card_reader *reader, const char *value)
{
	return hex_decode(reader->checksum, CHECKSUM_LEN, value) ? 0 : refuse(reader, "damaged");
}

static const struct {
	const char *name;
	int (*read)(struct card_reader *reader, const char *value);
	bool required, repeats;
} fields[] = {
	{"Version", read_version, true, false},	     {"Name", read_name, true, false},
	{"PublicKey", read_public_key, true, false}, {"Address", read_address, false, true},
	{"Endpoint", read_endpoint, false, false},   {"TcpPort", read_tcp_port, false, false},
	{"Checksum", read_checksum, true, false},
};

static int read_field(struct card_reader *reader, const char *colon)
{
	const struct span key = {reader->text.at, (size_t)(colon - reader->text.at)};
	const struct span value =
		span_trim((struct span){colon + 1, reader->text.len - key.len - 1});
	char copy[FIELD_LINE_MAX] = {0};
	size_t i = 0;

	while (i < ARRAY_LEN(fields) && !span_spells(key, fields[i].name))
		i++;
	if (i == ARRAY_LEN(fields))
		return refuse(
			reader,
			"unknown field; a card has only a name, keys, addresses and an endpoint");
	if (value.len >= sizeof(copy))
		return refuse(reader, "the line is damaged");
	memcpy(copy, value.at, value.len);

	int result = reader->seen & 1U << i && !fields[i].repeats ? refuse(reader, "given twice")
								  : fields[i].read(reader, copy);

	reader->seen |= 1U << i;
	if (result == -EINVAL)
		error_set(&reader->why, "%s: %s", fields[i].name, reader->why.text);
	return result;
}

static int read_key_line(struct card_reader *reader)
{
	for (size_t i = 0; i < reader->text.len; i++) {
		const unsigned char c = (unsigned char)reader->text.at[i];

		if (!isalnum(c) && c != '+' && c != '/' && c != ' ')
			return refuse(reader,
				      "the card is damaged: this is neither a field nor base64");
	}
	buffer_append(&reader->key_text, reader->text.at, reader->text.len);
	return reader->key_text.failed ? -ENOMEM : 0;
}

static bool next_line(struct card_reader *reader)
{
	if (!line_next(&reader->line, &reader->rest))
		return false;
	reader->text = reader->line.text;
	while (reader->text.len && reader->text.at[0] == '>')
		reader->text = span_trim((struct span){reader->text.at + 1, reader->text.len - 1});
	return true;
}

static bool line_is(const struct card_reader *reader, const char *text)
{
	return reader->text.len == strlen(text) && memcmp(reader->text.at, text, strlen(text)) == 0;
}

static bool seek_card(struct card_reader *reader)
{
	while (next_line(reader))
		if (line_is(reader, BEGIN_LINE))
			return true;
	return false;
}

static int check_whole(struct card_reader *reader)
{
	struct digest digest;
	size_t len;

	for (size_t i = 0; i < ARRAY_LEN(fields); i++) {
		if (fields[i].required && !(reader->seen & 1U << i)) {
			error_set(&reader->why, "the card is damaged: it has no %s",
				  fields[i].name);
			return -EINVAL;
		}
	}
	if (sodium_base642bin(reader->card->rosenpass_key.bytes, MCELIECE_PUBLIC_LEN,
			      buffer_text(&reader->key_text), reader->key_text.len, " ", &len, NULL,
			      sodium_base64_VARIANT_ORIGINAL) != 0 ||
	    len != MCELIECE_PUBLIC_LEN)
		return refuse(reader,
			      "the card is damaged: its Rosenpass key has the wrong length");
	if (digest_of(&digest, reader->card, key_id_of(&reader->card->rosenpass_key)))
		return -ENOMEM;
	if (memcmp(checksum_in(&digest), reader->checksum, CHECKSUM_LEN) != 0)
		return refuse(reader, "the card is damaged or was edited: its checksum is wrong");
	return 0;
}

static int read_card(struct card_reader *reader)
{
	const struct span whole = reader->rest;
	int result = 0;

	if (memchr(whole.at, '\0', whole.len))
		return refuse(reader, "not a card: the file is UTF-16 or not text");
	if (!seek_card(reader)) {
		reader->line.number = 0;
		if (memmem(whole.at, whole.len, BEGIN_LINE, strlen(BEGIN_LINE)))
			return refuse(reader, "the card's lines have run together; save it as "
					      "plain text, with LF or CRLF");
		return refuse(reader, "not a card: it has no line " BEGIN_LINE);
	}
	while (!result && next_line(reader) && !line_is(reader, END_LINE) && reader->rest.len) {
		const char *colon = memchr(reader->text.at, ':', reader->text.len);

		result = colon ? read_field(reader, colon) : read_key_line(reader);
	}
	if (!result && !line_is(reader, END_LINE))
		result = refuse(reader, "the card is cut short: it has no line " END_LINE);
	if (!result)
		result = check_whole(reader);
	if (!result && seek_card(reader))
		result = refuse(reader, "a second card; give one at a time");
	return result;
}

int card_parse(struct card *card, const char *path, const char *text, size_t len,
	       struct error *error)
{
	struct card_reader reader = {.card = card, .rest = {text, len}};
	int result = read_card(&reader);

	buffer_fini(&reader.key_text);
	return result ? value_fail(error, path, reader.line.number, result, reader.why.text) : 0;
}
