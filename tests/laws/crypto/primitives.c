/* Laws C1 and C2 for the primitives of the handshake. Their known answers are in tests/unit. */
#include "crypto/aead.h"
#include "crypto/blake2s.h"
#include "tests/laws/law.h"

#include <string.h>

#define LEN_MAX 300
#define AD_LEN_MAX 40

LAW(C1, blake2s_ignores_how_the_input_is_split_and_wipes_its_state, 2000)
{
	uint8_t in[LEN_MAX], key[KEY_LEN], whole[BLAKE2S_HASH_LEN], split[BLAKE2S_HASH_LEN];
	size_t len = law_below(LEN_MAX + 1), key_len = law_below(KEY_LEN + 1), done = 0;
	size_t out_len = 1 + law_below(BLAKE2S_HASH_LEN);
	struct blake2s state;

	law_draw(in, len);
	law_draw(key, key_len);
	blake2s(whole, out_len, key, key_len, in, len);
	blake2s_init(&state, out_len, key, key_len);
	for (uint64_t cuts = law_below(6); cuts > 0; cuts--) {
		size_t piece = law_below(len - done + 1);

		blake2s_update(&state, in + done, piece);
		done += piece;
	}
	blake2s_update(&state, in + done, len - done);
	blake2s_final(&state, split);
	LAW_CHECK(memcmp(whole, split, out_len) == 0);
	LAW_CHECK(secret_is_zero(&state, sizeof(state)));
}

struct message {
	struct sym_key key;
	uint8_t nonce[XAEAD_NONCE_LEN], ad[AD_LEN_MAX], sealed[LEN_MAX + AEAD_TAG_LEN];
	size_t len, ad_len;
	bool extended;
};

static bool open_message(uint8_t *out, const struct message *m)
{
	if (m->extended)
		return xaead_open(out, &m->key, m->nonce, m->sealed, m->len, m->ad, m->ad_len);
	return aead_open(out, &m->key, m->nonce, m->sealed, m->len, m->ad, m->ad_len);
}

static void flip_a_bit(struct message *m)
{
	uint8_t *fields[] = {m->key.bytes, m->nonce, m->sealed, m->ad};
	size_t lens[] = {KEY_LEN, m->extended ? XAEAD_NONCE_LEN : AEAD_NONCE_LEN,
			 m->len + AEAD_TAG_LEN, m->ad_len};
	size_t field = law_below(m->ad_len > 0 ? 4 : 3);

	fields[field][law_below(lens[field])] ^= (uint8_t)(1 << law_below(8));
}

LAW(C2, both_aeads_open_what_they_seal_and_release_nothing_else, 2000)
{
	struct message m = {0};
	uint8_t plain[LEN_MAX], opened[LEN_MAX];

	m.len = law_below(LEN_MAX + 1);
	m.ad_len = law_below(AD_LEN_MAX + 1);
	m.extended = law_bool();
	law_draw(&m.key, sizeof(m.key));
	law_draw(m.nonce, sizeof(m.nonce));
	law_draw(m.ad, m.ad_len);
	law_draw(plain, m.len);
	if (m.extended)
		xaead_seal(m.sealed, &m.key, m.nonce, plain, m.len, m.ad, m.ad_len);
	else
		aead_seal(m.sealed, &m.key, m.nonce, plain, m.len, m.ad, m.ad_len);
	LAW_CHECK(open_message(opened, &m));
	LAW_CHECK(memcmp(opened, plain, m.len) == 0);

	flip_a_bit(&m);
	memset(opened, 0, sizeof(opened));
	LAW_CHECK(!open_message(opened, &m));
	LAW_CHECK(secret_is_zero(opened, sizeof(opened)));
}
