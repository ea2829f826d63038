#include "rosenpass/handshake/cookie.h"

#include <string.h>

static void hash_two(uint8_t out[RP_COOKIE_LEN], const struct sym_key *label,
		     const uint8_t first[RP_COOKIE_LEN], const void *second, size_t second_len)
{
	WIPED(sym_key) hash;

	rp_keyed_hash(RP_SHAKE256, &hash, label, first, RP_COOKIE_LEN);
	rp_keyed_hash(RP_SHAKE256, &hash, &hash, second, second_len);
	memcpy(out, &hash, RP_COOKIE_LEN);
}

static struct rp_cookie_value value_for(const struct rp_cookie_secret *secret,
					const struct rp_suite *suite, const struct endpoint *host)
{
	struct rp_cookie_value value;

	hash_two(value.bytes, &suite->cookie_value, secret->bytes, host, sizeof(*host));
	return value;
}

struct rp_cookie_value rp_cookie_issue(struct rp_cookie_secrets *secrets,
				       const struct rp_suite *suite, const struct endpoint *host,
				       struct rng *rng, const struct instant *now)
{
	if (secrets->newest.expires_ns <= now->ns + RP_COOKIE_SECRET_NS) {
		secrets->previous = secrets->newest;
		rng_fill(rng, secrets->newest.bytes, RP_COOKIE_LEN);
		secrets->newest.expires_ns = now->ns + 2 * RP_COOKIE_SECRET_NS;
	}
	return value_for(&secrets->newest, suite, host);
}

static bool made_with(const struct rp_cookie_secret *secret, const struct rp_suite *suite,
		      const struct endpoint *host, const struct rp_message *hello,
		      const struct instant *now)
{
	if (secret->expires_ns <= now->ns)
		return false;

	const struct rp_cookie_value value = value_for(secret, suite, host);
	uint8_t cookie[RP_COOKIE_LEN];

	hash_two(cookie, &suite->cookie, value.bytes, hello->bytes, hello->len - RP_COOKIE_LEN);
	return secret_equal(cookie, rp_message_cookie(hello), RP_COOKIE_LEN);
}

bool rp_cookie_verify(const struct rp_cookie_secrets *secrets, const struct rp_suite *suite,
		      const struct endpoint *host, const struct rp_message *hello,
		      const struct instant *now)
{
	if (secret_is_zero(rp_message_cookie(hello), RP_COOKIE_LEN))
		return false; /* It has none, which needs no hashing to tell. */
	return made_with(&secrets->newest, suite, host, hello, now) ||
	       made_with(&secrets->previous, suite, host, hello, now);
}

void rp_cookie_reply_seal(struct rp_cookie_reply *reply, const struct rp_cookie_value *value,
			  const struct rp_key *spkr, const uint8_t mac[RP_MAC_LEN], struct rng *rng)
{
	rng_fill(rng, reply->nonce, sizeof(reply->nonce));
	xaead_seal(reply->sealed_value, rp_key_digest(spkr, RP_SHAKE256, RP_DIGEST_COOKIE),
		   reply->nonce, value, sizeof(*value), mac, RP_MAC_LEN);
}

bool rp_cookie_reply_open(struct rp_cookie_value *out, const struct rp_cookie_reply *reply,
			  const struct rp_key *spkr, const uint8_t mac[RP_MAC_LEN])
{
	return xaead_open(out, rp_key_digest(spkr, RP_SHAKE256, RP_DIGEST_COOKIE), reply->nonce,
			  reply->sealed_value, sizeof(*out), mac, RP_MAC_LEN);
}

void rp_cookie_stamp(struct rp_frame *hello, const struct rp_suite *suite,
		     const struct rp_cookie_value *value)
{
	hash_two(rp_frame_cookie(hello), &suite->cookie, value->bytes, hello->bytes,
		 hello->len - RP_COOKIE_LEN);
}
