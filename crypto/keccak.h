/* SHA-3 and SHAKE (FIPS 202), which libsodium lacks. Constant time. */
#pragma once

#include "crypto/secret.h"

enum keccak_function {
	SHA3_256,
	SHA3_512,
	SHAKE128,
	SHAKE256,
};

/* Declare it WIPED(keccak) if the input is secret. */
struct keccak {
	uint64_t lanes[25];
	size_t rate; /* Bytes in a block. */
	size_t at;   /* Bytes of the present block that are absorbed, or squeezed. */
	uint8_t suffix;
	bool squeezing;
};
DEFINE_WIPE(keccak)

void keccak_init(struct keccak *state, enum keccak_function function);
/* Not after the first squeeze. */
void keccak_absorb(struct keccak *state, const void *in, size_t len);
/* Each call continues the output. A SHA-3 digest is its first 32 or 64 bytes. */
void keccak_squeeze(struct keccak *state, void *out, size_t len);

/* Hashes @first followed by @second. @out may overlap either. */
void keccak(enum keccak_function function, void *out, size_t out_len, const void *first,
	    size_t first_len, const void *second, size_t second_len);
