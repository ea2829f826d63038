#include "daemon/wgctl/peer/applicant.h"

#include "crypto/encoding.h"
#include "crypto/secret.h"
#include "daemon/wgctl/cli/fields.h"

#include <stdlib.h>
#include <string.h>

static int read_card(struct applicant *applicant, struct interface_dir *dir, const char *path)
{
	const char *wanted = call_value(dir->call, "fingerprint");
	const char *label = strcmp(path, "-") == 0 ? "standard input" : path;
	CLEANUP(buffer_fini) struct buffer text = {0};
	int result = dir_read_input(dir, &text, path, CARD_FILE_MAX);

	if (!result)
		result = card_parse(applicant->card, label, buffer_text(&text), text.len,
				    &dir->error);
	if (!result)
		result = card_fingerprint(&applicant->fingerprint, applicant->card);
	if (!result && wanted && !fingerprint_matches(&applicant->fingerprint, wanted))
		return dir_refuse(dir, "%s has the fingerprint %s, not the one given", label,
				  applicant->fingerprint.text);
	return result;
}

int applicant_read(struct applicant *applicant, struct interface_dir *dir)
{
	const char *path = call_operand(dir->call, 1), *key = call_value(dir->call, "public-key");

	*applicant = (struct applicant){.card = calloc(1, sizeof(struct card)),
					.has_card = path != NULL};
	if (!path == !key)
		return dir_refuse(dir, "give either a card or --public-key");
	if (path)
		return read_card(applicant, dir, path);
	if (call_has(dir->call, "fingerprint") || call_has(dir->call, "optional"))
		return dir_refuse(dir, "--fingerprint and --optional are for a card");
	if (value_key(applicant->card->public_key.bytes, key, &dir->error))
		return dir_option(dir, "public-key", -EINVAL);
	return secret_is_zero(&applicant->card->public_key, KEY_LEN)
		       ? dir_refuse(dir, "--public-key is zero")
		       : 0;
}

void applicant_fini(struct applicant *applicant)
{
	card_free(applicant->card);
}

void applicant_show(const struct applicant *applicant, const struct interface_dir *dir)
{
	CLEANUP(buffer_fini) struct buffer addresses = {0}, endpoint = {0};
	const struct card *card = applicant->card;

	value_put_prefixes(&addresses, &card->addresses);
	value_put_endpoint(&endpoint, &card->endpoint);
	if (card->tcp_port)
		buffer_printf(&endpoint, "%sTCP port %u", endpoint.len ? ", and " : "",
			      card->tcp_port);
	dir_say(dir,
		"Name:        %s\nPublic key:  %s\nAddresses:   %s\nEndpoint:    %s\nFingerprint: "
		"%s\n",
		card->name, key_to_base64(card->public_key.bytes).text,
		addresses.len ? addresses.data : NONE,
		endpoint.len ? show_text(endpoint.data).text : NONE, applicant->fingerprint.text);
}

json_t *applicant_json(const struct applicant *applicant)
{
	CLEANUP(buffer_fini) struct buffer endpoint = {0};
	const struct card *card = applicant->card;

	value_put_endpoint(&endpoint, &card->endpoint);
	return applicant->has_card
		       ? json_pack("{s:s, s:o, s:s?, s:o?, s:s}", "name", card->name, "addresses",
				   prefixes_json(&card->addresses), "endpoint",
				   endpoint.len ? endpoint.data : NULL, "tcp_port",
				   card->tcp_port ? json_integer(card->tcp_port) : NULL,
				   "fingerprint", applicant->fingerprint.text)
		       : json_null();
}
