/* A growable run of bytes that may hold secrets: whatever it frees or leaves behind is wiped.
 *
 * A zeroed struct is an empty buffer. When memory runs out @failed is set and every later write is
 * ignored, so a writer may check once, at the end. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

struct buffer {
	char *data; /* NULL until the first write; then data[len] is always a NUL. */
	size_t len;
	bool failed;

	size_t consumed; /* The allocation starts this far before @data... */
	size_t capacity; /* ...and has this size. */
};

/* Leaves an empty buffer that has not failed. */
void buffer_fini(struct buffer *buffer);

/* What is written must not lie in @buffer itself. */
void buffer_append(struct buffer *buffer, const void *bytes, size_t len);
void buffer_append_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* For read(2) and its kin: room for @len more bytes, or NULL. Then commit as many as were put. */
MUST_USE char *buffer_reserve(struct buffer *buffer, size_t len);
void buffer_commit(struct buffer *buffer, size_t len);

/* Drops the first @len bytes, in a time that does not depend on how many remain. */
void buffer_consume(struct buffer *buffer, size_t len);
/* Drops all but the first @len bytes. */
void buffer_truncate(struct buffer *buffer, size_t len);

/* The contents as a string; "" if nothing was written. */
static inline const char *buffer_text(const struct buffer *buffer)
{
	return buffer->data ? buffer->data : "";
}

/* Walks a buffer to which only values of @type were appended, and which does not grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @type and @item make a declaration. */
#define BUFFER_FOREACH(type, item, buffer)        \
	for (type *item = (void *)(buffer)->data; \
	     item && (const char *)item < (buffer)->data + (buffer)->len; item++)
/* NOLINTEND(bugprone-macro-parentheses) */
