/* Cookies, by which an initiator shows a loaded responder that it receives at its address. All
 * hashing here is SHAKE256, so @suite is always that one. */
#pragma once

#include "base/net/addr.h"
#include "base/time/clock.h"
#include "rosenpass/handshake/key.h"
#include "rosenpass/handshake/message.h"

#define RP_COOKIE_SECRET_NS (120 * NS_PER_S)

struct rp_cookie_value {
	uint8_t bytes[RP_COOKIE_LEN];
};

/* The responder's secrets. Each makes values for 120 s, and those are good for as long again. A
 * zeroed struct has none. */
struct rp_cookie_secrets {
	struct rp_cookie_secret {
		uint8_t bytes[RP_COOKIE_LEN];
		uint64_t expires_ns;
	} newest, previous;
};

/* The value that whoever receives at @host is to be given now. */
struct rp_cookie_value rp_cookie_issue(struct rp_cookie_secrets *secrets,
				       const struct rp_suite *suite, const struct endpoint *host,
				       struct rng *rng, const struct instant *now);
/* Whether the cookie field of @hello comes from a value that was issued to @host. */
MUST_USE bool rp_cookie_verify(const struct rp_cookie_secrets *secrets,
			       const struct rp_suite *suite, const struct endpoint *host,
			       const struct rp_message *hello, const struct instant *now);

/* Seals @value for the sender of the InitHello with this @mac. The caller sets the sid. */
void rp_cookie_reply_seal(struct rp_cookie_reply *reply, const struct rp_cookie_value *value,
			  const struct rp_key *spkr, const uint8_t mac[RP_MAC_LEN],
			  struct rng *rng);
MUST_USE bool rp_cookie_reply_open(struct rp_cookie_value *out, const struct rp_cookie_reply *reply,
				   const struct rp_key *spkr, const uint8_t mac[RP_MAC_LEN]);

/* Fills in the cookie field of an InitHello. */
void rp_cookie_stamp(struct rp_frame *hello, const struct rp_suite *suite,
		     const struct rp_cookie_value *value);
