/* The messages (WireGuard paper, section 5.4, and docs/hybrid.md), and the gate that every datagram
 * passes first. The structs hold only bytes, so they may lie at any address. Integers are
 * little-endian. */
#pragma once

#include "base/bytes.h"
#include "crypto/aead.h"
#include "crypto/dh.h"
#include "crypto/kem/mlkem.h"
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
	WG_MSG_PART = 0x41,
};

/* Of a handshake, and of the session that it makes. */
enum wg_kind {
	WG_CLASSICAL,
	WG_HYBRID,
	WG_KIND_COUNT,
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

/* A hybrid message is the classical one with one more field, right after the ephemeral key. */
#define WG_SEALED_EK_LEN (sizeof(struct mlkem_public) + AEAD_TAG_LEN)
#define WG_SEALED_CT_LEN (sizeof(struct mlkem_ciphertext) + AEAD_TAG_LEN)
#define WG_HYBRID_INITIATION_LEN (sizeof(struct wg_initiation) + WG_SEALED_EK_LEN)
#define WG_HYBRID_RESPONSE_LEN (sizeof(struct wg_response) + WG_SEALED_CT_LEN)
/* Tailscale sets this in the type of a hybrid message that is a retry. It means nothing to us. */
#define WG_RETRY_BIT (UINT32_C(1) << 31)

/* Of an initiation or a response that has passed the gate. */
static inline enum wg_kind wg_kind_of(size_t len)
{
	return len > sizeof(struct wg_initiation) ? WG_HYBRID : WG_CLASSICAL;
}

/* Half of a hybrid initiation. The second byte of the type says which. */
struct wg_part {
	uint8_t type[4], sender[4];
	uint8_t half[WG_HYBRID_INITIATION_LEN / 2];
	uint8_t mac1[WG_MAC_LEN];
};
static_assert(sizeof(struct wg_part) == 698, "docs/hybrid.md");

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
	else if ((word & ~WG_RETRY_BIT) == WG_MSG_INITIATION)
		fits = len == WG_HYBRID_INITIATION_LEN ||
		       (len == sizeof(struct wg_initiation) && word == WG_MSG_INITIATION);
	else if ((word & ~WG_RETRY_BIT) == WG_MSG_RESPONSE)
		fits = len == WG_HYBRID_RESPONSE_LEN ||
		       (len == sizeof(struct wg_response) && word == WG_MSG_RESPONSE);
	else if (word == WG_MSG_COOKIE_REPLY)
		fits = len == sizeof(struct wg_cookie_reply);
	else if (word == WG_MSG_PART || word == (WG_MSG_PART | 1 << 8))
		fits = len == sizeof(struct wg_part);
	else
		return WG_DROP_BAD_TYPE;
	*type = (enum wg_type)data[0];
	return fits ? WG_OK : WG_DROP_BAD_LENGTH;
}
