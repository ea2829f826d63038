#include "tests/laws/wireguard/model.h"

#include "crypto/blake2s.h"
#include "crypto/kem/mlkem.h"

#include <assert.h>
#include <sodium.h>
#include <string.h>

void model_low_order_point(uint8_t out[32], size_t which)
{
	static const char *const points[MODEL_LOW_ORDER_COUNT] = {
		"0000000000000000000000000000000000000000000000000000000000000000",
		"0100000000000000000000000000000000000000000000000000000000000000",
		"e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
		"5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157",
		"ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
		"eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
	};

	sodium_hex2bin(out, 32, points[which], 64, NULL, NULL, NULL);
}

uint64_t model_le(const uint8_t *in, size_t len)
{
	uint64_t value = 0;

	while (len--)
		value = value << 8 | in[len];
	return value;
}

void model_put_le(uint8_t *out, size_t len, uint64_t value)
{
	for (size_t i = 0; i < len; i++, value >>= 8)
		out[i] = (uint8_t)value;
}

static void put_be(uint8_t *out, size_t len, uint64_t value)
{
	for (; len--; value >>= 8)
		out[len] = (uint8_t)value;
}

static void hash(uint8_t out[32], const void *a, size_t a_len, const void *b, size_t b_len)
{
	uint8_t both[1280];

	assert(a_len + b_len <= sizeof(both));
	memcpy(both, a, a_len);
	memcpy(both + a_len, b, b_len);
	blake2s(out, 32, NULL, 0, both, a_len + b_len);
}

static void hmac(uint8_t out[32], const uint8_t key[32], const void *in, size_t len)
{
	uint8_t inner_pad[64], outer_pad[64], inner[32];

	for (size_t i = 0; i < 64; i++) {
		inner_pad[i] = (uint8_t)((i < 32 ? key[i] : 0) ^ 0x36);
		outer_pad[i] = (uint8_t)((i < 32 ? key[i] : 0) ^ 0x5c);
	}
	hash(inner, inner_pad, 64, in, len);
	hash(out, outer_pad, 64, inner, 32);
}

/* Always all three outputs. The first replaces @c. */
static void kdf(uint8_t c[32], uint8_t second[32], uint8_t third[32], const void *in, size_t len)
{
	uint8_t p[32], o[33];

	hmac(p, c, in, len);
	hmac(c, p, "\1", 1);
	memcpy(o, c, 32);
	o[32] = 2;
	hmac(second, p, o, 33);
	memcpy(o, second, 32);
	o[32] = 3;
	hmac(third, p, o, 33);
}

struct model_party model_party(const uint8_t secret[32])
{
	struct model_party party;

	memcpy(party.secret, secret, 32);
	party.secret[0] &= 248;
	party.secret[31] &= 127;
	party.secret[31] |= 64;
	crypto_scalarmult_base(party.public, party.secret);
	return party;
}

bool model_dh(uint8_t out[32], const uint8_t secret[32], const uint8_t public[32])
{
	memset(out, 0, 32);
	return crypto_scalarmult(out, secret, public) == 0;
}

void model_labelled_key(uint8_t out[32], const char *label, const uint8_t public[32])
{
	hash(out, label, 8, public, 32);
}

void model_timestamp(uint8_t out[12], const struct timespec *wall)
{
	put_be(out, 8, (UINT64_C(1) << 62) + 10 + (uint64_t)wall->tv_sec);
	put_be(out + 8, 4, (uint64_t)(wall->tv_nsec - wall->tv_nsec % (1 << 24)));
}

static void start(struct model_handshake *hs, const uint8_t responder[32])
{
	if (hs->hybrid)
		hash(hs->c, "Noise_IKhfs+psk2_25519+MLKEM768_ChaChaPoly_BLAKE2s", 50, "", 0);
	else
		hash(hs->c, "Noise_IKpsk2_25519_ChaChaPoly_BLAKE2s", 37, "", 0);
	hash(hs->h, hs->c, 32, "WireGuard v1 zx2c4 Jason@zx2c4.com", 34);
	hash(hs->h, hs->h, 32, responder, 32);
}

