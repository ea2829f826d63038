#include "daemon/wireguard/handshake/noise.h"

#include "crypto/blake2s.h"
#include "crypto/kdf.h"

#define IDENTIFIER "WireGuard v1 zx2c4 Jason@zx2c4.com"

#define TAI64_UNIX_EPOCH UINT64_C(0x400000000000000a)

static const char *const constructions[WG_KIND_COUNT] = {
	[WG_CLASSICAL] = "Noise_IKpsk2_25519_ChaChaPoly_BLAKE2s",
	[WG_HYBRID] = "Noise_IKhfs+psk2_25519+MLKEM768_ChaChaPoly_BLAKE2s",
};

static const uint8_t mark[3] = {'H', 'Y', 'B'};

/* A key of the handshake, and the nonce for the next field that it seals. */
struct cipher {
	struct sym_key key;
	uint8_t nonce[AEAD_NONCE_LEN];
};
DEFINE_WIPE(cipher)

#define COUNTER_AT 4 /* In the nonce. No key seals more than two fields. */

struct noise_timestamp noise_timestamp(const struct timespec *wall)
{
	struct noise_timestamp out;

	store_be64(&out.bytes[0], TAI64_UNIX_EPOCH + (uint64_t)wall->tv_sec);
	store_be32(&out.bytes[8], (uint32_t)wall->tv_nsec & 0xff000000);
	return out;
}

void noise_timestamp_mark(struct noise_timestamp *timestamp)
{
	memcpy(&timestamp->bytes[WG_TIMESTAMP_LEN - sizeof(mark)], mark, sizeof(mark));
}

bool noise_timestamp_is_marked(const struct noise_timestamp *timestamp)
{
	return memcmp(&timestamp->bytes[WG_TIMESTAMP_LEN - sizeof(mark)], mark, sizeof(mark)) == 0;
}

static void mix_hash(struct noise_transcript *t, const void *in, size_t len)
{
	struct blake2s state;

	blake2s_init(&state, sizeof(t->hash), NULL, 0);
	blake2s_update(&state, t->hash, sizeof(t->hash));
	blake2s_update(&state, in, len);
	blake2s_final(&state, t->hash);
}

static void begin(struct noise_transcript *t, enum wg_kind kind, const struct dh_public *responder)
{
	blake2s(t->chaining_key.bytes, KEY_LEN, NULL, 0, constructions[kind],
		strlen(constructions[kind]));
	memcpy(t->hash, t->chaining_key.bytes, KEY_LEN);
	mix_hash(t, IDENTIFIER, strlen(IDENTIFIER));
	mix_hash(t, responder->bytes, KEY_LEN);
}

static void mix_ephemeral(struct noise_transcript *t, const struct dh_public *ephemeral)
{
	kdf1(&t->chaining_key, &t->chaining_key, ephemeral->bytes, KEY_LEN);
	mix_hash(t, ephemeral->bytes, KEY_LEN);
}

/* @cipher is NULL where no field is sealed next. */
static void mix_shared(struct noise_transcript *t, struct cipher *cipher,
		       const uint8_t shared[KEY_LEN])
{
	if (!cipher) {
		kdf1(&t->chaining_key, &t->chaining_key, shared, KEY_LEN);
		return;
	}
	kdf2(&t->chaining_key, &cipher->key, &t->chaining_key, shared, KEY_LEN);
	cipher->nonce[COUNTER_AT] = 0;
}

MUST_USE static bool mix_dh(struct noise_transcript *t, struct cipher *cipher,
			    const struct dh_secret *ours, const struct dh_public *theirs)
{
	WIPED(dh_shared) shared = {0};

	if (!dh_agree(&shared, ours, theirs))
		return false; /* A low-order point: anyone could predict the result. */
	mix_shared(t, cipher, shared.bytes);
	return true;
}

static void mix_psk(struct noise_transcript *t, struct cipher *cipher, const struct sym_key *psk)
{
	WIPED(sym_key) tau = {0};

	kdf3(&t->chaining_key, &tau, &cipher->key, &t->chaining_key, psk->bytes, KEY_LEN);
	cipher->nonce[COUNTER_AT] = 0;
	mix_hash(t, tau.bytes, KEY_LEN);
}

