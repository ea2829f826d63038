/* Handling of secrets: wiping, comparing, and the 32-byte symmetric key. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* An allocation below this size lies in the heap, which the daemon keeps out of swap. A larger one
 * is mapped apart, and must hold no secret for long unless it is locked on its own. */
#define SECRET_HEAP_MAX (112 * 1024)

/* Zeroes memory in a way that the compiler cannot drop. */
void secret_wipe(void *secret, size_t len);
/* Wipes, then frees. Accepts NULL. */
void secret_free(void *secret, size_t len);

/* Zeroes the @len bytes of stack below the caller, where finished calls have left their locals. */
void secret_wipe_stack(size_t len);

/* Both take a time that depends only on @len. */
MUST_USE bool secret_equal(const void *a, const void *b, size_t len);
MUST_USE bool secret_is_zero(const void *secret, size_t len);

/* `WIPED(sym_key) key = {0};` declares a local that is wiped on every way out of its scope. The
 * type needs a `DEFINE_WIPE(sym_key)` after its definition. */
#define WIPED(type) CLEANUP(type##_wipe) struct type
#define DEFINE_WIPE(type)                                   \
	static inline void type##_wipe(struct type *secret) \
	{                                                   \
		secret_wipe(secret, sizeof(*secret));       \
	}

#define KEY_LEN 32

struct sym_key {
	uint8_t bytes[KEY_LEN];
};
DEFINE_WIPE(sym_key)
