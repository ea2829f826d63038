#include "tests/laws/rosenpass/model.h"

#include "base/bytes.h"
#include "crypto/blake2b.h"
#include "crypto/keccak.h"
#include "tests/laws/law.h"

static const uint8_t zeros[32];

static size_t ct_len(const struct model *m)
{
	return m->profile == RP_V02_188 || m->profile == RP_V03_188 ? 188 : 156;
}

static bool is_v03(enum rp_profile profile)
{
	return profile == RP_V03_188 || profile == RP_V03_156;
}

static struct sym_key kh(enum rp_profile profile, struct sym_key key, const void *in, size_t len)
{
	uint8_t inner_key[32], outer_key[32], inner[32];

	if (is_v03(profile)) {
		keccak(SHAKE256, key.bytes, 32, key.bytes, 32, in, len);
		return key;
	}
	for (size_t i = 0; i < 32; i++) {
		inner_key[i] = key.bytes[i] ^ 0x36;
		outer_key[i] = key.bytes[i] ^ 0x5c;
	}
	blake2b_of(inner, inner_key, 32, in, len);
	blake2b_of(key.bytes, outer_key, 32, inner, 32);
	return key;
}

static struct sym_key kh_text(enum rp_profile profile, struct sym_key key, const char *text)
{
	return kh(profile, key, text, strlen(text));
}

static struct sym_key label(enum rp_profile profile, const char *name)
{
	const char *protocol =
		is_v03(profile) ? "Rosenpass v1 mceliece460896 Kyber512 ChaChaPoly1305 SHAKE256"
				: "Rosenpass v1 mceliece460896 Kyber512 ChaChaPoly1305 BLAKE2s";

	return kh_text(profile, kh_text(profile, (struct sym_key){0}, protocol), name);
}

static struct sym_key of_key(enum rp_profile profile, const char *name, const struct key_pair *pair)
{
	return kh(profile, label(profile, name), &pair->public, 524160);
}

static struct sym_key extract_label(const struct model *m, const char *name)
{
	return kh_text(m->profile, label(m->profile, "chaining key extract"), name);
}

static struct sym_key extract(const struct model *m, const char *name)
{
	const struct sym_key name_label = extract_label(m, name);

	return kh(m->profile, m->ck, &name_label, 32);
}

static void mix(struct model *m, const void *in, size_t len)
{
	m->ck = kh(m->profile, extract(m, "mix"), in, len);
}

static void seal_mix(struct model *m, uint8_t *out, const void *plain, size_t len)
{
	const struct sym_key key = extract(m, "handshake encryption");

	aead_seal(out, &key, zeros, plain, len, NULL, 0);
	mix(m, out, len + 16);
}

/* Sealing is deterministic, so a field is right if it is what we would have sent. */
static void expect_mix(struct model *m, const uint8_t *field, const void *plain, size_t len)
{
	uint8_t sealed[48];

	seal_mix(m, sealed, plain, len);
	LAW_CHECK(memcmp(sealed, field, len + 16) == 0);
}

static void static_encaps(struct model *m, uint8_t *ct)
{
	struct sym_key shared;

	mceliece_encaps(&shared, ct, (enum mceliece_form)ct_len(m), &m->theirs->public, law_rng());
	mix(m, &m->theirs->public, 524160);
	mix(m, &shared, 32);
	mix(m, ct, ct_len(m));
}

static void static_decaps(struct model *m, const uint8_t *ct)
{
	struct sym_key shared;

	mceliece_decaps(&shared, ct, (enum mceliece_form)ct_len(m), &m->ours->secret);
	mix(m, &m->ours->public, 524160);
	mix(m, &shared, 32);
	mix(m, ct, ct_len(m));
}

static struct sym_key mac(const struct model *m, const struct rp_frame *frame,
			  const struct key_pair *receiver)
{
	return kh(m->profile, of_key(m->profile, "mac", receiver), frame->bytes, frame->len - 32);
}

/* Stock Rosenpass leaves anything at all in the cookie field. */
static struct rp_frame finish(const struct model *m, struct rp_frame *frame)
{
	const struct sym_key sum = mac(m, frame, m->theirs);