static void seal_field(struct noise_transcript *t, uint8_t *out, struct cipher *cipher,
		       const void *in, size_t len)
{
	aead_seal(out, &cipher->key, cipher->nonce, in, len, t->hash, sizeof(t->hash));
	cipher->nonce[COUNTER_AT]++;
	mix_hash(t, out, len + AEAD_TAG_LEN);
}

MUST_USE static bool open_field(struct noise_transcript *t, void *out, struct cipher *cipher,
				const uint8_t *in, size_t len)
{
	if (!aead_open(out, &cipher->key, cipher->nonce, in, len, t->hash, sizeof(t->hash)))
		return false;
	cipher->nonce[COUNTER_AT]++;
	mix_hash(t, in, len + AEAD_TAG_LEN);
	return true;
}

static void write_kem_key(struct noise_initiator *out, uint8_t *sealed, struct cipher *cipher,
			  struct rng *rng)
{
	WIPED(mlkem_secret) secret;

	rng_fill(rng, &out->kem, sizeof(out->kem));
	mlkem_generate(&secret, &out->kem);
	seal_field(&out->transcript, sealed, cipher, &secret.public, sizeof(secret.public));
}

MUST_USE static bool write_kem_ciphertext(struct noise_transcript *t, uint8_t *sealed,
					  struct cipher *cipher, const struct mlkem_public *theirs,
					  struct rng *rng)
{
	WIPED(sym_key) m = {0};
	WIPED(sym_key) shared = {0};
	struct mlkem_ciphertext ct;

	rng_fill(rng, &m, sizeof(m));
	if (!mlkem_encaps(&shared, &ct, theirs, &m))
		return false;
	seal_field(t, sealed, cipher, &ct, sizeof(ct));
	mix_shared(t, NULL, shared.bytes);
	return true;
}

MUST_USE static bool read_kem_ciphertext(struct noise_transcript *t, const uint8_t *sealed,
					 struct cipher *cipher, const struct mlkem_seed *seed)
{
	struct mlkem_ciphertext ct;

	if (!open_field(t, &ct, cipher, sealed, sizeof(ct)))
		return false;

	WIPED(mlkem_secret) secret;
	WIPED(sym_key) shared = {0};

	mlkem_generate(&secret, seed);
	mlkem_decaps(&shared, &ct, &secret);
	mix_shared(t, NULL, shared.bytes);
	return true;
}

enum wg_verdict noise_write_initiation(struct noise_initiator *out, struct wg_fields *message,
				       const struct dh_public *ours, const struct dh_public *theirs,
				       const struct dh_shared *static_shared,
				       const struct noise_timestamp *timestamp, struct rng *rng)
{
	struct wg_initiation *m = &message->initiation;
	struct noise_transcript *t = &out->transcript;
	WIPED(cipher) cipher = {0};

	begin(t, message->kind, theirs);
	/* e */
	dh_generate(&out->ephemeral, rng);
	dh_derive_public(&m->ephemeral, &out->ephemeral);
	mix_ephemeral(t, &m->ephemeral);
	/* es */
	if (!mix_dh(t, &cipher, &out->ephemeral, theirs))
		return WG_DROP_WEAK_KEY;
	/* e1 */
	if (message->kind == WG_HYBRID)
		write_kem_key(out, message->sealed_kem, &cipher, rng);
	/* s */
	seal_field(t, m->sealed_static, &cipher, ours->bytes, KEY_LEN);
	/* ss */
	mix_shared(t, &cipher, static_shared->bytes);
	/* The payload. */
	seal_field(t, m->sealed_timestamp, &cipher, timestamp->bytes, WG_TIMESTAMP_LEN);
	return WG_OK;
}

enum wg_verdict noise_read_static(struct noise_responder *out, const struct wg_fields *message,
				  const struct noise_identity *identity)
{
	const struct wg_initiation *m = &message->initiation;
	struct noise_transcript *t = &out->transcript;
	WIPED(cipher) cipher = {0};

	begin(t, message->kind, &identity->public);
	/* e */
	out->remote_ephemeral = m->ephemeral;
	mix_ephemeral(t, &m->ephemeral);
	/* es */
	if (!mix_dh(t, &cipher, &identity->secret, &m->ephemeral))
		return WG_DROP_WEAK_KEY;
	/* e1 */
	if (message->kind == WG_HYBRID &&
	    !open_field(t, &out->remote_kem, &cipher, message->sealed_kem, sizeof(out->remote_kem)))
		return WG_DROP_BAD_TAG;
	/* s */
	if (!open_field(t, out->remote_static.bytes, &cipher, m->sealed_static, KEY_LEN))
		return WG_DROP_BAD_TAG;
	return WG_OK;
}

