#include "daemon/wireguard/handshake/noise.h"

#include "crypto/blake2s.h"
#include "crypto/kdf.h"

#define CONSTRUCTION "Noise_IKpsk2_25519_ChaChaPoly_BLAKE2s"
#define IDENTIFIER "WireGuard v1 zx2c4 Jason@zx2c4.com"

#define TAI64_UNIX_EPOCH UINT64_C(0x400000000000000a)

/* Each key of a handshake seals one field. */
static const uint8_t zero_nonce[AEAD_NONCE_LEN];

struct noise_timestamp noise_timestamp(const struct timespec *wall)
{
	struct noise_timestamp out;

	store_be64(&out.bytes[0], TAI64_UNIX_EPOCH + (uint64_t)wall->tv_sec);
	store_be32(&out.bytes[8], (uint32_t)wall->tv_nsec & 0xff000000);
	return out;
}

static void mix_hash(struct noise_transcript *t, const void *in, size_t len)
{
	struct blake2s state;

	blake2s_init(&state, sizeof(t->hash), NULL, 0);
	blake2s_update(&state, t->hash, sizeof(t->hash));
	blake2s_update(&state, in, len);
	blake2s_final(&state, t->hash);
}

static void begin(struct noise_transcript *t, const struct dh_public *responder)
{
	blake2s(t->chaining_key.bytes, KEY_LEN, NULL, 0, CONSTRUCTION, strlen(CONSTRUCTION));
	memcpy(t->hash, t->chaining_key.bytes, KEY_LEN);
	mix_hash(t, IDENTIFIER, strlen(IDENTIFIER));
	mix_hash(t, responder->bytes, KEY_LEN);
}

static void mix_ephemeral(struct noise_transcript *t, const struct dh_public *ephemeral)
{
	kdf1(&t->chaining_key, &t->chaining_key, ephemeral->bytes, KEY_LEN);
	mix_hash(t, ephemeral->bytes, KEY_LEN);
}

/* @key is NULL where no field is sealed next. */
static void mix_shared(struct noise_transcript *t, struct sym_key *key,
		       const struct dh_shared *shared)
{
	if (key)
		kdf2(&t->chaining_key, key, &t->chaining_key, shared->bytes, KEY_LEN);
	else
		kdf1(&t->chaining_key, &t->chaining_key, shared->bytes, KEY_LEN);
}

MUST_USE static bool mix_dh(struct noise_transcript *t, struct sym_key *key,
			    const struct dh_secret *ours, const struct dh_public *theirs)
{
	WIPED(dh_shared) shared = {0};

	if (!dh_agree(&shared, ours, theirs))
		return false; /* A low-order point: anyone could predict the result. */
	mix_shared(t, key, &shared);
	return true;
}

static void mix_psk(struct noise_transcript *t, struct sym_key *key, const struct sym_key *psk)
{
	WIPED(sym_key) tau = {0};

	kdf3(&t->chaining_key, &tau, key, &t->chaining_key, psk->bytes, KEY_LEN);
	mix_hash(t, tau.bytes, KEY_LEN);
}

static void seal_field(struct noise_transcript *t, uint8_t *out, const struct sym_key *key,
		       const void *in, size_t len)
{
	aead_seal(out, key, zero_nonce, in, len, t->hash, sizeof(t->hash));
	mix_hash(t, out, len + AEAD_TAG_LEN);
}

MUST_USE static bool open_field(struct noise_transcript *t, void *out, const struct sym_key *key,
				const uint8_t *in, size_t len)
{
	if (!aead_open(out, key, zero_nonce, in, len, t->hash, sizeof(t->hash)))
		return false;
	mix_hash(t, in, len + AEAD_TAG_LEN);
	return true;
}