	memcpy(frame->bytes + frame->len - 32, &sum, 16);
	law_draw(frame->bytes + frame->len - 16, 16);
	return *frame;
}

static void check_frame(const struct model *m, const struct rp_frame *frame, uint8_t type,
			size_t len)
{
	LAW_CHECK(frame->len == len && load_le32(frame->bytes) == type);

	const struct sym_key sum = mac(m, frame, m->ours);

	LAW_CHECK(memcmp(frame->bytes + len - 32, &sum, 16) == 0);
	LAW_CHECK(memcmp(frame->bytes + len - 16, zeros, 16) == 0);
}

struct rp_frame model_init_hello(struct model *m)
{
	struct rp_frame out = {{0x81}, 904 + ct_len(m)};
	const struct sym_key pidi = of_key(m->profile, "peer id", m->ours);
	struct kyber_seed seed;

	law_draw(m->sidi, 4);
	law_draw(&seed, sizeof(seed));
	kyber_generate(&m->eski, &seed);
	memcpy(out.bytes + 4, m->sidi, 4);
	memcpy(out.bytes + 8, &m->eski.public, 800);

	m->ck = of_key(m->profile, "chaining key init", m->theirs);
	mix(m, m->sidi, 4);
	mix(m, &m->eski.public, 800);
	static_encaps(m, out.bytes + 808);
	seal_mix(m, out.bytes + 808 + ct_len(m), &pidi, 32);
	mix(m, &m->ours->public, 524160);
	mix(m, &m->psk, 32);
	seal_mix(m, out.bytes + 856 + ct_len(m), NULL, 0);
	return finish(m, &out);
}

struct rp_frame model_resp_hello(struct model *m, const struct rp_frame *init_hello)
{
	const uint8_t *in = init_hello->bytes;
	struct rp_frame out = {{0x82}, 944 + ct_len(m)};
	const struct sym_key pidi = of_key(m->profile, "peer id", m->theirs);
	struct sym_key coins, shared;

	check_frame(m, init_hello, 0x81, 904 + ct_len(m));
	memcpy(m->sidi, in + 4, 4);
	m->ck = of_key(m->profile, "chaining key init", m->ours);
	mix(m, m->sidi, 4);
	mix(m, in + 8, 800);
	static_decaps(m, in + 808);
	expect_mix(m, in + 808 + ct_len(m), &pidi, 32);
	mix(m, &m->theirs->public, 524160);
	mix(m, &m->psk, 32);
	expect_mix(m, in + 856 + ct_len(m), NULL, 0);

	law_draw(m->sidr, 4);
	law_draw(&coins, 32);
	law_draw(m->biscuit, 116); /* Only its maker reads it, and the model keeps its state. */
	memcpy(out.bytes + 4, m->sidr, 4);
	memcpy(out.bytes + 8, m->sidi, 4);
	memcpy(out.bytes + 796 + ct_len(m), m->biscuit, 116);
	mix(m, m->sidr, 4);
	mix(m, m->sidi, 4);
	kyber_encaps(&shared, (void *)(out.bytes + 12), (const void *)(in + 8), &coins);
	mix(m, in + 8, 800);
	mix(m, &shared, 32);
	mix(m, out.bytes + 12, 768);
	static_encaps(m, out.bytes + 780);
	mix(m, m->biscuit, 116);
	seal_mix(m, out.bytes + 780 + ct_len(m), NULL, 0);
	return finish(m, &out);
}

struct rp_frame model_init_conf(struct model *m, const struct rp_frame *resp_hello)
{
	const uint8_t *in = resp_hello->bytes;
	struct rp_frame out = {{0x83}, 176};
	struct sym_key shared;

	check_frame(m, resp_hello, 0x82, 944 + ct_len(m));
	LAW_CHECK(memcmp(in + 8, m->sidi, 4) == 0);
	memcpy(m->sidr, in + 4, 4);
	memcpy(m->biscuit, in + 796 + ct_len(m), 116);
	mix(m, m->sidr, 4);
	mix(m, m->sidi, 4);
	kyber_decaps(&shared, (const void *)(in + 12), &m->eski);
	mix(m, &m->eski.public, 800);
	mix(m, &shared, 32);
	mix(m, in + 12, 768);
	static_decaps(m, in + 780);
	mix(m, m->biscuit, 116);
	expect_mix(m, in + 780 + ct_len(m), NULL, 0);

