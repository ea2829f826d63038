#include "daemon/monitor/network/plan.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <string.h>

#define MARK 51820

/* @expected lists the plan of a file with these lines in [Interface], and one peer. */
static void assert_plan(const char *interface, const char *allowed_ips, const char *expected)
{
	static const char *const kinds[ITEM_KIND_COUNT] = {"address", "route", "policy"};
	struct buffer file = {0}, listed = {0};
	struct plan plan = {0};
	struct config config;
	struct error error;

	buffer_printf(&file, "[Interface]\n%s\n[Peer]\nPublicKey = %043d=\nAllowedIPs = %s\n",
		      interface, 0, allowed_ips);
	if (config_parse(&config, "wg0.conf", file.data, file.len, CONFIG_TUNNEL, &error))
		fail_msg("%s", error.text);
	plan_from_config(&plan, &config, MARK);
	for (size_t i = 0; i < plan.count; i++)
		buffer_printf(&listed, "%s%s %s %" PRIu32, i ? ", " : "", kinds[plan.items[i].kind],
			      ip_prefix_format(&plan.items[i].prefix).text, plan.items[i].table);
	assert_string_equal(buffer_text(&listed), expected);
	assert_int_equal(plan_needs_mark(&config), strstr(expected, "policy") != NULL);
	plan_fini(&plan);
	config_fini(&config);
	buffer_fini(&listed);
	buffer_fini(&file);
}

static void addresses_keep_their_order_and_their_subnets_need_no_route(void **state)
{
	(void)state;
	assert_plan("Address = 10.0.0.9/24, 10.0.0.1/24, fd00::1/64",
		    "10.0.0.2/32, 10.0.0.0/24, fd00::2/128",
		    "address 10.0.0.9/24 0, address 10.0.0.1/24 0, address fd00::1/64 0");
}

static void what_no_subnet_covers_gets_a_route(void **state)
{
	(void)state;
	assert_plan("Address = 10.0.0.1/24", "10.0.0.0/23, 10.0.1.0/24, a00::/32",
		    "address 10.0.0.1/24 0, route 10.0.0.0/23 254, route 10.0.1.0/24 254, "
		    "route a00::/32 254");
	assert_plan("Address = 10.0.0.1/32", "10.0.0.1/32",
		    "address 10.0.0.1/32 0, route 10.0.0.1/32 254");
}

static void a_default_route_gets_a_table_and_rules_for_its_family(void **state)
{
	(void)state;
	assert_plan("", "10.0.0.0/8, ::/0",
		    "route 10.0.0.0/8 254, route ::/0 51820, policy ::/0 51820");
}

static void a_named_table_takes_every_route_and_off_takes_none(void **state)
{
	(void)state;
	assert_plan("Address = 10.0.0.1/24\nTable = 7", "10.0.0.0/24, 0.0.0.0/0",
		    "address 10.0.0.1/24 0, route 10.0.0.0/24 7, route 0.0.0.0/0 7");
	assert_plan("Address = 10.0.0.1/24\nTable = off", "0.0.0.0/0", "address 10.0.0.1/24 0");
}

static struct plan_item item(unsigned number)
{
	return (struct plan_item){(enum item_kind)(number % 3),
				  {{AF_INET, {(uint8_t)(number / 3 % 2)}}, number / 6 % 2 ? 8 : 9},
				  number / 12};
}

static void sorting_drops_repeats_and_puts_kinds_in_the_order_of_making(void **state)
{
	const struct plan_item absent = item(48);
	struct plan plan = {0};

	(void)state;
	assert_false(plan_has(&plan, &absent));
	for (unsigned i = 0; i < 96; i++) {
		const struct plan_item added = item(i * 7 % 48);

		plan_add(&plan, &added);
	}
	plan_sort(&plan);
	assert_int_equal(plan.count, 48);
	for (unsigned i = 0; i < 48; i++) {
		const struct plan_item sought = item(i);

		assert_true(plan_has(&plan, &sought));
		assert_int_equal(plan.items[i].kind, i / 16);
	}
	assert_false(plan_has(&plan, &absent));
	plan_fini(&plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_keep_their_order_and_their_subnets_need_no_route),
		cmocka_unit_test(what_no_subnet_covers_gets_a_route),
		cmocka_unit_test(a_default_route_gets_a_table_and_rules_for_its_family),
		cmocka_unit_test(a_named_table_takes_every_route_and_off_takes_none),
		cmocka_unit_test(sorting_drops_repeats_and_puts_kinds_in_the_order_of_making),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
