/* mac1, mac2 and cookie replies (WireGuard paper, sections 5.4.4 and 5.4.7).
 *
 * mac1 shows that a sender knows our public key, and mac2 that it can receive at its address.
 * @message is always a whole initiation or response. */
#pragma once

#include "base/net/addr.h"
#include "base/time/clock.h"
#include "daemon/wireguard/packet/messages.h"

#define COOKIE_SECRET_LIFETIME_NS (120 * NS_PER_S)
/* Shorter, so that a cookie does not outlive its secret on the way. */
#define COOKIE_LIFETIME_NS (115 * NS_PER_S)

/* The side that receives handshake messages: one for each device. */
struct wg_cookie_issuer {
	struct sym_key mac1_key, reply_key;
	struct sym_key secret;
	uint64_t secret_born_ns;
};

void wg_cookie_issuer_init(struct wg_cookie_issuer *issuer, const struct dh_public *ours);

MUST_USE bool wg_cookie_check_mac1(const struct wg_cookie_issuer *issuer, const uint8_t *message,
				   size_t len);
MUST_USE bool wg_cookie_check_part(const struct wg_cookie_issuer *issuer,
				   const struct wg_part *part);
MUST_USE bool wg_cookie_check_mac2(struct wg_cookie_issuer *issuer, const uint8_t *message,
				   size_t len, const struct endpoint *from, struct rng *rng,
				   const struct instant *now);
/* What lets the sender of a wrong mac2 do better. */
void wg_cookie_write_reply(struct wg_cookie_issuer *issuer, struct wg_cookie_reply *reply,
			   const uint8_t *message, size_t len, const struct endpoint *from,
			   struct rng *rng, const struct instant *now);

/* The side that sends them: one for each peer. A zeroed struct is an empty jar. */
struct wg_cookie_jar {
	uint8_t cookie[WG_MAC_LEN];
	uint64_t expires_ns;
	/* Of our last message of each kind, since an offer is one of each. */
	uint8_t last_mac1[WG_KIND_COUNT][WG_MAC_LEN];
	bool reply_allowed[WG_KIND_COUNT]; /* Each message earns at most one. */
};

/* Fills in both macs. */
void wg_cookie_add_macs(struct wg_cookie_jar *jar, uint8_t *message, size_t len,
			const struct dh_public *theirs, const struct instant *now);
void wg_cookie_sign_part(struct wg_part *part, const struct dh_public *theirs);
MUST_USE enum wg_verdict wg_cookie_take_reply(struct wg_cookie_jar *jar,
					      const struct wg_cookie_reply *reply,
					      const struct dh_public *theirs,
					      const struct instant *now);
