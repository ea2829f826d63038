#include "base/buffer.h"

#include <assert.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CAPACITY_MIN 256

static void release(struct buffer *buffer)
{
	if (!buffer->data)
		return;
	explicit_bzero(buffer->data, buffer->len);
	free(buffer->data - buffer->consumed);
}

void buffer_fini(struct buffer *buffer)
{
	release(buffer);
	*buffer = (struct buffer){0};
}

/* Counts the place of the final NUL. */
static size_t room(const struct buffer *buffer)
{
	return buffer->capacity - buffer->consumed - buffer->len;
}

/* Not realloc(), which would leave the old bytes in freed memory. */
static bool move_to(struct buffer *buffer, size_t capacity)
{
	char *data = malloc(capacity);

	if (!data)
		return false;
	memcpy(data, buffer_text(buffer), buffer->len + 1);
	release(buffer);
	buffer->data = data;
	buffer->consumed = 0;
	buffer->capacity = capacity;
	return true;
}

char *buffer_reserve(struct buffer *buffer, size_t len)
{
	if (!buffer->failed && len >= room(buffer))
		buffer->failed = len > SIZE_MAX / 4 ||
				 !move_to(buffer, 2 * buffer->len + len + CAPACITY_MIN);
	return buffer->failed ? NULL : buffer->data + buffer->len;
}

void buffer_commit(struct buffer *buffer, size_t len)
{
	assert(len < room(buffer));
	buffer->len += len;
	buffer->data[buffer->len] = '\0';
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t len)
{
	char *end = len ? buffer_reserve(buffer, len) : NULL;

	if (!end)
		return;
	memcpy(end, bytes, len);
	buffer_commit(buffer, len);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	size_t wanted = 0;

	/* Twice at most: an attempt that does not fit says how much room is needed. */
	for (char *end; (end = buffer_reserve(buffer, wanted));) {
		va_list arguments;

		va_start(arguments, format);
		int len = vsnprintf(end, room(buffer), format, arguments);

		va_end(arguments);
		if (len >= 0 && (size_t)len < room(buffer)) {
			buffer_commit(buffer, (size_t)len);
			return;
		}
		explicit_bzero(end, room(buffer));
		buffer->failed = len < 0;
		wanted = (size_t)len;
	}
}

void buffer_consume(struct buffer *buffer, size_t len)
{
	assert(len <= buffer->len);
	if (len == 0)
		return;
	explicit_bzero(buffer->data, len);
	buffer->data += len;
	buffer->consumed += len;
	buffer->len -= len;
	if (buffer->len == 0) {
		buffer->data -= buffer->consumed;
		buffer->consumed = 0;
	}
}

void buffer_truncate(struct buffer *buffer, size_t len)
{
	assert(len <= buffer->len);
	if (len < buffer->len)
		explicit_bzero(buffer->data + len, buffer->len - len);
	buffer->len = len;
}
