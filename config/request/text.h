/* The body of a `set` request as text: the `key=value` lines between "set=1" and the empty line.
 * No files, name service or sockets are used, so this works in the engine's sandbox.
 *
 * It has WireGuard's keys alone, so no text can reach the fields that only the monitor may set. */
#pragma once

#include "base/buffer.h"
#include "config/request/request.h"

#define REQUEST_LINE_MAX 65536

/* The most that one request may hold, unless it is @unlimited. Together they keep a parser under
 * 128 MiB. `wg syncconf` of 100,000 peers to 100,000 others fits. */
#define REQUEST_BLOCKS_MAX (1U << 18)
#define REQUEST_PREFIXES_MAX (1U << 20)
#define REQUEST_LINES_MAX (1U << 21)
#define REQUEST_BYTES_MAX (1U << 27)

/* Who sent a request. A zeroed struct is an untrusted client whose scopes must be numbers. */
struct request_origin {
	bool unlimited;
	bool has_file; /* Which alone may choose the handshake. */
	/* The index of the interface in "[fe80::1%name]:5", or 0 if there is none. May be NULL. */
	uint32_t (*scope_index)(void *context, const char *name);
	void *context;
};

struct request_parser {
	struct request_origin origin;
	struct request request;
	int error; /* The first one. Later lines are only counted. */
	size_t line_count, byte_count, prefix_count;
};

void request_parser_init(struct request_parser *parser, const struct request_origin *origin);
/* For a request that is abandoned. Harmless after request_parser_finish(). */
void request_parser_fini(struct request_parser *parser);

/* Takes one line, without its LF; a final CR is ignored. After a bad line it still returns true,
 * since the client should be heard out. False means that the request is past a limit: stop reading,
 * and answer with the result of request_parser_finish(). */
MUST_USE bool request_parser_line(struct request_parser *parser, const char *line, size_t len);

/* Moves the request to @out and returns 0. Or leaves @out empty and returns the protocol's error:
 * -EPROTO for a line without '=', -EIO for one that is too long, -ENOMEM, or else -EINVAL. */
MUST_USE int request_parser_finish(struct request_parser *parser, struct request *out);

/* Parses a whole body, which ends at an empty line or with @text. */
MUST_USE int request_parse(struct request *out, const char *text, size_t len,
			   const struct request_origin *origin);

/* Appends WireGuard's part of @request, with neither "set=1" nor the empty line. */
void request_format(struct buffer *out, const struct request *request);
