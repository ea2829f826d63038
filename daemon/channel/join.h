/* What both sides of a join share (docs/protocol.md). The guest asks, and the inviter's desk only
 * answers, so that it needs no timer and can tell two guests with one token apart. */
#pragma once

#include "base/net/frame.h"
#include "base/time/clock.h"
#include "crypto/dh.h"
#include "crypto/kem/mceliece.h"

#define JOIN_BLOCK_LEN 1024
#define JOIN_BLOCKS ((sizeof(struct mceliece_public) + JOIN_BLOCK_LEN - 1) / JOIN_BLOCK_LEN)
#define JOIN_INDEX_LEN 2
#define JOINS_MAX 16 /* At once, on one interface. */

/* The numbers are the protocol's. */
enum join_verdict {
	JOIN_WAIT,    /* The offer is being judged. */
	JOIN_BUSY,    /* Ask again later. */
	JOIN_MISSING, /* Send the key again. */
	JOIN_DONE,    /* This one and those below it are final. */
	JOIN_EXPIRED,
	JOIN_GONE, /* Used or revoked. */
	JOIN_KEY_TAKEN,
	JOIN_KEYS_CHANGED, /* The inviter's Rosenpass key is not the token's. */
	JOIN_FAILED,	   /* The inviter could not write its files. */
	JOIN_VERDICT_COUNT,
};

/* The guest's public keys. It holds only bytes, so that it can cross between processes. */
struct join_offer {
	struct dh_public key;
	uint8_t has_rosenpass;
	struct mceliece_public rosenpass;
};

static inline size_t join_block_len(size_t index)
{
	return MIN(JOIN_BLOCK_LEN, sizeof(struct mceliece_public) - index * JOIN_BLOCK_LEN);
}

/* Reads the index with which @frame begins. */
MUST_USE static inline bool join_read_index(size_t *out, const struct channel_frame *frame)
{
	*out = frame->len < JOIN_INDEX_LEN ? JOIN_BLOCKS : load_le16(frame->body);
	return *out < JOIN_BLOCKS;
}

static inline void join_begin_indexed(struct channel_frame *frame, enum frame_type type,
				      size_t index)
{
	frame_begin(frame, type);
	store_le16(frame->body, (uint16_t)index);
	frame->len = JOIN_INDEX_LEN;
}
