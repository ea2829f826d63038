/* The cryptography of the handshake: Noise_IKpsk2 (WireGuard paper, sections 5.4.2 to 5.4.5),
 * and Noise_IKhfs+psk2, which adds ML-KEM (docs/hybrid.md). A message's kind says which.
 *
 * These functions know nothing of peers, indices or macs, and fill in only the ephemeral and sealed
 * fields of a message. Each stage of a handshake is a type of its own, so no step can run out of
 * turn. After a failure the outputs mean nothing, but the caller must still wipe them. */
#pragma once

#include "daemon/wireguard/handshake/fields.h"

#include <time.h>

struct noise_identity {
	struct dh_secret secret;
	struct dh_public public;
};
DEFINE_WIPE(noise_identity)

struct noise_transcript {
	struct sym_key chaining_key;
	uint8_t hash[KEY_LEN];
};
DEFINE_WIPE(noise_transcript)

/* An initiator that waits for the response. */
struct noise_initiator {
	struct noise_transcript transcript;
	struct dh_secret ephemeral;
	struct mlkem_seed
		kem; /* Expanded again for the response, since the key is 37 times as large. */
};
DEFINE_WIPE(noise_initiator)

/* A responder that has read an initiation. */
struct noise_responder {
	struct noise_transcript transcript;
	struct dh_public remote_ephemeral, remote_static;
	struct mlkem_public remote_kem;
};
DEFINE_WIPE(noise_responder)

struct noise_keys {
	struct sym_key send, receive;
};
DEFINE_WIPE(noise_keys)

/* TAI64N. Later times compare greater as bytes. */
struct noise_timestamp {
	uint8_t bytes[WG_TIMESTAMP_LEN];
};

/* Rounds down to 2^24 ns, so as not to give away a precise clock. */
struct noise_timestamp noise_timestamp(const struct timespec *wall);

/* The mark of an offer lies in the bits that rounding clears. Being sealed, it cannot be removed.
 */
void noise_timestamp_mark(struct noise_timestamp *timestamp);
bool noise_timestamp_is_marked(const struct noise_timestamp *timestamp);

/* @static_shared, here and below, is the DH of the two static keys. */
MUST_USE enum wg_verdict
noise_write_initiation(struct noise_initiator *out, struct wg_fields *message,
		       const struct dh_public *ours, const struct dh_public *theirs,
		       const struct dh_shared *static_shared,
		       const struct noise_timestamp *timestamp, struct rng *rng);

/* An initiation is read in two parts. The first yields whom it claims to be from, and only the
 * second proves that. */
MUST_USE enum wg_verdict noise_read_static(struct noise_responder *out,
					   const struct wg_fields *message,
					   const struct noise_identity *identity);
MUST_USE enum wg_verdict noise_read_timestamp(struct noise_responder *responder,
					      struct noise_timestamp *out,
					      const struct wg_fields *message,
					      const struct dh_shared *static_shared);

/* A response is written in two parts. The first has all the work, and the second the preshared key.
 */
MUST_USE enum wg_verdict noise_write_response(struct noise_responder *responder,
					      struct wg_fields *message, struct rng *rng);
void noise_finish_response(struct noise_keys *out, struct wg_fields *message,
			   const struct noise_responder *responder, const struct sym_key *psk);

/* It is read in two parts too. The first part does every DH, and the second may be tried with
 * several keys. */
MUST_USE enum wg_verdict noise_read_response(struct noise_transcript *out,
					     const struct wg_fields *message,
					     const struct noise_initiator *initiator,
					     const struct noise_identity *identity);
MUST_USE bool noise_try_psk(struct noise_keys *out, const struct wg_fields *message,
			    const struct noise_transcript *transcript, const struct sym_key *psk);
