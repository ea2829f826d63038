/* A naive WireGuard device, which obeys a `set` request line by line.
 *
 * Keys, prefixes and endpoints are indices into a few of each, so that they often meet. */
#pragma once

#include "base/buffer.h"
#include "crypto/dh.h"

#define PEER_COUNT 5
#define OWN_PEER 4     /* Has the public key of secret 1. The peers are in order of key. */
#define SECRET_COUNT 3 /* Secret 0 is all zeros. */
#define PREFIX_COUNT 8
#define ENDPOINT_COUNT 4 /* Endpoint 0 is none. */

struct spelling {
	const char *usual, *other;
};

extern const struct spelling device_prefixes[PREFIX_COUNT]; /* In order of value. */
extern const struct spelling device_endpoints[ENDPOINT_COUNT];

struct dh_public device_key(size_t peer);
struct dh_secret device_secret(size_t secret);
const char *spelling_draw(const struct spelling *spelling);

struct device_peer {
	unsigned created; /* On the device's clock. 0 for no such peer. */
	size_t preshared_key, endpoint;
	unsigned keepalive_s;
	unsigned claimed[PREFIX_COUNT]; /* When it got each prefix, or 0. */
};

struct device {
	unsigned clock;
	size_t private_key;
	unsigned port, mark;
	struct device_peer peers[PEER_COUNT];
};

/* Creates the peer if need be. */
struct device_peer *device_select(struct device *device, size_t peer);
void device_claim(struct device *device, struct device_peer *peer, size_t prefix);

/* Draws a request with its keys in the order of wg(8), obeys it, and appends its body to @text. */
void device_draw_request(struct device *device, struct buffer *text);
