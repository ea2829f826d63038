/* Each struct is followed by what its pointers lead to. On arrival, a pointer says only whether
 * there is something. */
#include "daemon/ipc/pack.h"

#include "base/buffer.h"
#include "daemon/ipc/messages.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

struct cursor {
	const char *at, *end;
	bool failed;
};

static void put_text(struct buffer *out, const char *text)
{
	if (text)
		buffer_append(out, text, strlen(text) + 1);
}

static void put_block(struct buffer *out, const struct request_peer *block)
{
	buffer_append(out, block, sizeof(*block));
	buffer_append(out, block->prefixes, block->prefix_count * sizeof(*block->prefixes));
	if (!block->settings)
		return;
	buffer_append(out, block->settings, sizeof(*block->settings));
	buffer_append(out, block->settings->access.destinations,
		      block->settings->access.destination_count * sizeof(struct ip_prefix));
	put_text(out, block->settings->name);
	put_text(out, block->settings->label);
	put_text(out, block->settings->fault);
}

struct message *request_pack(const struct request *request)
{
	CLEANUP(buffer_fini) struct buffer body = {0};

	buffer_append(&body, request, sizeof(*request));
	if (request->rosenpass_secret)
		buffer_append(&body, request->rosenpass_secret, sizeof(*request->rosenpass_secret));
	for (size_t i = 0; i < request->peer_count; i++)
		put_block(&body, &request->peers[i]);
	if (body.failed || body.len > MESSAGE_REQUEST_MAX)
		return NULL;
	return message_new(MONITOR_REQUEST, body.data, body.len);
}

static void take(struct cursor *cursor, void *out, size_t len)
{
	assert(len <= (size_t)(cursor->end - cursor->at));
	memcpy(out, cursor->at, len);
	cursor->at += len;
}

/* Gives NULL for no bytes, and for all that comes after a failure. */
static void *take_copy(struct cursor *cursor, size_t len)
{
	void *copy = len && !cursor->failed ? malloc(len) : NULL;

	if (copy)
		take(cursor, copy, len);
	cursor->failed |= len && !copy;
	return copy;
}

static char *take_text(struct cursor *cursor, bool is_there)
{
	const size_t left = (size_t)(cursor->end - cursor->at);

	return is_there ? take_copy(cursor, strnlen(cursor->at, left) + 1) : NULL;
}

static void take_block(struct cursor *cursor, struct request_peer *block)
{
	take(cursor, block, sizeof(*block));
	block->prefix_capacity = block->prefix_count;
	block->prefixes = take_copy(cursor, block->prefix_count * sizeof(*block->prefixes));
	block->settings = take_copy(cursor, block->settings ? sizeof(*block->settings) : 0);
	if (!block->settings)
		return;
	block->settings->access.destinations = take_copy(
		cursor, block->settings->access.destination_count * sizeof(struct ip_prefix));
	block->settings->name = take_text(cursor, block->settings->name);
	block->settings->label = take_text(cursor, block->settings->label);
	block->settings->fault = take_text(cursor, block->settings->fault);
}

bool request_unpack(struct request *out, const struct message *message)
{
	struct cursor cursor = {message->body, message->body + message->header.len, false};

	take(&cursor, out, sizeof(*out));
	out->rosenpass_secret =
		take_copy(&cursor, out->rosenpass_secret ? sizeof(*out->rosenpass_secret) : 0);
	out->peer_capacity = out->peer_count;
	out->peer_count = 0;
	out->peers = calloc(out->peer_capacity + 1, sizeof(*out->peers));
	cursor.failed |= !out->peers;
	while (!cursor.failed && out->peer_count < out->peer_capacity)
		take_block(&cursor, &out->peers[out->peer_count++]);
	return !cursor.failed;
}