enum wg_verdict noise_read_timestamp(struct noise_responder *responder, struct noise_timestamp *out,
				     const struct wg_fields *message,
				     const struct dh_shared *static_shared)
{
	struct noise_transcript *t = &responder->transcript;
	WIPED(cipher) cipher = {0};

	/* ss */
	mix_shared(t, &cipher, static_shared->bytes);
	/* The payload. */
	if (!open_field(t, out->bytes, &cipher, message->initiation.sealed_timestamp,
			WG_TIMESTAMP_LEN))
		return WG_DROP_BAD_TAG;
	return WG_OK;
}

enum wg_verdict noise_write_response(struct noise_responder *responder, struct wg_fields *message,
				     struct rng *rng)
{
	struct wg_response *m = &message->response;
	struct noise_transcript *t = &responder->transcript;
	const bool is_hybrid = message->kind == WG_HYBRID;
	WIPED(dh_secret) ephemeral = {0};
	WIPED(cipher) cipher = {0};

	/* e */
	dh_generate(&ephemeral, rng);
	dh_derive_public(&m->ephemeral, &ephemeral);
	mix_ephemeral(t, &m->ephemeral);
	/* ee */
	if (!mix_dh(t, is_hybrid ? &cipher : NULL, &ephemeral, &responder->remote_ephemeral))
		return WG_DROP_WEAK_KEY;
	/* ekem1 */
	if (is_hybrid &&
	    !write_kem_ciphertext(t, message->sealed_kem, &cipher, &responder->remote_kem, rng))
		return WG_DROP_WEAK_KEY;
	/* se */
	if (!mix_dh(t, NULL, &ephemeral, &responder->remote_static))
		return WG_DROP_WEAK_KEY;
	return WG_OK;
}

void noise_finish_response(struct noise_keys *out, struct wg_fields *message,
			   const struct noise_responder *responder, const struct sym_key *psk)
{
	WIPED(noise_transcript) t = responder->transcript;
	WIPED(cipher) cipher = {0};

	/* psk */
	mix_psk(&t, &cipher, psk);
	/* The payload, which is empty. */
	seal_field(&t, message->response.sealed_empty, &cipher, "", 0);

	kdf2(&out->receive, &out->send, &t.chaining_key, "", 0);
}

enum wg_verdict noise_read_response(struct noise_transcript *out, const struct wg_fields *message,
				    const struct noise_initiator *initiator,
				    const struct noise_identity *identity)
{
	const struct wg_response *m = &message->response;
	const bool is_hybrid = message->kind == WG_HYBRID;
	WIPED(cipher) cipher = {0};

	*out = initiator->transcript;
	/* e */
	mix_ephemeral(out, &m->ephemeral);
	/* ee */
	if (!mix_dh(out, is_hybrid ? &cipher : NULL, &initiator->ephemeral, &m->ephemeral))
		return WG_DROP_WEAK_KEY;
	/* ekem1 */
	if (is_hybrid && !read_kem_ciphertext(out, message->sealed_kem, &cipher, &initiator->kem))
		return WG_DROP_BAD_TAG;
	/* se */
	if (!mix_dh(out, NULL, &identity->secret, &m->ephemeral))
		return WG_DROP_WEAK_KEY;
	return WG_OK;
}

bool noise_try_psk(struct noise_keys *out, const struct wg_fields *message,
		   const struct noise_transcript *transcript, const struct sym_key *psk)
{
	WIPED(noise_transcript) t = *transcript;
	WIPED(cipher) cipher = {0};
	uint8_t nothing;

	/* psk */
	mix_psk(&t, &cipher, psk);
	/* The payload, which is empty. */
	if (!open_field(&t, &nothing, &cipher, message->response.sealed_empty, 0))
		return false;

	kdf2(&out->send, &out->receive, &t.chaining_key, "", 0);
	return true;
}
