/* The errors and limits of `set` requests. Law U1 covers their meaning. */
#include "config/request/model.h"
#include "config/request/text.h"
#include "tests/unit/config/scratch.h"

#define BLOCK_1 "public_key=" HEX_1 "\n"
#define BLOCK_2 "public_key=" HEX_2 "\n"

static const struct request_origin client = {0}, monitor = {.unlimited = true};
static struct request request;

static int parse(const char *text, const struct request_origin *origin)
{
	request_fini(&request);
	return request_parse(&request, text, strlen(text), origin);
}

static const char *formatted(const struct request *shown)
{
	static struct buffer text;

	buffer_truncate(&text, 0);
	request_format(&text, shown);
	return buffer_text(&text);
}

static void a_bad_line_refuses_the_whole_request(void **state)
{
	static const char *const invalid[] = {
		"Listen_port=1",
		"listen_port=65536",
		"listen_port= 1",
		"listen_port=-1",
		"fwmark=4294967296",
		"fwmark=0x1",
		"replace_peers=false",
		"private_key=" KEY_1,
		"public_key=" HEX_1 "0",
		"allowed_ip=::/0",
		BLOCK_1 "listen_port=1",
		BLOCK_1 "remove=1",
		BLOCK_1 "protocol_version=2",
		BLOCK_1 "persistent_keepalive_interval=off",
		BLOCK_1 "allowed_ip=10.0.0.1",
		BLOCK_1 "allowed_ip=10.0.0.0/33",
		BLOCK_1 "allowed_ip=+10.0.0.0/8",
		BLOCK_1 "endpoint=192.0.2.1",
		BLOCK_1 "endpoint=192.0.2.1:",
		BLOCK_1 "endpoint=example.org:1",
		BLOCK_1 "endpoint=::1:5",
		BLOCK_1 "endpoint=[::1:5",
		BLOCK_1 "endpoint=[192.0.2.1]:5",
		BLOCK_1 "endpoint=[fe80::1%lo]:5",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(invalid); i++) {
		assert_int_equal(parse(invalid[i], &client), -EINVAL);
		assert_int_equal(parse(invalid[i], &monitor), -EINVAL);
		assert_true(secret_is_zero(&request, sizeof(request)));
	}
	assert_int_equal(parse(BLOCK_1 "remove\nremove=1", &client), -EPROTO);
	assert_int_equal(request_parse(&request, "fwmark=1\0", 9, &client), -EINVAL);
}

static void a_request_ends_at_its_empty_line(void **state)
{
	(void)state;
	assert_int_equal(parse("fwmark=1\n\nnonsense", &client), 0);
	assert_int_equal(parse("fwmark=2\r\n\r\nnonsense", &client), 0);
	assert_string_equal(formatted(&request), "fwmark=2\n");
}

static uint32_t index_of(void *context, const char *name)
{
	return strcmp(name, context) == 0 ? 7 : 0;
}

static void a_scope_may_be_a_name_that_the_caller_knows(void **state)
{
	const struct request_origin origin = {.scope_index = index_of, .context = (char[]){"eth0"}};

	(void)state;
	assert_int_equal(parse(BLOCK_1 "endpoint=[fe80::1%eth0]:5", &origin), 0);
	assert_string_equal(formatted(&request), BLOCK_1 "endpoint=[fe80::1%7]:5\n");
	assert_int_equal(parse(BLOCK_1 "endpoint=[fe80::1%eth1]:5", &origin), -EINVAL);
}

static void no_text_reaches_what_only_the_monitor_may_set(void **state)
{
	static const char *const lines[] = {"replace_settings=true",
					    "rosenpass_port=1",
					    BLOCK_1 "settings=true",
					    BLOCK_1 "name=one",
					    BLOCK_1 "rosenpass_endpoint=[::1]:9",
					    BLOCK_1 "rosenpass_optional=true"};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(lines); i++)
		assert_int_equal(parse(lines[i], &monitor), -EINVAL);
}

/* After one block, the parser takes @limit times @line, and asks for no more after the next. */
static void check_limit(const char *line, size_t limit, int cause)
{
	const size_t len = strlen(line);
	struct request_parser parser;

	request_fini(&request);
	request_parser_init(&parser, &client);
	assert_true(request_parser_line(&parser, BLOCK_1, strlen(BLOCK_1) - 1));
	for (size_t i = 0; i < limit; i++)
		assert_true(request_parser_line(&parser, line, len));
	assert_false(request_parser_line(&parser, line, len));
	assert_int_equal(request_parser_finish(&parser, &request), cause);
	request_parser_fini(&parser);
}

static void each_limit_is_exact(void **state)
{
	struct buffer line = {0};

	(void)state;
	check_limit("public_key=" HEX_2, REQUEST_BLOCKS_MAX - 1, -EINVAL);
	check_limit("allowed_ip=::/0", REQUEST_PREFIXES_MAX, -EINVAL);
	check_limit("nonsense", REQUEST_LINES_MAX - 1, -EPROTO);
	repeat(&line, "=", REQUEST_LINE_MAX);
	check_limit(line.data, (REQUEST_BYTES_MAX - strlen(BLOCK_1)) / (line.len + 1), -EINVAL);
	buffer_append_text(&line, "=");
	check_limit(line.data, 0, -EIO);
	assert_int_equal(parse(line.data, &monitor), -EIO);
	buffer_fini(&line);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_bad_line_refuses_the_whole_request),
		cmocka_unit_test(a_request_ends_at_its_empty_line),
		cmocka_unit_test(a_scope_may_be_a_name_that_the_caller_knows),
		cmocka_unit_test(no_text_reaches_what_only_the_monitor_may_set),
		cmocka_unit_test(each_limit_is_exact),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
