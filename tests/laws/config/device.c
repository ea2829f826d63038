#include "tests/laws/config/device.h"

#include "crypto/encoding.h"
#include "tests/laws/law.h"

#include <ctype.h>
#include <string.h>

const struct spelling device_prefixes[PREFIX_COUNT] = {
	{"0.0.0.0/0", "192.0.2.1/0"},
	{"10.0.0.0/8", "10.1.2.3/8"},
	{"10.0.0.0/9", "10.127.0.0/9"},
	{"10.0.0.7/32", "10.0.0.7/32"},
	{"::/0", "::0/0"},
	{"fd00::/64", "FD00:0:0:0:0:0:0:1/64"},
	{"fd00::/127", "fd00::0001/127"},
	{"fd00::1/128", "fd00:0::1/128"},
};

const struct spelling device_endpoints[ENDPOINT_COUNT] = {
	{NULL, NULL},
	{"192.0.2.1:51820", "192.0.2.1:51820"},
	{"192.0.2.1:65535", "192.0.2.1:65535"},
	{"[2001:db8::1]:1", "[2001:DB8:0::1]:1"},
};

struct dh_secret device_secret(size_t secret)
{
	struct dh_secret out;

	memset(&out, (int)(0x59 * secret), sizeof(out));
	return out;
}

struct dh_public device_key(size_t peer)
{
	static struct dh_public own;
	struct dh_public out;

	if (!own.bytes[0]) {
		const struct dh_secret secret = device_secret(1);

		dh_derive_public(&own, &secret);
		LAW_CHECK(own.bytes[0] >= OWN_PEER);
	}
	memset(&out, (int)peer, sizeof(out));
	return peer == OWN_PEER ? own : out;
}

const char *spelling_draw(const struct spelling *spelling)
{
	return law_bool() ? spelling->usual : spelling->other;
}

struct device_peer *device_select(struct device *device, size_t peer)
{
	if (!device->peers[peer].created)
		device->peers[peer].created = ++device->clock;
	return &device->peers[peer];
}

void device_claim(struct device *device, struct device_peer *peer, size_t prefix)
{
	for (size_t i = 0; i < PEER_COUNT; i++)
		device->peers[i].claimed[prefix] = 0;
	peer->claimed[prefix] = ++device->clock;
}

static bool sometimes(void)
{
	return law_below(4) == 0;
}

static bool draw_flag(struct buffer *text, const char *key, uint64_t rarity)
{
	const bool set = law_below(rarity) == 0;

	if (set)
		buffer_printf(text, "%s=true\n", key);
	return set;
}

static void put_key(struct buffer *text, const char *key, const uint8_t bytes[KEY_LEN])
{
	struct key_text hex = key_to_hex(bytes);

	if (sometimes())
		for (char *c = hex.text; *c; c++)
			*c = (char)toupper((unsigned char)*c);
	buffer_printf(text, "%s=%s%s\n", key, hex.text, sometimes() ? "\r" : "");
}

static size_t draw_secret(struct buffer *text, const char *key)
{
	const size_t secret = law_below(SECRET_COUNT);

	put_key(text, key, device_secret(secret).bytes);
	return secret;
}

static unsigned draw_number(struct buffer *text, const char *key, unsigned max)
{
	const unsigned number = law_bool() ? max : (unsigned)law_below(2);

	buffer_printf(text, "%s=%u\n", key, number);
	return number;
}

static void draw_peer_keys(struct device *device, struct device_peer *peer, struct buffer *text)
{
	if (sometimes())
		peer->preshared_key = draw_secret(text, "preshared_key");
	if (sometimes()) {
		peer->endpoint = 1 + law_below(ENDPOINT_COUNT - 1);
		buffer_printf(text, "endpoint=%s\n",
			      spelling_draw(&device_endpoints[peer->endpoint]));
	}
	if (sometimes())
		peer->keepalive_s = draw_number(text, "persistent_keepalive_interval", UINT16_MAX);
	if (draw_flag(text, "replace_allowed_ips", 3)) {
		memset(peer->claimed, 0, sizeof(peer->claimed));
		if (sometimes()) /* It also undoes what the block itself has added. */
			buffer_append_text(text,
					   "allowed_ip=198.18.0.0/15\nreplace_allowed_ips=true\n");
	}
	for (uint64_t count = law_below(5); count > 0; count--) {
		const size_t prefix = law_below(PREFIX_COUNT);
		const bool remove = sometimes();

		buffer_printf(text, "allowed_ip=%s%s\n", remove ? "-" : "",
			      spelling_draw(&device_prefixes[prefix]));
		if (remove)
			peer->claimed[prefix] = 0;
		else
			device_claim(device, peer, prefix);
	}
	if (sometimes())
		buffer_append_text(text, "protocol_version=1\n");
}

static void draw_block(struct device *device, struct buffer *text)
{
	const size_t peer = law_below(PEER_COUNT);
	bool ignored = peer == OWN_PEER && device->private_key == 1;
	struct device nowhere = {0};

	put_key(text, "public_key", device_key(peer).bytes);
	if (draw_flag(text, "update_only", 6) && !device->peers[peer].created)
		ignored = true;
	if (draw_flag(text, "remove", 6)) {
		device->peers[peer] = (struct device_peer){0};
		ignored = true;
	}
	if (ignored)
		device = &nowhere;
	draw_peer_keys(device, device_select(device, peer), text);
}

void device_draw_request(struct device *device, struct buffer *text)
{
	if (sometimes())
		device->private_key = draw_secret(text, "private_key");
	if (device->private_key == 1)
		device->peers[OWN_PEER] = (struct device_peer){0};
	if (sometimes())
		device->port = draw_number(text, "listen_port", UINT16_MAX);
	if (sometimes())
		device->mark = draw_number(text, "fwmark", UINT32_MAX);
	if (draw_flag(text, "replace_peers", 8))
		memset(device->peers, 0, sizeof(device->peers));
	for (uint64_t count = law_below(5); count > 0; count--)
		draw_block(device, text);
}
