/* What a node says of a peer. */
#pragma once

#include "base/error.h"
#include "config/request/request.h"
#include "daemon/wireguard/wireguard.h"
#include "rosenpass/rosenpass.h"

/* Of the session that sends now. With no tunnel, of the key that was last given out. */
enum protection {
	PROTECTION_NONE,
	PROTECTION_CLASSICAL,
	PROTECTION_POST_QUANTUM,
};

/* The secrets that such a session rests on. It is safe from a recorder while any one holds. */
enum layer {
	LAYER_X25519,
	LAYER_ML_KEM,
	LAYER_ROSENPASS,
	LAYER_PRESHARED_KEY,
	LAYER_COUNT,
};

/* Why a peer lacks the protection that it is configured for. */
enum reason {
	REASON_NONE,
	REASON_IDLE,
	REASON_KEY_UNUSABLE,
	REASON_DISABLED,
	REASON_EXPIRED,
	REASON_INVITED,
	REASON_INVITATION_EXPIRED,
	REASON_LINK_DOWN,
	REASON_NO_PRIVATE_KEY,
	REASON_NO_ENDPOINT,
	REASON_EXCHANGING,
	REASON_EXCHANGE_UNANSWERED,
	REASON_EXCHANGE_UNFINISHED,
	REASON_WIREGUARD_ONLY,
	REASON_PSK_DIFFERS,
	REASON_PROFILE_DIFFERS,
	REASON_HANDSHAKING,
	REASON_HANDSHAKE_UNANSWERED,
	REASON_HANDSHAKE_REFUSED,
	REASON_CLASSICAL_ONLY,
	REASON_HYBRID_ONLY,
	REASON_HYBRID_LOST,
	REASON_OLD_TIMESTAMP,
};

/* The pointers are good until the next call of the node that is not const. */
struct peer_status {
	const struct dh_public *public_key;
	const char *name; /* Or NULL. */
	const struct sym_key
		*preshared_key;		/* The configured one, zero for none; never exchanged. */
	const struct wg_peer *prefixes; /* For wg_peer_next_prefix(). */
	struct wg_peer_report wireguard;
	const struct access *access;
	uint64_t unanswered_ns; /* A handshake, since the last that was answered. Or TIME_NEVER. */
	struct endpoint
		udp_endpoint; /* Where it is or, on a stream, where it is configured to be. */
	bool needs_hybrid;    /* The control socket has asked for that. */
	bool layers[LAYER_COUNT];
	enum protection protection;
	enum reason reason;
	const char *fault; /* The cause of REASON_KEY_UNUSABLE. */
	bool key_expired;  /* The last Rosenpass key ran out, and @reason says why none followed. */

	const struct rp_peer_report *rosenpass; /* If NULL, the fields below mean nothing. */
	enum rp_profile profile;
	bool required;
	struct endpoint rosenpass_endpoint; /* Where an exchange would go now. */
	uint64_t exchanges;
	uint64_t key_born_ns;	   /* Of the key in use, or else the newest; or TIME_NEVER. */
	uint64_t next_exchange_ns; /* Or TIME_NEVER; may be past. */
};

/* Stable names: "post-quantum", "exchange_unanswered" and so on. */
const char *protection_name(enum protection protection);
const char *layer_name(enum layer layer);
const char *reason_name(enum reason reason);

struct reason_text {
	char text[sizeof(struct error)]; /* Holds a whole fault. */
};

/* The reason in words, for people. Empty for REASON_NONE. */
struct reason_text reason_explain(const struct peer_status *peer);
