/* The four messages (WireGuard paper, section 5.4), and the gate that every datagram passes first.
 * The structs hold only bytes, so they may lie at any address. Integers are little-endian. */
#pragma once

#include "base/bytes.h"
#include "crypto/aead.h"
#include "crypto/dh.h"
#include "daemon/wireguard/packet/verdict.h"

#include <assert.h>

#define WG_MAC_LEN 16
#define WG_TIMESTAMP_LEN 12

/* The outer traffic class of initiations and responses: AF41. */
#define WG_HANDSHAKE_TOS 0x88

enum wg_type {
	WG_MSG_INITIATION = 1,
	WG_MSG_RESPONSE = 2,
	WG_MSG_COOKIE_REPLY = 3,
	WG_MSG_TRANSPORT = 4,
};

/* The end of an initiation or a response. */
struct wg_macs {
	uint8_t mac1[WG_MAC_LEN], mac2[WG_MAC_LEN];
};

struct wg_initiation {
	uint8_t type[4], sender[4];
	struct dh_public ephemeral;
	uint8_t sealed_static[KEY_LEN + AEAD_TAG_LEN];
	uint8_t sealed_timestamp[WG_TIMESTAMP_LEN + AEAD_TAG_LEN];
	struct wg_macs macs;
};
static_assert(sizeof(struct wg_initiation) == 148, "WireGuard paper, section 5.4.2");

struct wg_response {
	uint8_t type[4], sender[4], receiver[4];
	struct dh_public ephemeral;
	uint8_t sealed_empty[AEAD_TAG_LEN];
	struct wg_macs macs;
};
static_assert(sizeof(struct wg_response) == 92, "WireGuard paper, section 5.4.3");

struct wg_cookie_reply {
	uint8_t type[4], receiver[4];
	uint8_t nonce[XAEAD_NONCE_LEN];
	uint8_t sealed_cookie[WG_MAC_LEN + AEAD_TAG_LEN];
};
static_assert(sizeof(struct wg_cookie_reply) == 64, "WireGuard paper, section 5.4.7");

/* The sealed packet and its tag follow. */
struct wg_transport {
	uint8_t type[4], receiver[4], counter[8];
};

#define WG_TRANSPORT_OVERHEAD (sizeof(struct wg_transport) + AEAD_TAG_LEN)
/* What the length field of UDP allows, less its header. */
#define WG_DATAGRAM_MAX 65527

/* Admits a datagram whose length suits its type, and reads no byte but the four of the type. */
MUST_USE static inline enum wg_verdict wg_gate(enum wg_type *type, const uint8_t *data, size_t len)
{
	bool fits;

	if (len < sizeof(uint32_t))
		return WG_DROP_BAD_LENGTH;

	uint32_t word = load_le32(data);

	if (word == WG_MSG_TRANSPORT)
		fits = len >= WG_TRANSPORT_OVERHEAD;
	else if (word == WG_MSG_INITIATION)
		fits = len == sizeof(struct wg_initiation);
	else if (word == WG_MSG_RESPONSE)
		fits = len == sizeof(struct wg_response);
	else if (word == WG_MSG_COOKIE_REPLY)
		fits = len == sizeof(struct wg_cookie_reply);
	else
		return WG_DROP_BAD_TYPE;
	*type = (enum wg_type)word;
	return fits ? WG_OK : WG_DROP_BAD_LENGTH;
}
