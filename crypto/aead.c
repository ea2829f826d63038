#include "crypto/aead.h"

#include <sodium.h>

void aead_seal(uint8_t *out, const struct sym_key *key, const uint8_t nonce[AEAD_NONCE_LEN],
	       const void *in, size_t len, const void *ad, size_t ad_len)
{
	crypto_aead_chacha20poly1305_ietf_encrypt(out, NULL, in, len, ad, ad_len, NULL, nonce,
						  key->bytes);
}

bool aead_open(void *out, const struct sym_key *key, const uint8_t nonce[AEAD_NONCE_LEN],
	       const uint8_t *in, size_t len, const void *ad, size_t ad_len)
{
	return crypto_aead_chacha20poly1305_ietf_decrypt(out, NULL, NULL, in, len + AEAD_TAG_LEN,
							 ad, ad_len, nonce, key->bytes) == 0;
}

void xaead_seal(uint8_t *out, const struct sym_key *key, const uint8_t nonce[XAEAD_NONCE_LEN],
		const void *in, size_t len, const void *ad, size_t ad_len)
{
	crypto_aead_xchacha20poly1305_ietf_encrypt(out, NULL, in, len, ad, ad_len, NULL, nonce,
						   key->bytes);
}

bool xaead_open(void *out, const struct sym_key *key, const uint8_t nonce[XAEAD_NONCE_LEN],
		const uint8_t *in, size_t len, const void *ad, size_t ad_len)
{
	return crypto_aead_xchacha20poly1305_ietf_decrypt(out, NULL, NULL, in, len + AEAD_TAG_LEN,
							  ad, ad_len, nonce, key->bytes) == 0;
}
