#include "base/net/addr.h"
#include "base/number.h"
#include "tests/support/test.h"

#include <errno.h>

static struct ip_prefix prefix(const char *text)
{
	struct ip_prefix out;

	assert_int_equal(ip_prefix_parse(&out, text), 0);
	return out;
}

static void a_prefix_keeps_its_host_bits_until_asked(void **state)
{
	static const char *const cases[][3] = {
		{"10.1.2.3", "10.1.2.3/32", "10.1.2.3/32"},
		{"10.1.255.3/17", "10.1.255.3/17", "10.1.128.0/17"},
		{"255.255.255.255/0", "255.255.255.255/0", "0.0.0.0/0"},
		{"FD00:0::1", "fd00::1/128", "fd00::1/128"},
		{"fd00::ff/127", "fd00::ff/127", "fd00::fe/127"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct ip_prefix read = prefix(cases[i][0]);
		const struct ip_prefix network = ip_prefix_network(&read);

		assert_string_equal(ip_prefix_format(&read).text, cases[i][1]);
		assert_string_equal(ip_prefix_format(&network).text, cases[i][2]);
	}
}

static void a_bad_prefix_is_told_from_one_that_is_too_long(void **state)
{
	static const char *const malformed[] = {
		"",
		"/8",
		"10.0.0/8",
		"10.0.0.256",
		"010.0.0.1",
		"10.0.0.0/",
		"10.0.0.0/-1",
		"10.0.0.0/ 8",
		"10.0.0.0/8x",
		"10.0.0.0/8/8",
		"fe80::1%lo",
		"[::1]",
		"0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0:0/8",
	};
	struct ip_prefix out;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(malformed); i++)
		assert_int_equal(ip_prefix_parse(&out, malformed[i]), -EINVAL);
	assert_int_equal(ip_prefix_parse(&out, "10.0.0.0/33"), -ERANGE);
	assert_int_equal(ip_prefix_parse(&out, "::/129"), -ERANGE);
	assert_int_equal(ip_prefix_parse(&out, "::/256"), -ERANGE);
}

static bool covers(const char *outer_text, const char *inner_text)
{
	const struct ip_prefix outer = prefix(outer_text), inner = prefix(inner_text);

	return ip_prefix_covers(&outer, &inner);
}

static void a_prefix_covers_only_longer_ones_of_its_family(void **state)
{
	(void)state;
	assert_true(covers("10.0.0.1/23", "10.0.1.0/24"));
	assert_true(covers("10.0.0.0/24", "10.0.0.9/24"));
	assert_false(covers("10.0.0.0/23", "10.0.2.0/24"));
	assert_false(covers("10.0.0.0/24", "10.0.0.0/23"));
	assert_false(covers("0.0.0.0/0", "::/1"));
	assert_false(covers("::/0", "10.0.0.0/8"));
}

static void assert_endpoint(const char *address, uint32_t scope_id, const char *text)
{
	const struct endpoint endpoint = {prefix(address).addr, 65535, scope_id};
	union socket_addr socket;

	endpoint_to_socket(&endpoint, &socket);

	const struct endpoint back = endpoint_from_socket(&socket);

	assert_true(endpoint_equal(&back, &endpoint));
	assert_string_equal(endpoint_format(&endpoint).text, text);
}

static void the_longest_endpoint_survives_sockets_and_printing(void **state)
{
	(void)state;
	assert_endpoint("192.0.2.1", 0, "192.0.2.1:65535");
	assert_endpoint("::1", 0, "[::1]:65535");
	assert_endpoint("fe80:ffff:ffff:ffff:ffff:ffff:ffff:ffff", UINT32_MAX,
			"[fe80:ffff:ffff:ffff:ffff:ffff:ffff:ffff%4294967295]:65535");
}

static void a_number_is_digits_alone_up_to_its_limit(void **state)
{
	static const char *const bad[] = {"", " 1", "1 ", "+1", "-1", "0x1", "65536"};
	uint64_t number;

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(bad); i++)
		assert_false(number_parse(&number, bad[i], 65535));
	assert_false(number_parse(&number, "18446744073709551616", UINT64_MAX));
	assert_true(number_parse(&number, "065535", 65535));
	assert_int_equal(number, 65535);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_prefix_keeps_its_host_bits_until_asked),
		cmocka_unit_test(a_bad_prefix_is_told_from_one_that_is_too_long),
		cmocka_unit_test(a_prefix_covers_only_longer_ones_of_its_family),
		cmocka_unit_test(the_longest_endpoint_survives_sockets_and_printing),
		cmocka_unit_test(a_number_is_digits_alone_up_to_its_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
