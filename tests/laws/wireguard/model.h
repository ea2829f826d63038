/* WireGuard as its paper writes it, on plain bytes and at fixed offsets.
 *
 * It shares nothing with daemon/wireguard. It takes X25519 and the AEADs straight from libsodium,
 * and from crypto/ only the one-shot BLAKE2s and ML-KEM, which laws C1 and Y1 cover. It goes on
 * after a zero DH, so that it can make messages that the shipped code must refuse. */
#pragma once

#include "base/net/addr.h"

#include <time.h>

struct model_party {
	uint8_t secret[32], public[32];
};

#define MODEL_MESSAGE_MAX 1348

struct model_handshake {
	bool hybrid;
	uint8_t kem_seed[64], kem_m[32]; /* Inputs of the initiator and of the responder. */
	uint8_t ek[1184], ss[32];
	bool has_own_ek; /* Write @ek as it is, and not from the seed. */
	uint8_t c[32], h[32];
	struct model_party ephemeral;
	uint8_t remote_ephemeral[32], remote_static[32];
	uint8_t timestamp[12];
	uint32_t index, remote_index;
	bool weak; /* Some DH was zero. */
};

struct model_session {
	uint8_t send[32], receive[32];
	uint32_t index, remote_index;
	uint64_t counter;
};

#define MODEL_LOW_ORDER_COUNT 7
void model_low_order_point(uint8_t out[32], size_t which);

uint64_t model_le(const uint8_t *in, size_t len);
void model_put_le(uint8_t *out, size_t len, uint64_t value);

/* Clamps. */
struct model_party model_party(const uint8_t secret[32]);
bool model_dh(uint8_t out[32], const uint8_t secret[32], const uint8_t public[32]);
void model_labelled_key(uint8_t out[32], const char *label, const uint8_t public[32]);
void model_timestamp(uint8_t out[12], const struct timespec *wall);

/* All four follow @hs->hybrid. The two that write need @hs->ephemeral and @hs->index, and the first
 * also @hs->timestamp and
 * @hs->remote_static. They leave mac2 zero. The two that read check mac1. */
void model_write_initiation(struct model_handshake *hs, uint8_t *out, const struct model_party *us);
bool model_read_initiation(struct model_handshake *hs, const uint8_t *in,
			   const struct model_party *us);
void model_write_response(struct model_handshake *hs, uint8_t *out, const uint8_t psk[32]);
bool model_read_response(struct model_handshake *hs, const uint8_t *in,
			 const struct model_party *us, const uint8_t psk[32]);
struct model_session model_derive(const struct model_handshake *hs, bool initiator);

void model_split(uint8_t parts[2][698], const uint8_t message[1348], const uint8_t receiver[32]);
void model_mark(uint8_t timestamp[12]);
void model_mac1(uint8_t *message, size_t len, const uint8_t receiver[32]);
void model_mac2(uint8_t *message, size_t len, const uint8_t cookie[16]);
void model_cookie(uint8_t out[16], const uint8_t secret[32], const struct endpoint *source);
/* @issuer is the public key of whoever received @message. */
void model_write_cookie_reply(uint8_t out[64], const uint8_t *message, size_t len,
			      const uint8_t issuer[32], const uint8_t nonce[24],
			      const uint8_t cookie[16]);
bool model_read_cookie_reply(uint8_t cookie[16], const uint8_t in[64], const uint8_t *message,
			     size_t len, const uint8_t issuer[32]);

/* Writes @len + 32 bytes, with no padding, and steps the counter. */
void model_seal(struct model_session *session, uint8_t *out, const uint8_t *plain, size_t len);
/* Writes @len - 32 bytes. Checks the header and the tag, but knows no window. */
bool model_open(const struct model_session *session, uint8_t *out, const uint8_t *in, size_t len);

/* The Internet checksum's sum of big-endian words, folded. */
uint16_t model_sum(const uint8_t *in, size_t len, uint32_t start);
/* A UDP packet of @len bytes, which must hold the IP header, with a patterned payload. */
void model_packet(uint8_t *out, size_t len, const struct ip_addr *source,
		  const struct ip_addr *destination);
