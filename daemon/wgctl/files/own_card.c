#include "daemon/wgctl/files/own_card.h"

#include "base/file.h"
#include "base/log.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/files/keygen.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A card that is ready to be written. */
struct issue {
	struct card *card;
	struct config config; /* The file as it is about to be. */
	struct buffer text;
	struct fingerprint fingerprint;
};

static void issue_fini(struct issue *issue)
{
	card_free(issue->card);
	config_fini(&issue->config);
	buffer_fini(&issue->text);
}

/* The name and the endpoint are kept in comments, so that the card comes out the same again. */
int own_card_note_identity(struct interface_dir *dir)
{
	const char *name = call_value(dir->call, "name");
	const char *address = call_value(dir->call, "endpoint");
	struct config_endpoint endpoint = {0};
	char host[HOST_NAME_MAX + 1] = {0};

	if (!name && !dir->edit.config.name) {
		const bool usable = gethostname(host, sizeof(host) - 1) == 0 &&
				    value_new_name(host, &dir->error) == 0;

		name = usable ? host : "host";
	}

	int result = name ? dir_option(dir, "name", value_new_name(name, &dir->error)) : 0;

	if (name)
		config_edit_set(&dir->edit, CONFIG_INTERFACE, "# Name", name);
	if (!result && address)
		result = dir_option(dir, "endpoint",
				    card_read_endpoint(&endpoint, address, &dir->error));
	config_edit_set_endpoint(&dir->edit, CONFIG_INTERFACE, "# PublicEndpoint", &endpoint);
	free(endpoint.host);
	return result;
}

int own_card_describe(struct interface_dir *dir, struct card *card, const struct config *config)
{
	int result = 0;

	if (config->name && value_new_name(config->name, &(struct error){0}) == 0)
		snprintf(card->name, sizeof(card->name), "%s", config->name);
	if (config->public_endpoint)
		result = card_read_endpoint(&card->endpoint, config->public_endpoint, &dir->error);
	if (result)
		return value_fail(&dir->error, "# PublicEndpoint", 0, result, dir->error.text);
	card->tcp_port = config->tcp_port;
	for (size_t i = 0; !result && i < MIN(config->addresses.count, CARD_ADDRESSES_MAX); i++)
		result = prefixes_add(&card->addresses, &config->addresses.items[i]);
	return result ? result : dir_public_key(dir, &card->public_key, config);
}

static int fill_card(struct interface_dir *dir, struct card *card, const struct config *config)
{
	int result = value_new_name(config->name ? config->name : "", &dir->error);

	if (result)
		return value_fail(&dir->error, "# Name", 0, result, dir->error.text);
	result = own_card_describe(dir, card, config);
	if (card->endpoint.host && !config->listen_port)
		log_warning("the card has an endpoint, but %s has no ListenPort for it",
			    config->path);
	if (config->addresses.count > CARD_ADDRESSES_MAX)
		log_warning("a card holds only the first %d addresses", CARD_ADDRESSES_MAX);
	return result ? result
		      : config_read_key(config, &card->rosenpass_key, &config->rosenpass_key,
					&dir->error);
}

static int prepare_card(struct interface_dir *dir, struct issue *issue)
{
	int result = config_edit_render(&dir->edit, &issue->text, &issue->config, &dir->error);

	buffer_fini(&issue->text);
	if (!result)
		result = config_resolve(&issue->config, &dir->error);
	if (result)
		return result;
	issue->card = calloc(1, sizeof(*issue->card));
	result = fill_card(dir, issue->card, &issue->config);
	if (result)
		return result;
	card_format(&issue->text, issue->card);
	return card_fingerprint(&issue->fingerprint, issue->card);
}

static void announce(struct interface_dir *dir, const struct issue *issue, const char *path)
{
	dir_say(dir, "Card: %s\nFingerprint: %s\n%s", show_text(path).text, issue->fingerprint.text,
		dir->has_changed ? "" : "Nothing has changed.\n");
	dir_summarise(dir, json_pack("{s:o?, s:s, s:s, s:s}", "card", json_string(path), "name",
				     issue->card->name, "public_key",
				     key_to_base64(issue->card->public_key.bytes).text,
				     "fingerprint", issue->fingerprint.text));
}

static int write_card(struct interface_dir *dir, const char *path, const struct buffer *text)
{
	CLEANUP(buffer_fini) struct buffer old = {0};

	if (file_read(&old, NULL, path, CARD_FILE_MAX, &dir->error) == 0 &&
	    strcmp(buffer_text(&old), text->data) == 0)
		return 0;
	dir->has_changed = true;
	return file_replace(path, text->data, text->len, PUBLIC_FILE_MODE, &dir->error);
}

/* Commits the edit, and writes the card of the result. A new file comes last, so that it never
 * lacks its card. */
static int publish(struct interface_dir *dir, const struct issue *issue)
{
	const struct dir_path path = dir_path(dir, ".card");
	int result = dir->edit.locked ? dir_commit(dir, false) : 0;

	if (!result)
		result = write_card(dir, path.text, &issue->text);
	if (result && dir->is_committed)
		error_set(&dir->error, "%s; the other files are in order, so run: wgctl card %s",
			  dir->error.text, dir->name);
	if (!result && !dir->is_committed && (result = dir_commit(dir, false)))
		unlink(path.text);
	if (!result)
		announce(dir, issue, path.text);
	return result;
}

int own_card_issue(struct interface_dir *dir)
{
	struct issue issue = {0};
	int result = prepare_card(dir, &issue);

	if (!result)
		result = publish(dir, &issue);
	issue_fini(&issue);
	return result;
}
