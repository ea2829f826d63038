/* ChaCha20 (RFC 8439, section 2.4) over many pieces of text at once, with WireGuard's nonce.
 *
 * Each vector lane computes one block, and the lanes are dealt out to the spans in order, whatever
 * their keys and lengths. So one long packet fills them as well as many short ones do.
 *
 * Only lengths and addresses steer branches. Key material stays on the stack, for the caller to
 * wipe, and in no vector register. */
#pragma once

#include "crypto/secret.h"

#define CHACHA20_BLOCK_LEN 64

struct chacha20_span {
	const struct sym_key *key;
	uint64_t nonce; /* The last eight bytes of the nonce. The first four are zero. */
	uint8_t *text;	/* XORed in place with the key stream. */
	uint32_t len;
	uint32_t first_block;
};

typedef void chacha20_kernel(const struct chacha20_span *spans, size_t count);

chacha20_kernel chacha20_avx2;
chacha20_kernel chacha20_avx512; /* Needs AVX-512 F and BW. */