static void token_e(struct model_handshake *hs, const uint8_t ephemeral[32])
{
	uint8_t unused[2][32];

	kdf(hs->c, unused[0], unused[1], ephemeral, 32);
	hash(hs->h, hs->h, 32, ephemeral, 32);
}

static void token_dh(struct model_handshake *hs, uint8_t k[32], const uint8_t secret[32],
		     const uint8_t public[32])
{
	uint8_t shared[32], unused[32];

	hs->weak |= !model_dh(shared, secret, public);
	kdf(hs->c, k, unused, shared, 32);
}

static void token_psk(struct model_handshake *hs, uint8_t k[32], const uint8_t psk[32])
{
	uint8_t t[32];

	kdf(hs->c, t, k, psk, 32);
	hash(hs->h, hs->h, 32, t, 32);
}

static void seal(struct model_handshake *hs, uint8_t *out, const uint8_t k[32], bool counter,
		 const void *in, size_t len)
{
	const uint8_t nonce[12] = {[4] = counter};

	crypto_aead_chacha20poly1305_ietf_encrypt(out, NULL, in, len, hs->h, 32, NULL, nonce, k);
	hash(hs->h, hs->h, 32, out, len + 16);
}

static bool unseal(struct model_handshake *hs, uint8_t *out, const uint8_t k[32], bool counter,
		   const uint8_t *in, size_t len)
{
	const uint8_t nonce[12] = {[4] = counter};
	int failed = crypto_aead_chacha20poly1305_ietf_decrypt(out, NULL, NULL, in, len + 16, hs->h,
							       32, nonce, k);

	hash(hs->h, hs->h, 32, in, len + 16);
	return !failed;
}

void model_mark(uint8_t timestamp[12])
{
	put_be(timestamp + 9, 3, 0x485942);
}

void model_split(uint8_t parts[2][698], const uint8_t message[1348], const uint8_t receiver[32])
{
	uint8_t key[32];

	model_labelled_key(key, "mac1----", receiver);
	for (size_t i = 0; i < 2; i++) {
		model_put_le(parts[i], 4, 0x41 + 256 * i);
		memcpy(parts[i] + 4, message + 4, 4);
		memcpy(parts[i] + 8, message + 674 * i, 674);
		blake2s(parts[i] + 682, 16, key, 32, parts[i], 682);
	}
}

void model_mac1(uint8_t *message, size_t len, const uint8_t receiver[32])
{
	uint8_t key[32];

	model_labelled_key(key, "mac1----", receiver);
	blake2s(message + len - 32, 16, key, 32, message, len - 32);
}

void model_mac2(uint8_t *message, size_t len, const uint8_t cookie[16])
{
	blake2s(message + len - 16, 16, cookie, 16, message, len - 16);
}

static bool has_mac1(const uint8_t *message, size_t len, const uint8_t receiver[32])
{
	uint8_t copy[MODEL_MESSAGE_MAX];

	memcpy(copy, message, len);
	model_mac1(copy, len, receiver);
	return memcmp(copy, message, len) == 0;
}

void model_write_initiation(struct model_handshake *hs, uint8_t *out, const struct model_party *us)
{
	const size_t more = hs->hybrid ? 1200 : 0;
	struct mlkem_secret dk;
	uint8_t k[32];

	memset(out, 0, 148 + more);
	out[0] = 1;
	model_put_le(out + 4, 4, hs->index);
	memcpy(out + 8, hs->ephemeral.public, 32);
	start(hs, hs->remote_static);
	token_e(hs, out + 8);
	token_dh(hs, k, hs->ephemeral.secret, hs->remote_static);
	if (hs->hybrid && !hs->has_own_ek) {
		mlkem_generate(&dk, (const void *)hs->kem_seed);
		memcpy(hs->ek, &dk.public, 1184);
	}
	if (hs->hybrid)
		seal(hs, out + 40, k, 0, hs->ek, 1184);
	seal(hs, out + 40 + more, k, hs->hybrid, us->public, 32);
	token_dh(hs, k, us->secret, hs->remote_static);
	seal(hs, out + 88 + more, k, 0, hs->timestamp, 12);
	model_mac1(out, 148 + more, hs->remote_static);
}

