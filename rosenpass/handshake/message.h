/* Rosenpass on the wire. Every message but CookieReply has one frame:
 *
 *	type (1) | reserved (3) | payload | mac (16) | cookie (16)
 *
 * The structs here are the payloads. They have room for the longer McEliece ciphertext, and the
 * room that a shorter one leaves is not sent. */
#pragma once

#include "crypto/aead.h"
#include "crypto/kem/kyber.h"
#include "rosenpass/handshake/profile.h"
#include "rosenpass/handshake/verdict.h"

enum rp_type {
	RP_INIT_HELLO = 0x81,
	RP_RESP_HELLO = 0x82,
	RP_INIT_CONF = 0x83,
	RP_EMPTY_DATA = 0x84,
	RP_DATA = 0x85, /* Reserved, and never sent. */
	RP_COOKIE_REPLY = 0x86,
};

#define RP_HEADER_LEN 4
#define RP_SID_LEN 4
#define RP_MAC_LEN 16
#define RP_COOKIE_LEN 16
#define RP_BISCUIT_LEN 116
#define RP_FRAME_MAX_LEN 1132

struct rp_init_hello {
	uint8_t sidi[RP_SID_LEN];
	struct kyber_public epki;
	uint8_t sctr[MCELIECE_CT_MAX_LEN];
	uint8_t pidi_ct[KEY_LEN + AEAD_TAG_LEN];
	uint8_t auth[AEAD_TAG_LEN];
};

struct rp_resp_hello {
	uint8_t sidr[RP_SID_LEN], sidi[RP_SID_LEN];
	struct kyber_ciphertext ecti;
	uint8_t scti[MCELIECE_CT_MAX_LEN];
	uint8_t auth[AEAD_TAG_LEN]; /* Sent before the biscuit, though computed after it. */
	uint8_t biscuit[RP_BISCUIT_LEN];
};

struct rp_init_conf {
	uint8_t sidi[RP_SID_LEN], sidr[RP_SID_LEN];
	uint8_t biscuit[RP_BISCUIT_LEN];
	uint8_t auth[AEAD_TAG_LEN];
};

struct rp_empty_data {
	uint8_t sid[RP_SID_LEN];
	uint8_t counter[8]; /* Little-endian. */
	uint8_t auth[AEAD_TAG_LEN];
};

/* After the header come these fields, and padding to the length of an InitHello. It has no mac. */
struct rp_cookie_reply {
	uint8_t sid[RP_SID_LEN];
	uint8_t nonce[XAEAD_NONCE_LEN];
	uint8_t sealed_value[RP_COOKIE_LEN + AEAD_TAG_LEN];
};

/* A datagram that has passed the gate. The bytes are borrowed. */
struct rp_message {
	const uint8_t *bytes;
	size_t len;
	enum rp_type type;
	enum mceliece_form form; /* MCELIECE_CT_156 for the types that have only one length. */
};

/* The length gate: admits each type at exactly its lengths. Reads one byte at most. */
MUST_USE enum rp_verdict rp_message_gate(struct rp_message *out, const uint8_t *bytes, size_t len);
/* Copies out the payload. @payload_len is the size of the struct for the message's type. */
void rp_message_read(void *payload, size_t payload_len, const struct rp_message *message);

/* The next three are not for CookieReply. */
static inline const uint8_t *rp_message_cookie(const struct rp_message *message)
{
	return message->bytes + message->len - RP_COOKIE_LEN;
}

static inline const uint8_t *rp_message_mac(const struct rp_message *message)
{
	return rp_message_cookie(message) - RP_MAC_LEN;
}

/* A mac needs no secret: it shows only that the sender knows the receiver's public key. */
MUST_USE bool rp_message_has_mac(const struct rp_message *message, enum rp_hash hash,
				 const struct sym_key *mac_key);

/* A datagram to send. */
struct rp_frame {
	uint8_t bytes[RP_FRAME_MAX_LEN];
	size_t len;
};

/* Frames @payload with the receiver's @mac_key and a zero cookie. */
void rp_frame_write(struct rp_frame *out, enum rp_type type, const void *payload,
		    enum rp_profile profile, const struct sym_key *mac_key);
void rp_frame_write_cookie_reply(struct rp_frame *out, const struct rp_cookie_reply *reply,
				 enum mceliece_form form);

static inline uint8_t *rp_frame_cookie(struct rp_frame *frame)
{
	return frame->bytes + frame->len - RP_COOKIE_LEN;
}

static inline const uint8_t *rp_frame_mac(const struct rp_frame *frame)
{
	return frame->bytes + frame->len - RP_COOKIE_LEN - RP_MAC_LEN;
}
