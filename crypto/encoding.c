#include "crypto/encoding.h"

#include <sodium.h>
#include <string.h>

struct key_text key_to_base64(const uint8_t key[KEY_LEN])
{
	struct key_text out;

	sodium_bin2base64(out.text, sizeof(out.text), key, KEY_LEN, sodium_base64_VARIANT_ORIGINAL);
	return out;
}

struct key_text key_to_hex(const uint8_t key[KEY_LEN])
{
	struct key_text out;

	hex_encode(out.text, key, KEY_LEN);
	return out;
}

bool key_from_base64(uint8_t out[KEY_LEN], const char *text)
{
	size_t len;

	return strlen(text) == KEY_BASE64_LEN &&
	       sodium_base642bin(out, KEY_LEN, text, KEY_BASE64_LEN, NULL, &len, NULL,
				 sodium_base64_VARIANT_ORIGINAL) == 0 &&
	       len == KEY_LEN;
}

bool key_from_hex(uint8_t out[KEY_LEN], const char *text)
{
	return hex_decode(out, KEY_LEN, text);
}

void hex_encode(char *out, const void *in, size_t len)
{
	sodium_bin2hex(out, 2 * len + 1, in, len);
}

bool hex_decode(void *out, size_t len, const char *text)
{
	return strlen(text) == 2 * len &&
	       sodium_hex2bin(out, len, text, 2 * len, NULL, NULL, NULL) == 0;
}

void url64_encode(char *out, const void *in, size_t len)
{
	sodium_bin2base64(out, URL64_LEN(len) + 1, in, len,
			  sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}

bool url64_decode(void *out, size_t len, const char *text)
{
	return sodium_base642bin(out, len, text, URL64_LEN(len), NULL, NULL, NULL,
				 sodium_base64_VARIANT_URLSAFE_NO_PADDING) == 0;
}