enum wg_verdict noise_write_initiation(struct noise_initiator *out, struct wg_initiation *message,
				       const struct dh_public *ours, const struct dh_public *theirs,
				       const struct dh_shared *static_shared,
				       const struct noise_timestamp *timestamp, struct rng *rng)
{
	struct noise_transcript *t = &out->transcript;
	WIPED(sym_key) key = {0};

	begin(t, theirs);
	/* e */
	dh_generate(&out->ephemeral, rng);
	dh_derive_public(&message->ephemeral, &out->ephemeral);
	mix_ephemeral(t, &message->ephemeral);
	/* es */
	if (!mix_dh(t, &key, &out->ephemeral, theirs))
		return WG_DROP_WEAK_KEY;
	/* s */
	seal_field(t, message->sealed_static, &key, ours->bytes, KEY_LEN);
	/* ss */
	mix_shared(t, &key, static_shared);
	/* The payload. */
	seal_field(t, message->sealed_timestamp, &key, timestamp->bytes, WG_TIMESTAMP_LEN);
	return WG_OK;
}

enum wg_verdict noise_read_static(struct noise_responder *out, const struct wg_initiation *message,
				  const struct noise_identity *identity)
{
	struct noise_transcript *t = &out->transcript;
	WIPED(sym_key) key = {0};

	begin(t, &identity->public);
	/* e */
	out->remote_ephemeral = message->ephemeral;
	mix_ephemeral(t, &message->ephemeral);
	/* es */
	if (!mix_dh(t, &key, &identity->secret, &message->ephemeral))
		return WG_DROP_WEAK_KEY;
	/* s */
	if (!open_field(t, out->remote_static.bytes, &key, message->sealed_static, KEY_LEN))
		return WG_DROP_BAD_TAG;
	return WG_OK;
}

enum wg_verdict noise_read_timestamp(struct noise_responder *responder, struct noise_timestamp *out,
				     const struct wg_initiation *message,
				     const struct dh_shared *static_shared)
{
	struct noise_transcript *t = &responder->transcript;
	WIPED(sym_key) key = {0};

	/* ss */
	mix_shared(t, &key, static_shared);
	/* The payload. */
	if (!open_field(t, out->bytes, &key, message->sealed_timestamp, WG_TIMESTAMP_LEN))
		return WG_DROP_BAD_TAG;
	return WG_OK;
}

enum wg_verdict noise_write_response(struct noise_keys *out, struct wg_response *message,
				     const struct noise_responder *responder,
				     const struct sym_key *psk, struct rng *rng)
{
	WIPED(noise_transcript) t = responder->transcript;
	WIPED(dh_secret) ephemeral = {0};
	WIPED(sym_key) key = {0};

	/* e */
	dh_generate(&ephemeral, rng);
	dh_derive_public(&message->ephemeral, &ephemeral);
	mix_ephemeral(&t, &message->ephemeral);
	/* ee, se */
	if (!mix_dh(&t, NULL, &ephemeral, &responder->remote_ephemeral) ||
	    !mix_dh(&t, NULL, &ephemeral, &responder->remote_static))
		return WG_DROP_WEAK_KEY;
	/* psk */
	mix_psk(&t, &key, psk);
	/* The payload, which is empty. */
	seal_field(&t, message->sealed_empty, &key, "", 0);

	kdf2(&out->receive, &out->send, &t.chaining_key, "", 0);
	return WG_OK;
}

enum wg_verdict noise_read_response(struct noise_transcript *out, const struct wg_response *message,
				    const struct noise_initiator *initiator,
				    const struct noise_identity *identity)
{
	*out = initiator->transcript;
	/* e */
	mix_ephemeral(out, &message->ephemeral);
	/* ee, se */
	if (!mix_dh(out, NULL, &initiator->ephemeral, &message->ephemeral) ||
	    !mix_dh(out, NULL, &identity->secret, &message->ephemeral))
		return WG_DROP_WEAK_KEY;
	return WG_OK;
}

bool noise_try_psk(struct noise_keys *out, const struct wg_response *message,
		   const struct noise_transcript *transcript, const struct sym_key *psk)
{
	WIPED(noise_transcript) t = *transcript;
	WIPED(sym_key) key = {0};
	uint8_t nothing;

	/* psk */
	mix_psk(&t, &key, psk);
	/* The payload, which is empty. */
	if (!open_field(&t, &nothing, &key, message->sealed_empty, 0))
		return false;

	kdf2(&out->send, &out->receive, &t.chaining_key, "", 0);
	return true;
}
