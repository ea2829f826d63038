/* The keys of [Peer]. */
#include "config/file/keys.h"
#include "config/value/lines.h"
#include "config/value/times.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WIREGUARD_LABEL "rosenpass.eu,wireguard psk"

static struct config_peer *peer_of(struct reader *reader)
{
	return &reader->config->peers[reader->config->peer_count - 1];
}

/* Stock tools let the second key win, and so give it the first peer's addresses. */
static int refuse_second_key(struct reader *reader)
{
	error_set(&reader->why, "the peer at line %u has one already; is a [Peer] line missing?",
		  peer_of(reader)->line);
	return -EINVAL;
}

static int read_public_key(struct reader *reader, char *value)
{
	struct config_peer *peer = peer_of(reader);
	struct dh_public key;

	if (value_key(key.bytes, value, &reader->why))
		return -EINVAL;
	if (peer->has_public_key && memcmp(&key, &peer->public_key, sizeof(key)) != 0)
		return refuse_second_key(reader);
	peer->has_public_key = true;
	peer->public_key = key;
	peer->key_line = reader->line;
	return 0;
}

static void show_public_key(const struct shown_key *key)
{
	if (key->peer->has_public_key)
		key_show_text(key, key_to_base64(key->peer->public_key.bytes).text);
}

static int read_preshared_key(struct reader *reader, char *value)
{
	peer_of(reader)->names_preshared_key = true;
	return value_key(peer_of(reader)->preshared_key.bytes, value, &reader->why);
}

static void show_preshared_key(const struct shown_key *key)
{
	key_show_text(key, secret_is_zero(&key->peer->preshared_key, KEY_LEN) ? NULL : KEY_HIDDEN);
}

static int read_claim(struct reader *reader, const char *item)
{
	const bool is_signed = *item == '+' || *item == '-';
	struct claim claim = {
		.withdraws = *item == '-',
		.line = reader->line,
		.order = reader->claims.len / sizeof(claim),
		.peer = reader->config->peer_count - 1,
	};

	if (claim.order == CONFIG_PREFIXES_MAX) {
		error_set(&reader->why, "too many: the limit is %u", CONFIG_PREFIXES_MAX);
		return -EINVAL;
	}
	if (value_prefix(&claim.prefix, item + is_signed, &reader->why))
		return -EINVAL;
	claim.prefix = ip_prefix_network(&claim.prefix);
	buffer_append(&reader->claims, &claim, sizeof(claim));
	if (is_signed)
		peer_of(reader)->list_line = 0;
	return reader->claims.failed ? -ENOMEM : 0;
}

static int read_allowed_ips(struct reader *reader, char *value)
{
	int result = 0;

	peer_of(reader)->list_line = peer_of(reader)->line;
	for (const char *item; !result && (item = strsep(&value, ","));)
		if (*item)
			result = read_claim(reader, item);
	return result;
}

static void show_allowed_ips(const struct shown_key *key)
{
	value_put_sorted(key->out, &key->peer->allowed_ips);
}

static int read_any_endpoint(struct reader *reader, struct config_endpoint *out, const char *value)
{
	int result = value_endpoint(out, value, &reader->why);

	out->line = reader->line;
	return result;
}

static int read_endpoint(struct reader *reader, char *value)
{
	return read_any_endpoint(reader, &peer_of(reader)->endpoint, value);
}

static void show_endpoint(const struct shown_key *key)
{
	value_put_endpoint(key->out, &key->peer->endpoint);
}

static int read_tcp_endpoint(struct reader *reader, char *value)
{
	return read_any_endpoint(reader, &peer_of(reader)->tcp_endpoint, value);
}

static void show_tcp_endpoint(const struct shown_key *key)
{
	value_put_endpoint(key->out, &key->peer->tcp_endpoint);
}

static int read_keepalive(struct reader *reader, char *value)
{
	peer_of(reader)->names_keepalive = true;
	return value_keepalive(&peer_of(reader)->keepalive_s, value, &reader->why);
}

static void show_keepalive(const struct shown_key *key)
{
	key_show_number(key, key->peer->keepalive_s);
}

static int read_hybrid(struct reader *reader, char *value)
{
	return key_read_hybrid(reader, &peer_of(reader)->hybrid, value);
}

static void show_hybrid(const struct shown_key *key)
{
	key_show_hybrid(key, key->peer->hybrid);
}

static int read_invited_until(struct reader *reader, char *value)
{
	return value_time(&peer_of(reader)->invited_until, value, &reader->why);
}

static void show_invited_until(const struct shown_key *key)
{
	if (key->peer->invited_until)
		key_show_text(key, value_format_time(key->peer->invited_until).text);
}

static int read_expires(struct reader *reader, char *value)
{
	return value_time(&peer_of(reader)->expires, value, &reader->why);
}

static void show_expires(const struct shown_key *key)
{
	if (key->peer->expires)
		key_show_text(key, value_format_time(key->peer->expires).text);
}

static int read_disabled(struct reader *reader, char *value)
{
	return value_bool(&peer_of(reader)->is_disabled, value, &reader->why);
}

static void show_disabled(const struct shown_key *key)
{
	key_show_text(key, key->peer->is_disabled ? "true" : NULL);
}

static int read_destinations(struct reader *reader, char *value)
{
	peer_of(reader)->is_restricted = true;
	return value_prefixes(&peer_of(reader)->destinations, value, &reader->why);
}

