#include "crypto/secret.h"

#include <sodium.h>
#include <stdlib.h>

void secret_wipe(void *secret, size_t len)
{
	sodium_memzero(secret, len);
}

void secret_free(void *secret, size_t len)
{
	if (secret)
		secret_wipe(secret, len);
	free(secret);
}

void secret_wipe_stack(size_t len)
{
	sodium_stackzero(len);
}

bool secret_equal(const void *a, const void *b, size_t len)
{
	/* Every packet has a tag to compare, and the general function goes byte by byte. */
	if (len == crypto_verify_16_BYTES)
		return crypto_verify_16(a, b) == 0;
	return sodium_memcmp(a, b, len) == 0;
}

bool secret_is_zero(const void *secret, size_t len)
{
	return sodium_is_zero(secret, len);
}
