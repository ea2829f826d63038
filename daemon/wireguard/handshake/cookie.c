#include "daemon/wireguard/handshake/cookie.h"

#include "crypto/blake2s.h"

#define LABEL_MAC1 "mac1----"
#define LABEL_COOKIE "cookie--"

struct cookie {
	uint8_t bytes[WG_MAC_LEN];
};
DEFINE_WIPE(cookie)

/* Not a secret: anyone who knows the public key can make it. */
static struct sym_key labelled_key(const char *label, const struct dh_public *key)
{
	struct blake2s state;
	struct sym_key out;

	blake2s_init(&state, KEY_LEN, NULL, 0);
	blake2s_update(&state, label, strlen(label));
	blake2s_update(&state, key->bytes, KEY_LEN);
	blake2s_final(&state, out.bytes);
	return out;
}

/* Each mac covers all that comes before it. */
static size_t mac1_at(size_t len)
{
	return len - sizeof(struct wg_macs);
}

static size_t mac2_at(size_t len)
{
	return len - WG_MAC_LEN;
}

static bool mac_is_right(const uint8_t *key, size_t key_len, const uint8_t *message, size_t at)
{
	uint8_t mac[WG_MAC_LEN];

	blake2s(mac, sizeof(mac), key, key_len, message, at);
	return secret_equal(mac, &message[at], sizeof(mac));
}

void wg_cookie_issuer_init(struct wg_cookie_issuer *issuer, const struct dh_public *ours)
{
	*issuer = (struct wg_cookie_issuer){
		.mac1_key = labelled_key(LABEL_MAC1, ours),
		.reply_key = labelled_key(LABEL_COOKIE, ours),
		.secret_born_ns = TIME_NEVER,
	};
}

bool wg_cookie_check_mac1(const struct wg_cookie_issuer *issuer, const uint8_t *message, size_t len)
{
	return mac_is_right(issuer->mac1_key.bytes, KEY_LEN, message, mac1_at(len));
}

bool wg_cookie_check_part(const struct wg_cookie_issuer *issuer, const struct wg_part *part)
{
	return mac_is_right(issuer->mac1_key.bytes, KEY_LEN, (const uint8_t *)part,
			    offsetof(struct wg_part, mac1));
}

static void make_cookie(struct wg_cookie_issuer *issuer, struct cookie *out,
			const struct endpoint *from, struct rng *rng, const struct instant *now)
{
	uint8_t source[sizeof(from->addr.bytes) + sizeof(from->port)];
	size_t addr_len = ip_addr_len(&from->addr);

	if (age_ns(issuer->secret_born_ns, now) >= COOKIE_SECRET_LIFETIME_NS) {
		rng_fill(rng, issuer->secret.bytes, KEY_LEN);
		issuer->secret_born_ns = now->ns;
	}
	memcpy(source, from->addr.bytes, addr_len);
	store_be16(&source[addr_len], from->port);
	blake2s(out->bytes, WG_MAC_LEN, issuer->secret.bytes, KEY_LEN, source,
		addr_len + sizeof(from->port));
}

bool wg_cookie_check_mac2(struct wg_cookie_issuer *issuer, const uint8_t *message, size_t len,
			  const struct endpoint *from, struct rng *rng, const struct instant *now)
{
	WIPED(cookie) cookie = {0};

	make_cookie(issuer, &cookie, from, rng, now);
	return mac_is_right(cookie.bytes, WG_MAC_LEN, message, mac2_at(len));
}

void wg_cookie_write_reply(struct wg_cookie_issuer *issuer, struct wg_cookie_reply *reply,
			   const uint8_t *message, size_t len, const struct endpoint *from,
			   struct rng *rng, const struct instant *now)
{
	static_assert(offsetof(struct wg_initiation, sender) ==
			      offsetof(struct wg_response, sender),
		      "either kind of message is answered alike");
	WIPED(cookie) cookie = {0};

	make_cookie(issuer, &cookie, from, rng, now);
	store_le32(reply->type, WG_MSG_COOKIE_REPLY);
	memcpy(reply->receiver, &message[offsetof(struct wg_response, sender)],
	       sizeof(reply->receiver));
	rng_fill(rng, reply->nonce, sizeof(reply->nonce));
	xaead_seal(reply->sealed_cookie, &issuer->reply_key, reply->nonce, cookie.bytes, WG_MAC_LEN,
		   &message[mac1_at(len)], WG_MAC_LEN);
}

void wg_cookie_add_macs(struct wg_cookie_jar *jar, uint8_t *message, size_t len,
			const struct dh_public *theirs, const struct instant *now)
{
	const struct sym_key key = labelled_key(LABEL_MAC1, theirs);
	const enum wg_kind kind = wg_kind_of(len);
	uint8_t *mac2 = &message[mac2_at(len)];

	blake2s(jar->last_mac1[kind], WG_MAC_LEN, key.bytes, KEY_LEN, message, mac1_at(len));
	memcpy(&message[mac1_at(len)], jar->last_mac1[kind], WG_MAC_LEN);
	jar->reply_allowed[kind] = true;

	if (now->ns < jar->expires_ns)
		blake2s(mac2, WG_MAC_LEN, jar->cookie, WG_MAC_LEN, message, mac2_at(len));
	else
		memset(mac2, 0, WG_MAC_LEN);
}

void wg_cookie_sign_part(struct wg_part *part, const struct dh_public *theirs)
{
	const struct sym_key key = labelled_key(LABEL_MAC1, theirs);

	blake2s(part->mac1, WG_MAC_LEN, key.bytes, KEY_LEN, part, offsetof(struct wg_part, mac1));
}

enum wg_verdict wg_cookie_take_reply(struct wg_cookie_jar *jar, const struct wg_cookie_reply *reply,
				     const struct dh_public *theirs, const struct instant *now)
{
	if (!jar->reply_allowed[WG_CLASSICAL] && !jar->reply_allowed[WG_HYBRID])
		return WG_DROP_UNASKED_COOKIE;

	const struct sym_key key = labelled_key(LABEL_COOKIE, theirs);
	WIPED(cookie) cookie = {0};

	for (enum wg_kind kind = 0; kind < WG_KIND_COUNT; kind++) {
		if (jar->reply_allowed[kind] &&
		    xaead_open(cookie.bytes, &key, reply->nonce, reply->sealed_cookie, WG_MAC_LEN,
			       jar->last_mac1[kind], WG_MAC_LEN)) {
			memcpy(jar->cookie, cookie.bytes, WG_MAC_LEN);
			jar->expires_ns = now->ns + COOKIE_LIFETIME_NS;
			jar->reply_allowed[kind] = false;
			return WG_OK;
		}
	}
	return WG_DROP_BAD_TAG;
}
