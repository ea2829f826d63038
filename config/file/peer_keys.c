/* The keys of [Peer]. */
#include "config/file/lines.h"
#include "config/file/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define WIREGUARD_LABEL "rosenpass.eu,wireguard psk"

static struct config_peer *peer_of(struct reader *reader)
{
	return &reader->config->peers[reader->config->peer_count - 1];
}

static struct request_peer *block_of(struct reader *reader)
{
	return &reader->blocks.peers[reader->blocks.peer_count - 1];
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
	peer->public_key = block_of(reader)->public_key = key;
	return 0;
}

static int read_preshared_key(struct reader *reader, char *value)
{
	block_of(reader)->has_preshared_key = true;
	return value_key(peer_of(reader)->preshared_key.bytes, value, &reader->why);
}

static int read_allowed_ips(struct reader *reader, char *value)
{
	struct request_peer *block = block_of(reader);

	block->replace_prefixes = true;
	for (char *item; (item = strsep(&value, ","));) {
		const bool is_signed = *item == '+' || *item == '-';
		struct ip_prefix prefix;

		if (!*item) {
			error_set(&reader->why, "an empty item; is there a comma too many?");
			return -EINVAL;
		}
		if (++reader->prefix_count > CONFIG_PREFIXES_MAX) {
			error_set(&reader->why, "too many: the limit is %u", CONFIG_PREFIXES_MAX);
			return -EINVAL;
		}
		if (value_prefix(&prefix, item + is_signed, &reader->why))
			return -EINVAL;
		if (!request_add_prefix(block, &prefix, *item == '-'))
			return -ENOMEM;
		block->replace_prefixes &= !is_signed;
	}
	return 0;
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

static int read_keepalive(struct reader *reader, char *value)
{
	block_of(reader)->has_keepalive = true;
	return value_keepalive(&peer_of(reader)->keepalive_s, value, &reader->why);
}

static int read_rosenpass_key(struct reader *reader, char *value)
{
	struct config_path *file = &peer_of(reader)->rosenpass_key.file;

	if (file->text && strcmp(file->text, value) != 0)
		return refuse_second_key(reader);
	return reader_path(reader, file, value);
}

static int read_rosenpass_endpoint(struct reader *reader, char *value)
{
	return read_any_endpoint(reader, &peer_of(reader)->rosenpass_endpoint, value);
}

static int read_protocol(struct reader *reader, char *value)
{
	if (rp_profile_parse(&peer_of(reader)->profile, value))
		return 0;
	error_set(&reader->why, "%s is not v02-188, v02-156 or v03-156", value_quote(value).text);
	return -EINVAL;
}

static int read_required(struct reader *reader, char *value)
{
	bool required;
	int result = value_bool(&required, value, &reader->why);

	peer_of(reader)->optional = !required;
	return result;
}

static int read_key_out(struct reader *reader, char *value)
{
	return reader_path(reader, &peer_of(reader)->key_out, value);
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
		return reader_text(&peer->label, value);
	free(peer->label);
	peer->label = NULL;
	return 0;
}

const struct key peer_keys[] = {
	{"PublicKey", read_public_key, KEY_SQUEEZED},
	{"PresharedKey", read_preshared_key, KEY_SQUEEZED},
	{"AllowedIPs", read_allowed_ips, KEY_SQUEEZED | KEY_TUNNEL},
	{"Endpoint", read_endpoint, KEY_SQUEEZED},
	{"PersistentKeepalive", read_keepalive, KEY_SQUEEZED | KEY_TUNNEL},
	{"RosenpassPublicKey", read_rosenpass_key, 0},
	{"RosenpassEndpoint", read_rosenpass_endpoint, KEY_SQUEEZED | KEY_ROSENPASS},
	{"RosenpassProtocol", read_protocol, KEY_SQUEEZED | KEY_ROSENPASS},
	{"RosenpassRequired", read_required, KEY_ROSENPASS | KEY_TUNNEL},
	{"RosenpassKeyOut", read_key_out, KEY_ROSENPASS},
	{"RosenpassKeyLabel", read_label, KEY_ROSENPASS},
	{0},
};
