#include "daemon/wgctl/doctor/core/subject.h"

#include "crypto/encoding.h"
#include "daemon/wgctl/cli/fields.h"

#include <errno.h>
#include <stdio.h>

void subject_init(struct subject *subject, struct findings *findings, const json_t *status,
		  const char *path)
{
	const enum config_mode mode =
		field_is_true(status, "keys_only") ? CONFIG_KEYS_ONLY : CONFIG_TUNNEL;
	struct error error;
	size_t unseen = 0;

	*subject = (struct subject){.status = status, .running = interface_index_peers(status)};
	if (!*path)
		return;

	int result = config_read(&subject->config, path, mode, &error);

	if (!result)
		result = config_inspect(&subject->config, &unseen, &error);
	subject->is_whole = !result && !unseen;
	if (unseen)
		findings_note(findings, NULL,
			      "key files not checked, being credentials or not ours to read: %zu",
			      unseen);
	if (result == -EINVAL || result == -ENOENT)
		findings_add(findings, NULL, "bad_file", CAUSED_BY(BAD_FILE), "%s", error.text);
	else if (result)
		findings_note(findings, NULL, "the file was not checked: %s", error.text);
}

void subject_fini(struct subject *subject)
{
	json_decref(subject->running);
	config_fini(&subject->config);
}

bool subject_covers(const struct subject *subject, const json_t *peer)
{
	const json_t *running = json_object_get(subject->running, field_text(peer, "public_key"));

	return subject->only ? field_equals(peer, "public_key", subject->only)
			     : !peer_is_kept_out(running);
}

json_t *subject_label(const struct config_peer *peer)
{
	const struct key_text key = key_to_base64(peer->public_key.bytes);
	const bool is_known = !secret_is_zero(&peer->public_key, KEY_LEN);

	return json_pack("{s:s?, s:s?}", "name", peer->name, "public_key",
			 is_known ? key.text : NULL);
}