/* A lone comma is the list of no address. */
static void show_destinations(const struct shown_key *key)
{
	value_put_prefixes(key->out, &key->peer->destinations);
	key_show_text(key, key->peer->is_restricted && !key->peer->destinations.count ? "," : NULL);
}

static int read_rosenpass_key(struct reader *reader, char *value)
{
	struct config_path *file = &peer_of(reader)->rosenpass_key.file;

	if (file->text && strcmp(file->text, value) != 0)
		return refuse_second_key(reader);
	return key_read_path(reader, file, value);
}

static void show_rosenpass_key(const struct shown_key *key)
{
	key_show_id(key, &key->peer->rosenpass_key);
}

static int read_rosenpass_endpoint(struct reader *reader, char *value)
{
	return read_any_endpoint(reader, &peer_of(reader)->rosenpass_endpoint, value);
}

static void show_rosenpass_endpoint(const struct shown_key *key)
{
	value_put_endpoint(key->out, &key->peer->rosenpass_endpoint);
}

static int read_protocol(struct reader *reader, char *value)
{
	if (rp_profile_parse(&peer_of(reader)->profile, value))
		return 0;
	error_set(&reader->why, "%s is not v02-188, v03-188, v02-156 or v03-156",
		  value_quote(value).text);
	return -EINVAL;
}

static void show_protocol(const struct shown_key *key)
{
	if (key->peer->profile != RP_V02_188)
		key_show_text(key, rp_profile_name(key->peer->profile));
}

static int read_required(struct reader *reader, char *value)
{
	bool required;
	int result = value_bool(&required, value, &reader->why);

	peer_of(reader)->optional = !required;
	return result;
}

static void show_required(const struct shown_key *key)
{
	key_show_text(key, key->peer->optional ? "false" : NULL);
}

static int read_key_out(struct reader *reader, char *value)
{
	return key_read_path(reader, &peer_of(reader)->key_out, value);
}

static void show_key_out(const struct shown_key *key)
{
	key_show_text(key, key->peer->key_out.text);
}

/* Takes out the blanks round each comma. Returns the number of parts, or 0 if one is empty. */
static size_t tidy_label(char *label)
{
	char *out = label;
	size_t count = 0;

	for (char *item; (item = strsep(&label, ",")); count++) {
		const struct span part = span_trim((struct span){item, strlen(item)});

		if (part.len == 0)
			return 0;
		memmove(out, part.at, part.len);
		out += part.len;
		*out++ = label ? ',' : '\0';
	}
	return count;
}

static int read_label(struct reader *reader, char *value)
{
	struct config_peer *peer = peer_of(reader);

	if (tidy_label(value) < 2 || strlen(value) > CONFIG_LABEL_MAX) {
		error_set(&reader->why,
			  "expected \"organization, label, ...\", in at most %d bytes",
			  CONFIG_LABEL_MAX);
		return -EINVAL;
	}
	if (strcmp(value, WIREGUARD_LABEL) != 0)
		return key_read_text(&peer->label, value);
	free(peer->label);
	peer->label = NULL;
	return 0;
}

static void show_label(const struct shown_key *key)
{
	key_show_text(key, key->peer->label);
}

const struct key peer_keys[] = {
	{"PublicKey", read_public_key, show_public_key, KEY_SQUEEZED},
	{"PresharedKey", read_preshared_key, show_preshared_key, KEY_SQUEEZED},
	{"AllowedIPs", read_allowed_ips, show_allowed_ips, KEY_SQUEEZED | KEY_TUNNEL},
	{"Endpoint", read_endpoint, show_endpoint, KEY_SQUEEZED},
	{"TcpEndpoint", read_tcp_endpoint, show_tcp_endpoint, KEY_SQUEEZED | KEY_TUNNEL},
	{"PersistentKeepalive", read_keepalive, show_keepalive, KEY_SQUEEZED | KEY_TUNNEL},
	{"Hybrid", read_hybrid, show_hybrid, KEY_TUNNEL},
	{"AllowedDestinations", read_destinations, show_destinations, KEY_TUNNEL},
	{"Disabled", read_disabled, show_disabled, 0},
	{"Expires", read_expires, show_expires, 0},
	{"InvitedUntil", read_invited_until, show_invited_until, KEY_TUNNEL},
	{"RosenpassPublicKey", read_rosenpass_key, show_rosenpass_key, 0},
	{"RosenpassEndpoint", read_rosenpass_endpoint, show_rosenpass_endpoint,
	 KEY_SQUEEZED | KEY_ROSENPASS},
	{"RosenpassProtocol", read_protocol, show_protocol, KEY_SQUEEZED | KEY_ROSENPASS},
	{"RosenpassRequired", read_required, show_required, KEY_ROSENPASS | KEY_TUNNEL},
	{"RosenpassKeyOut", read_key_out, show_key_out, KEY_ROSENPASS},
	{"RosenpassKeyLabel", read_label, show_label, KEY_ROSENPASS},
	{0},
};

void peer_keys_fini(struct config_peer *peer)
{
	free(peer->name);
	for (size_t i = 0; i < CLIENT_NOTE_COUNT; i++)
		free(peer->client_notes[i]);
	free(peer->allowed_ips.items);
	free(peer->destinations.items);
	free(peer->endpoint.host);
	free(peer->tcp_endpoint.host);
	key_path_fini(&peer->rosenpass_key.file);
	free(peer->rosenpass_key.fault);
	free(peer->rosenpass_endpoint.host);
	key_path_fini(&peer->key_out);
	free(peer->label);
	secret_wipe(peer, sizeof(*peer));
}
