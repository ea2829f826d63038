/* The vector paths of crypto/vector/batch.h: RFC 8439, section 2.8, from a pair of kernels. For
 * x86-64 and arm64. Both calls wipe the stack that they used. */
#pragma once

#include "crypto/aead.h"
#include "crypto/vector/chacha20.h"
#include "crypto/vector/poly1305.h"

struct vector_aead {
	chacha20_kernel *chacha20;
	const struct poly1305_kernel *poly1305;
	size_t lone_len_max; /* Up to here, as measured, a lone packet is faster without them. */
};

/* The kernels of @path, or NULL if it has none that this processor can run. */
const struct vector_aead *vector_aead_find(enum aead_path path);

void vector_aead_seal(const struct vector_aead *aead, struct aead_job *jobs, size_t count);
/* Decrypts a text only after its tag has matched. */
void vector_aead_open(const struct vector_aead *aead, struct aead_job *jobs, size_t count);
