#include "base/number.h"
#include "config/request/text.h"
#include "crypto/encoding.h"

#include <errno.h>
#include <string.h>

static int verdict(bool valid)
{
	return valid ? 0 : -EINVAL;
}

static bool is(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static int read_flag(bool *out, const char *value)
{
	*out = true;
	return verdict(is(value, "true"));
}

static int read_u16(uint16_t *out, bool *has, const char *value)
{
	uint64_t number;

	if (!number_parse(&number, value, UINT16_MAX))
		return -EINVAL;
	*out = (uint16_t)number;
	*has = true;
	return 0;
}

static int read_u32(uint32_t *out, bool *has, const char *value)
{
	uint64_t number;

	if (!number_parse(&number, value, UINT32_MAX))
		return -EINVAL;
	*out = (uint32_t)number;
	*has = true;
	return 0;
}

static int read_key(uint8_t out[KEY_LEN], bool *has, const char *value)
{
	*has = true;
	return verdict(key_from_hex(out, value));
}

static bool read_scope(uint32_t *out, const char *text, const struct request_origin *origin)
{
	bool numeric = false;

	if (read_u32(out, &numeric, text) && origin->scope_index)
		*out = origin->scope_index(origin->context, text);
	return numeric || *out != 0;
}

static int read_endpoint(struct endpoint *out, char *value, const struct request_origin *origin)
{
	char *colon = strrchr(value, ':');
	const bool bracketed = value[0] == '[';
	bool has_port;

	*out = (struct endpoint){0};
	if (!colon || read_u16(&out->port, &has_port, colon + 1))
		return -EINVAL;
	*colon = '\0';
	if (bracketed) {
		if (colon[-1] != ']')
			return -EINVAL;
		colon[-1] = '\0';

		char *percent = strchr(++value, '%');

		if (percent) {
			*percent = '\0';
			if (!read_scope(&out->scope_id, percent + 1, origin))
				return -EINVAL;
		}
	}
	return verdict(ip_addr_parse(&out->addr, value) &&
		       bracketed == (out->addr.family == AF_INET6));
}

static int read_prefix(struct request_parser *parser, struct request_peer *block, const char *value)
{
	const bool remove = value[0] == '-';
	struct ip_prefix prefix;

	if (!strchr(value, '/') || ip_prefix_parse(&prefix, value + remove))
		return -EINVAL;
	parser->prefix_count++;
	return request_add_prefix(block, &prefix, remove) ? 0 : -ENOMEM;
}

static int device_line(struct request *request, const char *key, const char *value)
{
	if (is(key, "private_key"))
		return read_key(request->private_key.bytes, &request->has_private_key, value);
	if (is(key, "listen_port"))
		return read_u16(&request->listen_port, &request->has_listen_port, value);
	if (is(key, "fwmark"))
		return read_u32(&request->fwmark, &request->has_fwmark, value);
	if (is(key, "replace_peers"))
		return read_flag(&request->replace_peers, value);
	return -EINVAL;
}

static int peer_line(struct request_parser *parser, struct request_peer *block, const char *key,
		     char *value)
{
	if (is(key, "allowed_ip"))
		return read_prefix(parser, block, value);
	if (is(key, "update_only"))
		return read_flag(&block->update_only, value);
	if (is(key, "remove"))
		return read_flag(&block->remove, value);
	if (is(key, "preshared_key"))
		return read_key(block->preshared_key.bytes, &block->has_preshared_key, value);
	if (is(key, "endpoint"))
		return read_endpoint(&block->endpoint, value, &parser->origin);
	if (is(key, "persistent_keepalive_interval"))
		return read_u16(&block->keepalive_s, &block->has_keepalive, value);
	if (is(key, "replace_allowed_ips")) {
		block->prefix_count = 0;
		return read_flag(&block->replace_prefixes, value);
	}
	if (is(key, "hybrid") && !parser->origin.has_file) {
		block->has_hybrid = true;
		block->needs_hybrid = is(value, "true");
		return verdict(block->needs_hybrid || is(value, "false"));
	}
	if (is(key, "protocol_version"))
		return verdict(is(value, "1"));
	return -EINVAL;
}

static int begin_block(struct request *request, const char *value)
{
	struct dh_public key;

	if (!key_from_hex(key.bytes, value))
		return -EINVAL;
	return request_add_peer(request, &key) ? 0 : -ENOMEM;
}

static int dispatch(struct request_parser *parser, const char *key, char *value)
{
	struct request *request = &parser->request;

	if (is(key, "public_key"))
		return begin_block(request, value);
	if (request->peer_count == 0)
		return device_line(request, key, value);
	return peer_line(parser, &request->peers[request->peer_count - 1], key, value);
}

static int read_line(struct request_parser *parser, const char *line, size_t len)
{
	const char *equals = memchr(line, '=', len);
	char copy[REQUEST_LINE_MAX + 1];

	if (!equals)
		return -EPROTO;
	if (line[len - 1] == '\r')
		len--;
	if (memchr(line, '\0', len) || memchr(line, '\r', len))
		return -EINVAL;
	memcpy(copy, line, len);
	copy[len] = copy[equals - line] = '\0';

	int error = dispatch(parser, copy, &copy[equals - line + 1]);

	secret_wipe(copy, len);
	return error;
}

static bool within_limits(const struct request_parser *parser)
{
	return parser->origin.unlimited ||
	       (parser->request.peer_count <= REQUEST_BLOCKS_MAX &&
		parser->prefix_count <= REQUEST_PREFIXES_MAX &&
		parser->line_count <= REQUEST_LINES_MAX && parser->byte_count <= REQUEST_BYTES_MAX);
}

void request_parser_init(struct request_parser *parser, const struct request_origin *origin)
{
	*parser = (struct request_parser){.origin = *origin};
}

void request_parser_fini(struct request_parser *parser)
{
	request_fini(&parser->request);
}

bool request_parser_line(struct request_parser *parser, const char *line, size_t len)
{
	const bool too_long = len > REQUEST_LINE_MAX;

	parser->line_count++;
	parser->byte_count += len + 1;
	if (!parser->error)
		parser->error = too_long ? -EIO : read_line(parser, line, len);
	if (!parser->error)
		parser->error = verdict(within_limits(parser));
	return !too_long && within_limits(parser);
}

int request_parser_finish(struct request_parser *parser, struct request *out)
{
	if (parser->error)
		request_fini(&parser->request);
	*out = parser->request;
	secret_wipe(&parser->request, sizeof(parser->request));
	return parser->error;
}

int request_parse(struct request *out, const char *text, size_t len,
		  const struct request_origin *origin)
{
	struct request_parser parser;

	request_parser_init(&parser, origin);
	for (size_t at = 0; at < len && !parser.error;) {
		const char *line = text + at;
		const char *end = memchr(line, '\n', len - at);
		size_t line_len = end ? (size_t)(end - line) : len - at;

		if (line_len == 0 || (line_len == 1 && line[0] == '\r') ||
		    !request_parser_line(&parser, line, line_len))
			break;
		at += line_len + 1;
	}
	return request_parser_finish(&parser, out);
}