bool model_read_initiation(struct model_handshake *hs, const uint8_t *in,
			   const struct model_party *us)
{
	const size_t more = hs->hybrid ? 1200 : 0;
	uint8_t k[32];

	hs->remote_index = (uint32_t)model_le(in + 4, 4);
	memcpy(hs->remote_ephemeral, in + 8, 32);
	start(hs, us->public);
	token_e(hs, in + 8);
	token_dh(hs, k, us->secret, in + 8);
	if ((hs->hybrid && !unseal(hs, hs->ek, k, 0, in + 40, 1184)) ||
	    !unseal(hs, hs->remote_static, k, hs->hybrid, in + 40 + more, 32))
		return false;
	token_dh(hs, k, us->secret, hs->remote_static);
	return unseal(hs, hs->timestamp, k, 0, in + 88 + more, 12) && model_le(in, 4) == 1 &&
	       has_mac1(in, 148 + more, us->public);
}

void model_write_response(struct model_handshake *hs, uint8_t *out, const uint8_t psk[32])
{
	const size_t more = hs->hybrid ? 1104 : 0;
	uint8_t k[32], unused[32], ct[1088];

	memset(out, 0, 92 + more);
	out[0] = 2;
	model_put_le(out + 4, 4, hs->index);
	model_put_le(out + 8, 4, hs->remote_index);
	memcpy(out + 12, hs->ephemeral.public, 32);
	token_e(hs, out + 12);
	token_dh(hs, k, hs->ephemeral.secret, hs->remote_ephemeral);
	if (hs->hybrid) {
		const bool is_key = mlkem_encaps((void *)hs->ss, (void *)ct, (const void *)hs->ek,
						 (const void *)hs->kem_m);

		assert(is_key);
		seal(hs, out + 44, k, 0, ct, 1088);
		kdf(hs->c, k, unused, hs->ss, 32);
	}
	token_dh(hs, k, hs->ephemeral.secret, hs->remote_static);
	token_psk(hs, k, psk);
	seal(hs, out + 44 + more, k, 0, "", 0);
	model_mac1(out, 92 + more, hs->remote_static);
}

bool model_read_response(struct model_handshake *hs, const uint8_t *in,
			 const struct model_party *us, const uint8_t psk[32])
{
	const size_t more = hs->hybrid ? 1104 : 0;
	uint8_t k[32], unused[32], ct[1088];
	struct mlkem_secret dk;

	hs->remote_index = (uint32_t)model_le(in + 4, 4);
	token_e(hs, in + 12);
	token_dh(hs, k, hs->ephemeral.secret, in + 12);
	if (hs->hybrid) {
		if (!unseal(hs, ct, k, 0, in + 44, 1088))
			return false;
		mlkem_generate(&dk, (const void *)hs->kem_seed);
		mlkem_decaps((void *)hs->ss, (const void *)ct, &dk);
		kdf(hs->c, k, unused, hs->ss, 32);
	}
	token_dh(hs, k, us->secret, in + 12);
	token_psk(hs, k, psk);
	return unseal(hs, unused, k, 0, in + 44 + more, 0) && model_le(in, 4) == 2 &&
	       model_le(in + 8, 4) == hs->index && has_mac1(in, 92 + more, us->public);
}

struct model_session model_derive(const struct model_handshake *hs, bool initiator)
{
	struct model_session session = {.index = hs->index, .remote_index = hs->remote_index};
	uint8_t first[32], second[32], unused[32];