	memcpy(out.bytes + 4, m->sidi, 4);
	memcpy(out.bytes + 8, m->sidr, 4);
	memcpy(out.bytes + 12, m->biscuit, 116);
	mix(m, m->sidi, 4);
	mix(m, m->sidr, 4);
	seal_mix(m, out.bytes + 128, NULL, 0);
	return finish(m, &out);
}

static struct rp_frame empty_data_payload(const struct model *m, uint64_t counter)
{
	const struct sym_key txkr = extract(m, "responder handshake encryption");
	struct rp_frame out = {{0x84}, 64};
	uint8_t nonce[12] = {0};

	store_le64(nonce, counter);
	memcpy(out.bytes + 4, m->sidi, 4);
	store_le64(out.bytes + 8, counter);
	aead_seal(out.bytes + 16, &txkr, nonce, NULL, 0, NULL, 0);
	return out;
}

struct rp_frame model_empty_data(struct model *m, const struct rp_frame *init_conf,
				 uint64_t counter)
{
	const uint8_t *in = init_conf->bytes;

	check_frame(m, init_conf, 0x83, 176);
	LAW_CHECK(memcmp(in + 4, m->sidi, 4) == 0 && memcmp(in + 8, m->sidr, 4) == 0);
	LAW_CHECK(memcmp(in + 12, m->biscuit, 116) == 0);
	mix(m, m->sidi, 4);
	mix(m, m->sidr, 4);
	expect_mix(m, in + 128, NULL, 0);

	struct rp_frame out = empty_data_payload(m, counter);

	return finish(m, &out);
}

void model_take_empty_data(const struct model *m, const struct rp_frame *empty_data)
{
	const struct rp_frame expected = empty_data_payload(m, 0);

	check_frame(m, empty_data, 0x84, 64);
	LAW_CHECK(memcmp(empty_data->bytes, expected.bytes, 32) == 0);
}

static struct rp_frame stamp(const struct rp_frame *hello, const uint8_t value[16])
{
	const struct sym_key key = kh(RP_V03_156, label(RP_V03_156, "cookie"), value, 16);
	const struct sym_key cookie = kh(RP_V03_156, key, hello->bytes, hello->len - 16);
	struct rp_frame out = *hello;

	memcpy(out.bytes + hello->len - 16, &cookie, 16);
	return out;
}

struct rp_frame model_cookie_reply(const struct model *m, const struct rp_frame *hello,
				   struct rp_frame *stamped)
{
	const struct sym_key key = of_key(RP_V03_156, "cookie-key", m->ours);
	struct rp_frame out = {{0x86}, hello->len};
	uint8_t value[16];

	law_draw(value, 16);
	law_draw(out.bytes + 8, out.len - 8);
	memcpy(out.bytes + 4, hello->bytes + 4, 4);
	xaead_seal(out.bytes + 32, &key, out.bytes + 8, value, 16, hello->bytes + hello->len - 32,
		   16);
	*stamped = stamp(hello, value);
	return out;
}

struct rp_frame model_obey_cookie(const struct model *m, const struct rp_frame *hello,
				  const struct rp_frame *reply)
{
	const struct sym_key key = of_key(RP_V03_156, "cookie-key", m->theirs);
	uint8_t value[16];

	LAW_CHECK(reply->len == hello->len && load_le32(reply->bytes) == 0x86);
	LAW_CHECK(memcmp(reply->bytes + 4, hello->bytes + 4, 4) == 0);
	LAW_CHECK(xaead_open(value, &key, reply->bytes + 8, reply->bytes + 32, 16,
			     hello->bytes + hello->len - 32, 16));
	return stamp(hello, value);
}

struct sym_key model_output_key(const struct model *m, const char *const labels[])
{
	struct sym_key path = extract_label(m, "user");

	for (; *labels; labels++)
		path = kh_text(m->profile, path, *labels);
	return kh(m->profile, m->ck, &path, 32);
}
