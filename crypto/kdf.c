#include "crypto/kdf.h"

#include "crypto/blake2s.h"

#include <string.h>

static void hash_after_pad(struct sym_key *out, const struct sym_key *key, uint8_t pad,
			   const void *in, size_t len)
{
	uint8_t block[BLAKE2S_BLOCK_LEN];
	struct blake2s state;

	memset(block, pad, sizeof(block));
	for (size_t i = 0; i < KEY_LEN; i++)
		block[i] ^= key->bytes[i];
	blake2s_init(&state, KEY_LEN, NULL, 0);
	blake2s_update(&state, block, sizeof(block));
	blake2s_update(&state, in, len);
	blake2s_final(&state, out->bytes);
	secret_wipe(block, sizeof(block));
}

void hmac_blake2s(struct sym_key *out, const struct sym_key *key, const void *in, size_t len)
{
	WIPED(sym_key) inner = {0};

	hash_after_pad(&inner, key, 0x36, in, len);
	hash_after_pad(out, key, 0x5c, inner.bytes, KEY_LEN);
}

/* HKDF (RFC 5869) with no info: each output is the HMAC of the one before and a counter. */
static void kdf(struct sym_key *const outs[], size_t count, const struct sym_key *key,
		const void *in, size_t len)
{
	WIPED(sym_key) extracted = {0};
	uint8_t block[KEY_LEN + 1];
	size_t previous_len = 0;

	hmac_blake2s(&extracted, key, in, len);
	for (size_t i = 0; i < count; i++) {
		block[previous_len] = (uint8_t)(i + 1);
		hmac_blake2s(outs[i], &extracted, block, previous_len + 1);
		memcpy(block, outs[i]->bytes, KEY_LEN);
		previous_len = KEY_LEN;
	}
	secret_wipe(block, sizeof(block));
}

void kdf1(struct sym_key *first, const struct sym_key *key, const void *in, size_t len)
{
	kdf((struct sym_key *[]){first}, 1, key, in, len);
}

void kdf2(struct sym_key *first, struct sym_key *second, const struct sym_key *key, const void *in,
	  size_t len)
{
	kdf((struct sym_key *[]){first, second}, 2, key, in, len);
}

void kdf3(struct sym_key *first, struct sym_key *second, struct sym_key *third,
	  const struct sym_key *key, const void *in, size_t len)
{
	kdf((struct sym_key *[]){first, second, third}, 3, key, in, len);
}
