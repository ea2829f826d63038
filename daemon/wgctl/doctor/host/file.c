#include "daemon/wgctl/doctor/host/file.h"

#include "base/net/prefix_map.h"
#include "config/file/canonical.h"
#include "config/file/flaws.h"
#include "crypto/encoding.h"
#include "daemon/wgctl/cli/fields.h"

#include <inttypes.h>
#include <string.h>

#define HOOK_PATIENCE_S 5

static const json_t *running_peer(const struct subject *subject, const json_t *label)
{
	return json_object_get(subject->running, field_text(label, "public_key"));
}

/* The daemon's own word counts too: a key file that has been restored still needs a reload. */
void check_flaws(struct findings *findings, const struct subject *subject)
{
	const struct config *config = &subject->config;
	struct error why;

	if (config->path && config_seems_stripped(config, &why))
		findings_add(findings, NULL, "stripped_file", CAUSED_BY(STRIPPED), "%s", why.text);
	for (size_t i = 0; i < config->peer_count; i++) {
		const struct config_peer *peer = &config->peers[i];
		json_auto_t *label = subject_label(peer);
		const json_t *running = running_peer(subject, label);
		const char *fault = field_text(running, "fault");
		const bool is_flawed = config_peer_flaw(config, peer, &why);

		if (!subject_covers(subject, label) || (!is_flawed && !*fault))
			continue;
		findings_add(findings, label, "bad_file", CAUSED_BY(BAD_FILE), "%s",
			     is_flawed ? why.text : fault);
		if (*fault || !running || !peer->rosenpass_key.fault)
			findings_obstruct(findings);
	}
}

/* SaveConfig and hooks are meant to change the daemon. */
static bool has_other_authors(const struct config *config)
{
	for (size_t kind = CONFIG_PRE_UP; kind <= CONFIG_POST_UP; kind++)
		for (size_t i = 0; i < config->hooks[kind].count; i++)
			if (strstr(config->hooks[kind].items[i], "wg "))
				return true;
	return config->save_config;
}

static void report_difference(struct findings *findings, const struct subject *subject,
			      const json_t *peer, const struct error *what, bool obstructs)
{
	if (has_other_authors(&subject->config) && !obstructs) {
		findings_note(findings, peer, "%s", what->text);
		return;
	}
	findings_add(findings, peer, "differs_from_file", CAUSED_BY(NOT_RELOADED), "%s",
		     what->text);
	if (obstructs)
		findings_obstruct(findings);
}

static void compare_peer(struct findings *findings, const struct subject *subject,
			 const struct config_peer *peer, const json_t *label)
{
	CLEANUP(prefix_map_fini) struct prefix_map has = {0};
	const json_t *running = running_peer(subject, label);
	struct ip_prefix prefix;
	struct error what;
	bool lacks = !running;

	for (size_t i = 0; peer_allowed_ip(&prefix, running, i); i++)
		prefix_map_add(&has, &prefix, 0);
	prefix_map_sort(&has);
	error_set(&what, "the daemon lacks this peer, which is on line %u", peer->line);
	for (size_t i = 0; i < peer->allowed_ips.count && !lacks; i++) {
		lacks = !prefix_map_match(&has, &peer->allowed_ips.items[i]);
		error_set(&what, "the file gives this peer %s, and the daemon does not",
			  ip_prefix_format(&peer->allowed_ips.items[i]).text);
	}

	const bool has_more = has.sorted_count > peer->allowed_ips.count;
	const bool lacks_key = !secret_is_zero(&peer->preshared_key, KEY_LEN) &&
			       !field_is_true(running, "has_preshared_key");

	if (!lacks)
		error_set(
			&what,
			lacks_key
				? "the file gives this peer a PresharedKey, and the daemon does not"
				: "the daemon gives this peer more AllowedIPs than the file does");
	if (lacks || has_more || lacks_key)
		report_difference(findings, subject, label, &what, lacks);
}

void check_agreement(struct findings *findings, const struct subject *subject)
{
	const struct config *config = &subject->config;
	const char *applied = field_text(subject->status, "config_id"), *key;
	json_auto_t *others = json_copy(subject->running);
	struct key_id digest;
	json_t *other;

	if (!subject->status || !config->path ||
	    json_is_object(json_object_get(subject->status, "hook")))
		return;
	if (subject->is_whole && *applied && config_digest(&digest, config) == 0 &&
	    strcmp(key_to_base64(digest.bytes).text, applied) != 0)
		findings_add(findings, NULL, "differs_from_file", CAUSED_BY(NOT_RELOADED),
			     "%s, or a key file, has changed since the daemon read it",
			     config->path);
	if (config->mode == CONFIG_KEYS_ONLY)
		return;
	for (size_t i = 0; i < config->peer_count; i++) {
		json_auto_t *label = subject_label(&config->peers[i]);

		json_object_del(others, field_text(label, "public_key"));
		if (subject_covers(subject, label) && !config->peers[i].is_own)
			compare_peer(findings, subject, &config->peers[i], label);
	}
	json_object_foreach (others, key, other)
		if (subject_covers(subject, other))
			report_difference(findings, subject, other,
					  &(struct error){"the daemon lets this peer in, and the "
							  "file does not have it"},
					  false);
}

void check_hooks(struct findings *findings, const struct subject *subject)
{
	const json_t *hook = json_object_get(subject->status, "hook");
	const int64_t age_s = field_number(hook, "age");

	if (age_s >= HOOK_PATIENCE_S)
		findings_add(findings, NULL, "hook_hangs", CAUSED_BY(HOOK_HANGS),
			     "the hook %s %" PRIu64 " has been running for %" PRId64 " s",
			     field_text(hook, "key"), field_count(hook, "number"), age_s);
	else if (age_s >= 0)
		findings_note(findings, NULL, "the hook %s %" PRIu64 " is running",
			      field_text(hook, "key"), field_count(hook, "number"));
	if (field_is_true(subject->status, "hooks_changed"))
		findings_add(findings, NULL, "hooks_changed", CAUSED_BY(HOOKS_CHANGED),
			     "PreUp or PostUp has changed since the start, and needs a restart");
}

/* The other end's file cannot be seen from here. A hub waits to be called, but it has a fixed port,
 * and no keepalive to send. */
void check_endpoints(struct findings *findings, const struct subject *subject)
{
	const json_t *drops =
		json_object_get(json_object_get(subject->status, "drops"), "wireguard");
	const struct config *config = &subject->config;

	for (size_t i = 0; i < config->peer_count && config->mode == CONFIG_TUNNEL; i++) {
		const struct config_peer *peer = &config->peers[i];
		json_auto_t *label = subject_label(peer);
		const json_t *running = running_peer(subject, label);

		if (!running || !subject_covers(subject, label) || config_peer_is_dialled(peer) ||
		    *field_text(running, "endpoint"))
			continue;
		if (!config->listen_port)
			findings_add(findings, label, "no_endpoint", CAUSED_BY(NO_ENDPOINT),
				     "the peer has no Endpoint, and without a ListenPort it cannot "
				     "have one for us");
		else if (peer->keepalive_s ||
			 (config->peer_count == 1 && field_count(drops, "no_endpoint")))
			findings_add(findings, label, "no_endpoint", CAUSED_BY(NO_ENDPOINT),
				     "there is something to send, but the peer has no Endpoint and "
				     "has never called us");
	}
}
