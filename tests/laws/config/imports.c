/* Law G1 for the set-ups of stock Rosenpass. */
#include "config/import/import.h"
#include "config/value/values.h"
#include "tests/laws/config/texts.h"

#include <stdlib.h>
#include <string.h>

#define PATH "rp.toml"
#define WORDS_MAX 256

/* What wgctl relies on. */
static void check_import(const struct import *import)
{
	LAW_CHECK(import->secret_key && import->public_key);
	LAW_CHECK(!import->device[0] || value_is_interface_name(import->device));
	for (size_t i = 0; i < import->peer_count; i++) {
		const struct import_peer *peer = &import->peers[i];

		LAW_CHECK(peer->public_key);
		LAW_CHECK(!peer->organization == !peer->labels);
		LAW_CHECK(!peer->labels ||
			  (value_is_plain(peer->labels) && peer->labels[0] == ','));
		LAW_CHECK(!peer->endpoint.host || peer->endpoint.port);
		LAW_CHECK(!peer->rosenpass_endpoint.host || peer->rosenpass_endpoint.port);
	}
}

static void make_toml(struct buffer *out)
{
	static const char *const extras[] = {
		"endpoint = \"host.example:9999\"\n",
		"pre_shared_key = 'p\\sk' # shared\r\n",
		"key_out = \"a \\\"b\\\"\"\n",
		"device = \"wg0\"\npeer = \"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE=\"\n",
		"extra_params = [\n\"allowed-ips\", '::/0,::1', # all\n'endpoint', 'a:1',]\n",
		"protocol_version = \"V03\"\n",
		"osk_organization = \"example.org\"\nosk_label = [\"a\", \"b\"]\n",
	};

	buffer_append_text(out, "secret_key = \"sk\"\n\"public_key\" = 'pk'\n"
				"listen = [\"[::]:9999\", \"0.0.0.0:9999\"]\n");
	if (law_bool())
		buffer_append_text(out, "[api]\nlisten_path = []\n");
	for (uint64_t count = law_below(3); count > 0; count--) {
		buffer_append_text(out, "\n[[peers]]\npublic_key = \"its\"\n");
		for (size_t i = 0; i < ARRAY_LEN(extras); i++)
			buffer_append_text(out, law_bool() ? extras[i] : "");
	}
}

LAW(G1, a_toml_file_is_read_or_refused, 4000)
{
	struct import import = {0};
	struct buffer text = {0};
	struct error error;

	text_draw(&text, make_toml);

	char *exact = text_exact(&text);
	const int result = import_parse_toml(&import, PATH, exact, text.len, &error);

	free(exact);
	if (result)
		check_refusal(result, &error, PATH, &text);
	else
		check_import(&import);
	import_fini(&import);
	buffer_fini(&text);
}

static void make_words(struct buffer *out)
{
	buffer_append_text(out, "ours dev rp0 listen 192.0.2.1:9999");
	for (uint64_t count = law_below(3); count > 0; count--)
		buffer_append_text(out, " peer its endpoint [::1]:65534 persistent-keepalive 25"
					" allowed-ips fd00::2,10.0.0.0/8");
}

LAW(G1, arguments_of_rp_are_read_or_refused, 2000)
{
	struct import import = {0};
	struct buffer text = {0};
	struct error error;
	char *words[WORDS_MAX];
	size_t count = 0;

	text_draw(&text, make_words);
	for (char *rest = text.data; rest && count < WORDS_MAX;)
		words[count++] = strsep(&rest, " ");

	const int result = import_parse_rp(&import, words, count, &error);

	if (result)
		check_refusal(result, &error, "rp exchange", &text);
	else
		check_import(&import);
	import_fini(&import);
	buffer_fini(&text);
}
