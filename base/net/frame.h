/* What two wgd say to each other inside a session (docs/protocol.md). */
#pragma once

#include "base/bytes.h"
#include "base/compiler.h"

#include <assert.h>
#include <stdbool.h>

#define FRAME_HEADER_LEN 4
/* With its headers and padding, the longest still fits a path of 1,280 bytes. */
#define FRAME_BODY_MAX 1100

enum frame_type {
	FRAME_NONE,
	FRAME_HELLO,
	FRAME_GET,
	FRAME_BLOCK,
	FRAME_PUT,
	FRAME_STORED,
	FRAME_OFFER,
	FRAME_VERDICT,
	FRAME_PROBE,
	FRAME_KNOCK,
	FRAME_ACK,
	FRAME_PIECE,
};

struct channel_frame {
	uint8_t type;
	uint16_t len;
	uint8_t body[FRAME_BODY_MAX];
};

/* No IP packet begins with a zero byte. */
static inline bool frame_begins(const uint8_t *plain, size_t len)
{
	return len && plain[0] == 0;
}

/* Returns false if the frame claims more than there is, or than any may have. */
MUST_USE static inline bool frame_read(struct channel_frame *out, const uint8_t *plain, size_t len)
{
	if (len < FRAME_HEADER_LEN)
		return false;
	out->type = plain[1];
	out->len = load_le16(&plain[2]);
	if (out->len > FRAME_BODY_MAX || out->len > len - FRAME_HEADER_LEN)
		return false;
	memcpy(out->body, &plain[FRAME_HEADER_LEN], out->len);
	return true;
}

/* Returns the length, before padding. */
static inline size_t frame_write(uint8_t *plain, const struct channel_frame *frame)
{
	plain[0] = 0;
	plain[1] = frame->type;
	store_le16(&plain[2], frame->len);
	memcpy(&plain[FRAME_HEADER_LEN], frame->body, frame->len);
	return FRAME_HEADER_LEN + frame->len;
}

static inline void frame_begin(struct channel_frame *frame, enum frame_type type)
{
	frame->type = (uint8_t)type;
	frame->len = 0;
}

static inline void frame_append(struct channel_frame *frame, const void *bytes, size_t len)
{
	assert(frame->len + len <= FRAME_BODY_MAX);
	memcpy(&frame->body[frame->len], bytes, len);
	frame->len += (uint16_t)len;
}
