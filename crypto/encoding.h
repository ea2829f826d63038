/* Keys and other bytes as text, in a time that does not depend on their value. */
#pragma once

#include "crypto/secret.h"

#define KEY_BASE64_LEN 44
#define KEY_HEX_LEN 64

/* Returned by value. Declare it WIPED(key_text) if the key is secret. */
struct key_text {
	char text[KEY_HEX_LEN + 1];
};
DEFINE_WIPE(key_text)

struct key_text key_to_base64(const uint8_t key[KEY_LEN]);
struct key_text key_to_hex(const uint8_t key[KEY_LEN]);

/* Exactly 44 characters of padded standard base64, with the two spare bits zero. */
MUST_USE bool key_from_base64(uint8_t out[KEY_LEN], const char *text);
/* Exactly 64 digits, in either case. */
MUST_USE bool key_from_hex(uint8_t out[KEY_LEN], const char *text);

/* URL-safe base64 without padding. @out needs room for URL64_LEN(@len) characters and a NUL. */
#define URL64_LEN(len) (((len)*4 + 2) / 3)
void url64_encode(char *out, const void *in, size_t len);
/* Reads exactly @len bytes from the first URL64_LEN(@len) characters of @text. */
MUST_USE bool url64_decode(void *out, size_t len, const char *text);

/* Writes 2 * @len lower-case digits and a NUL. */
void hex_encode(char *out, const void *in, size_t len);
/* @text must be exactly 2 * @len digits. */
MUST_USE bool hex_decode(void *out, size_t len, const char *text);
