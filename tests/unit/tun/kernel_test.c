/* Routes, rules and links against the real kernel, in a network namespace that ends with the test.
 */
#include "tests/support/test.h"
#include "tun/kernel/network/link.h"
#include "tun/kernel/network/route.h"
#include "tun/kernel/network/rule.h"

#include <errno.h>
#include <linux/rtnetlink.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define LOOPBACK 1
#define EXIT_SKIPPED 77

static struct netlink netlink;

static const struct ip_prefix prefixes[] = {{{AF_INET, {10, 8}}, 16}, {{AF_INET6, {0xfd, 8}}, 16}};

static void count_route(const struct route *route, void *count)
{
	*(size_t *)count += route->table == 70000;
}

static size_t routes_in_the_table(void)
{
	size_t count = 0;

	assert_int_equal(route_list(&netlink, count_route, &count), 0);
	return count;
}

static void adding_and_deleting_a_route_may_be_repeated(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		const struct route route = {prefixes[i], 70000, 5, RTN_UNREACHABLE,
					    .protocol = RTPROT_KERNEL};
		struct route another = route;

		another.protocol = RTPROT_STATIC;
		for (int round = 0; round < 2; round++)
			assert_int_equal(route_add(&netlink, &route, false), 0);
		assert_int_equal(route_delete(&netlink, &another), 0);
		assert_int_equal(routes_in_the_table(), 1);
		for (int round = 0; round < 2; round++)
			assert_int_equal(route_delete(&netlink, &route), 0);
		assert_int_equal(routes_in_the_table(), 0);
	}
}

static void a_rule_reads_back_and_steers_what_lacks_its_mark(void **state)
{
	CLEANUP(buffer_fini) struct buffer any = {0};

	(void)state;
	if (rule_list(&netlink, &any) == -EOPNOTSUPP)
		skip(); /* qemu-user does not pass such requests on. */
	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		const struct rule rule = {prefixes[i].addr.family, 9, 70000, RTPROT_KERNEL,
					  .not_mark = 7};
		const struct route hold = {prefixes[i], 70000, 5, RTN_UNREACHABLE,
					   .protocol = RTPROT_KERNEL};
		CLEANUP(buffer_fini) struct buffer rules = {0};
		struct rule read = {0};
		struct route found;

		assert_int_equal(route_add(&netlink, &hold, false), 0);
		assert_int_equal(rule_add(&netlink, &rule), 0);
		assert_int_equal(rule_list(&netlink, &rules), 0);
		BUFFER_FOREACH (const struct rule, each, &rules)
			read = each->priority == 9 ? *each : read;
		assert_true(read.table == 70000 && read.not_mark == 7 &&
			    read.protocol == RTPROT_KERNEL);
		assert_int_equal(
			route_find(&netlink, &found, &hold.to.addr, &(struct ip_addr){0}, 0),
			-EHOSTUNREACH);
		assert_int_equal(
			route_find(&netlink, &found, &hold.to.addr, &(struct ip_addr){0}, 7),
			-ENETUNREACH);
		assert_int_equal(rule_delete(&netlink, &rule), 0);
		assert_int_equal(route_delete(&netlink, &hold), 0);
	}
}

static void a_label_is_found_again(void **state)
{
	struct link_state link;

	(void)state;
	assert_int_equal(link_by_name(&netlink, &link, "lo"), 0);
	assert_true(link.ifindex == LOOPBACK && !link.is_labelled && !link.up);
	assert_int_equal(link_label(&netlink, LOOPBACK), 0);
	assert_int_equal(link_set_up(&netlink, LOOPBACK, true), 0);
	assert_int_equal(link_by_index(&netlink, &link, LOOPBACK), 0);
	assert_true(link.is_labelled && link.up);
	assert_int_equal(link_by_name(&netlink, &link, "absent"), -ENODEV);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_label_is_found_again),
		cmocka_unit_test(adding_and_deleting_a_route_may_be_repeated),
		cmocka_unit_test(a_rule_reads_back_and_steers_what_lacks_its_mark),
	};

	if (unshare(CLONE_NEWNET) < 0) {
		puts("skipped: making a network namespace needs root");
		return getenv("CI") ? EXIT_FAILURE : EXIT_SKIPPED;
	}
	if (netlink_open(&netlink, NETLINK_ROUTE, 0) < 0)
		return EXIT_FAILURE;

	const int failed = cmocka_run_group_tests(tests, NULL, NULL);

	netlink_close(&netlink);
	return failed;
}