	memcpy(first, hs->c, 32);
	kdf(first, second, unused, "", 0);
	memcpy(session.send, initiator ? first : second, 32);
	memcpy(session.receive, initiator ? second : first, 32);
	return session;
}

void model_cookie(uint8_t out[16], const uint8_t secret[32], const struct endpoint *source)
{
	size_t len = source->addr.family == AF_INET6 ? 16 : 4;
	uint8_t both[18];

	memcpy(both, source->addr.bytes, len);
	put_be(both + len, 2, source->port);
	blake2s(out, 16, secret, 32, both, len + 2);
}

void model_write_cookie_reply(uint8_t out[64], const uint8_t *message, size_t len,
			      const uint8_t issuer[32], const uint8_t nonce[24],
			      const uint8_t cookie[16])
{
	uint8_t key[32];

	model_put_le(out, 4, 3);
	memcpy(out + 4, message + 4, 4);
	memcpy(out + 8, nonce, 24);
	model_labelled_key(key, "cookie--", issuer);
	crypto_aead_xchacha20poly1305_ietf_encrypt(out + 32, NULL, cookie, 16, message + len - 32,
						   16, NULL, nonce, key);
}

bool model_read_cookie_reply(uint8_t cookie[16], const uint8_t in[64], const uint8_t *message,
			     size_t len, const uint8_t issuer[32])
{
	uint8_t key[32];

	model_labelled_key(key, "cookie--", issuer);
	return model_le(in, 4) == 3 && memcmp(in + 4, message + 4, 4) == 0 &&
	       crypto_aead_xchacha20poly1305_ietf_decrypt(cookie, NULL, NULL, in + 32, 32,
							  message + len - 32, 16, in + 8, key) == 0;
}

void model_seal(struct model_session *session, uint8_t *out, const uint8_t *plain, size_t len)
{
	uint8_t nonce[12] = {0};

	model_put_le(out, 4, 4);
	model_put_le(out + 4, 4, session->remote_index);
	model_put_le(out + 8, 8, session->counter);
	model_put_le(nonce + 4, 8, session->counter++);
	crypto_aead_chacha20poly1305_ietf_encrypt(out + 16, NULL, plain, len, NULL, 0, NULL, nonce,
						  session->send);
}

bool model_open(const struct model_session *session, uint8_t *out, const uint8_t *in, size_t len)
{
	uint8_t nonce[12] = {0};

	if (len < 32 || model_le(in, 4) != 4 || model_le(in + 4, 4) != session->index)
		return false;
	memcpy(nonce + 4, in + 8, 8);
	return crypto_aead_chacha20poly1305_ietf_decrypt(out, NULL, NULL, in + 16, len - 16, NULL,
							 0, nonce, session->receive) == 0;
}

uint16_t model_sum(const uint8_t *in, size_t len, uint32_t start)
{
	uint32_t sum = start;

	for (size_t i = 0; i < len; i++)
		sum += i % 2 ? in[i] : in[i] * 256U;
	while (sum > 0xffff)
		sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t)sum;
}

void model_packet(uint8_t *out, size_t len, const struct ip_addr *source,
		  const struct ip_addr *destination)
{
	bool v6 = source->family == AF_INET6;

	assert(len >= (v6 ? 40U : 20U));
	for (size_t i = 0; i < len; i++)
		out[i] = i < (v6 ? 40U : 20U) ? 0 : (uint8_t)(i + len);
	if (v6) {
		out[0] = 0x60;
		put_be(out + 4, 2, len - 40);
		out[6] = IPPROTO_UDP;
		memcpy(out + 8, source->bytes, 16);
		memcpy(out + 24, destination->bytes, 16);
		return;
	}
	out[0] = 0x45;
	put_be(out + 2, 2, len);
	out[9] = IPPROTO_UDP;
	memcpy(out + 12, source->bytes, 4);
	memcpy(out + 16, destination->bytes, 4);
	put_be(out + 10, 2, model_sum(out, 20, 0) ^ 0xffffU);
}
