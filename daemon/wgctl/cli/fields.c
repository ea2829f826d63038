#include "daemon/wgctl/cli/fields.h"

#include "base/log.h"

#include <stdlib.h>
#include <string.h>

/* A peer acknowledges data within 10 s. */
#define SILENCE_S 15

const char *field_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

int64_t field_number(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_integer(value) ? MAX(json_integer_value(value), -1) : -1;
}

uint64_t field_count(const json_t *object, const char *key)
{
	int64_t number = field_number(object, key);

	return number < 0 ? 0 : (uint64_t)number;
}

bool field_is_true(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_true(value);
}

bool field_equals(const json_t *object, const char *key, const char *text)
{
	return strcmp(field_text(object, key), text) == 0;
}

json_t *interface_peers(const json_t *interface)
{
	return json_object_get(interface, "peers");
}

static size_t find_peers(json_t **found, const json_t *interface, const char *key, const char *text)
{
	size_t i, count = 0;
	json_t *peer;

	json_array_foreach (interface_peers(interface), i, peer) {
		if (*text && field_equals(peer, key, text)) {
			*found = peer;
			count++;
		}
	}
	return count;
}

json_t *interface_find_peer(const json_t *interface, const char *name_or_key)
{
	struct shown name = show_text(field_text(interface, "name"));
	json_t *peer = NULL;
	/* Keys come first, so that a peer cannot stand in for another by taking its key as a name.
	 */
	size_t count = find_peers(&peer, interface, "public_key", name_or_key);

	if (!count)
		count = find_peers(&peer, interface, "name", name_or_key);
	if (!count)
		log_error("%s has no peer \"%s\"", name.text, show_text(name_or_key).text);
	if (count > 1)
		log_error("%s has %zu peers named \"%s\": give the public key", name.text, count,
			  show_text(name_or_key).text);
	return count == 1 ? peer : NULL;
}

json_t *interface_index_peers(const json_t *interface)
{
	json_t *index = json_object(), *peer;
	size_t i;

	json_array_foreach (interface_peers(interface), i, peer)
		json_object_set(index, field_text(peer, "public_key"), peer);
	return index;
}

const json_t *peer_rosenpass(const json_t *peer)
{
	return json_object_get(peer, "rosenpass");
}

bool peer_has_fallen_silent(const json_t *peer)
{
	return peer_is_up(peer) && field_number(peer, "unanswered_age") >= 0 &&
	       field_number(peer, "heard_age") >= SILENCE_S;
}

bool peer_is_on_tcp(const json_t *peer)
{
	return field_equals(peer, "transport", "tcp");
}

uint64_t peer_narrow_mtu(const json_t *interface, const json_t *peer)
{
	const uint64_t path_mtu = field_count(peer, "path_mtu");

	return path_mtu < field_count(interface, "mtu") ? path_mtu : 0;
}

bool peer_has_rosenpass(const json_t *peer)
{
	return field_is_true(peer_rosenpass(peer), "enabled");
}

bool peer_allowed_ip(struct ip_prefix *out, const json_t *peer, size_t index)
{
	const char *text =
		json_string_value(json_array_get(json_object_get(peer, "allowed_ips"), index));

	return text && ip_prefix_parse(out, text) == 0;
}

struct shown peer_label(const json_t *peer)
{
	const char *name = field_text(peer, "name");

	return show_text(*name ? name : field_text(peer, "public_key"));
}

bool peer_has_layer(const json_t *peer, const char *name)
{
	const json_t *layer;
	size_t i;

	json_array_foreach (json_object_get(peer, "layers"), i, layer)
		if (json_is_string(layer) && strcmp(json_string_value(layer), name) == 0)
			return true;
	return false;
}

/* The daemon has checked the session against the file, and gives a reason only if it falls short.
 */
bool peer_is_up(const json_t *peer)
{
	const bool is_post_quantum = field_equals(peer, "protection", "post-quantum");

	if (field_is_true(peer_rosenpass(peer), "required"))
		return is_post_quantum && !*field_text(peer, "reason");
	return is_post_quantum || field_equals(peer, "protection", "classical");
}

bool peer_is_kept_out(const json_t *peer)
{
	return field_equals(peer, "reason", "disabled") ||
	       field_equals(peer, "reason", "expired") || field_equals(peer, "reason", "invited") ||
	       field_equals(peer, "reason", "invitation_expired");
}

enum style peer_style(const json_t *peer)
{
	if (field_equals(peer, "protection", "post-quantum"))
		return *field_text(peer, "reason") ? STYLE_WARNING : STYLE_GOOD;
	if (field_equals(peer, "protection", "classical"))
		return STYLE_WARNING;
	if (field_equals(peer, "reason", "idle") || field_equals(peer, "reason", "no_endpoint") ||
	    peer_is_kept_out(peer))
		return STYLE_FAINT;
	return STYLE_BAD;
}

json_t *prefixes_json(const struct config_prefixes *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, json_string(ip_prefix_format(&list->items[i]).text));
	return array;
}

void print_json(const json_t *value, bool one_line)
{
	json_dumpf(value, stdout, JSON_ENSURE_ASCII | (one_line ? JSON_COMPACT : JSON_INDENT(2)));
	putchar('\n');
}

bool interface_is_outdated(const json_t *interface)
{
	const char *version = field_text(interface, "version");

	return *version && strverscmp(version, WGD_VERSION) < 0;
}
