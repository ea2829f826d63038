/* Poly1305 as the AEAD uses it (RFC 8439, section 2.8), without associated data: over the text,
 * padded with zeros to whole blocks, and then a block with its length.
 *
 * A kernel takes one text in each vector lane. What cannot share a vector, such as a lone packet
 * or the end of each text, goes through scalar code, which also does every final reduction.
 *
 * Only lengths and addresses steer branches. Key material stays in the jobs and on the stack, for
 * the caller to wipe, and in no vector register. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define POLY1305_BLOCK_LEN 16
#define POLY1305_KEY_LEN 32
#define POLY1305_LANES_MAX 8

/* The running sum, in little-endian 64-bit limbs. */
struct poly1305_sum {
	uint64_t r[2];	     /* Clamped. */
	uint64_t h[3];	     /* Not fully reduced: h[2] is at most 4. */
	const uint8_t *next; /* The text still to absorb. */
	size_t blocks;	     /* How many whole blocks that has. */
};

struct poly1305_job {
	uint8_t key[POLY1305_KEY_LEN];
	const uint8_t *text;
	size_t len;
	uint8_t *tag; /* Receives POLY1305_BLOCK_LEN bytes. */
	struct poly1305_sum sum;
};

struct poly1305_kernel {
	size_t lanes;
	/* Absorbs @blocks from the text of each of @lanes sums, and changes only their h. A sum
	 * may be given more than once. */
	void (*absorb)(struct poly1305_sum *const sums[], size_t blocks);
};

extern const struct poly1305_kernel poly1305_avx2;
extern const struct poly1305_kernel poly1305_ifma; /* Needs AVX-512 F and IFMA. */

/* The caller sets all of each job but its sum. Without a @kernel all is scalar. */
void poly1305_batch(const struct poly1305_kernel *kernel, struct poly1305_job *jobs, size_t count);
/* One text, in scalar code alone. */
void poly1305_one(uint8_t tag[POLY1305_BLOCK_LEN], const uint8_t key[POLY1305_KEY_LEN],
		  const uint8_t *text, size_t len);
