/* ChaCha20 (RFC 8439, section 2.4) over many pieces of text at once, with WireGuard's nonce.
 *
 * Each vector lane computes one block, and the lanes are dealt out to the spans in order, whatever
 * their keys and lengths. So one long packet fills them as well as many short ones do.
 *
 * Only lengths and addresses steer branches. Key material stays on the stack, for the caller to
 * wipe, and in no vector register. */
#pragma once

#include "base/bytes.h"
#include "crypto/secret.h"

#define CHACHA20_BLOCK_LEN 64
#define CHACHA20_SHORT_BLOCKS 4
#define CHACHA20_SHORT_LEN (CHACHA20_SHORT_BLOCKS * CHACHA20_BLOCK_LEN)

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
chacha20_kernel chacha20_neon;

/* A little key stream, sooner than a kernel gives its first byte. Needs AVX2 or NEON. */
void chacha20_short(uint8_t stream[CHACHA20_SHORT_LEN], const struct sym_key *key, uint64_t nonce,
		    uint32_t first_block);

static inline void chacha20_xor(uint8_t *text, const uint8_t *stream, size_t len)
{
	size_t at = 0;

	for (; at + 8 <= len; at += 8)
		store_le64(&text[at], load_le64(&text[at]) ^ load_le64(&stream[at]));
	for (; at < len; at++)
		text[at] ^= stream[at];
}
