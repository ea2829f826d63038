/* Where a plan sends a packet, by a model of the kernel's rules and tables. */
#include "daemon/monitor/network/plan/plan.h"
#include "tests/support/test.h"

#include <linux/rtnetlink.h>
#include <string.h>

#define MARK 51820

enum fate {
	TUNNEL,
	NOWHERE,
	OUTSIDE,
	GOES_ON
};

static struct item_list plan;
static struct prefix_map others;

static struct ip_prefix prefix_of(const char *text)
{
	struct ip_prefix prefix;

	assert_int_equal(ip_prefix_parse(&prefix, text), 0);
	return prefix;
}

static void add_other(const char *prefix, enum standing standing)
{
	const struct ip_prefix parsed = prefix_of(prefix);

	prefix_map_add(&others, &parsed, standing);
	prefix_map_sort(&others);
}

/* The plan of a file with these lines in [Interface], and one peer at 203.0.113.1. */
static void make(const char *interface, const char *allowed_ips)
{
	CLEANUP(buffer_fini) struct buffer file = {0};
	CLEANUP(intent_fini) struct intent intent = {0};
	CLEANUP(config_fini) struct config config = {0};
	struct error error;

	buffer_printf(&file,
		      "[Interface]\n%s\n[Peer]\nPublicKey = %043d=\nEndpoint = "
		      "203.0.113.1:1\nAllowedIPs = %s\n",
		      interface, 0, allowed_ips);
	if (config_parse(&config, "wg0.conf", file.data, file.len, CONFIG_TUNNEL, &error))
		fail_msg("%s", error.text);
	assert_int_equal(intent_init(&intent, &config, &(struct names){0}, &(struct prefix_map){0}),
			 0);
	if (intent_needs_mark(&intent))
		intent.mark = intent.table = MARK;
	item_list_fini(&plan);
	plan_make(&plan, &intent, &others, "wg0");
	item_list_sort(&plan);
}

static bool is_route(const struct item *item, bool has_link)
{
	return !item_is_rule(item) && item->kind != ITEM_ADDRESS &&
	       (has_link || !item_is_on_link(item));
}

/* The main table also has the other links' routes, and a default one. */
static enum fate look_up(uint32_t table, const struct ip_prefix *host, bool has_link,
			 bool skips_default)
{
	const struct prefix_entry *other =
		table == RT_TABLE_MAIN ? prefix_map_match(&others, host) : NULL;
	const struct item *best = NULL;

	ITEM_FOREACH (item, &plan)
		if (is_route(item, has_link) && item->table == table &&
		    ip_prefix_covers(&item->prefix, host) &&
		    (!best || item->prefix.len > best->prefix.len ||
		     (item->prefix.len == best->prefix.len && item->metric < best->metric)))
			best = item;
	if (other && (!best || other->prefix.len > best->prefix.len))
		return OUTSIDE;
	if (!best)
		return table == RT_TABLE_MAIN && !skips_default ? OUTSIDE : GOES_ON;
	if (best->kind == ITEM_THROW)
		return GOES_ON;
	return best->kind == ITEM_HOLD ? NOWHERE : TUNNEL;
}

static enum fate fate_of(const char *address, uint32_t mark, bool has_link)
{
	const struct ip_prefix host = prefix_of(address);

	ITEM_FOREACH (item, &plan) {
		if (!item_is_rule(item) || item->prefix.addr.family != host.addr.family)
			continue;

		const struct rule rule = item_to_rule(item, 100);
		const enum fate fate =
			rule.udp_port || rule.not_mark == mark
				? GOES_ON
				: look_up(rule.table, &host, has_link, rule.skips_default);

		if (fate != GOES_ON)
			return fate;
	}
	return look_up(RT_TABLE_MAIN, &host, has_link, false);
}

/* What is the tunnel's goes nowhere without the link, and the rest is as it was. */
static void expect(const char *address, enum fate fate)
{
	if (fate_of(address, 0, true) != fate ||
	    fate_of(address, 0, false) != (fate == TUNNEL ? NOWHERE : fate))
		fail_msg("%s: %d with the link, %d without", address, fate_of(address, 0, true),
			 fate_of(address, 0, false));
}

static int forget(void **state)
{
	(void)state;
	item_list_fini(&plan);
	prefix_map_fini(&others);
	return 0;
}

static void a_split_tunnel_holds_its_subnets_and_prefixes_and_has_no_rule(void **state)
{
	(void)state;
	make("Address = 10.0.0.1/24, fd00::1/64", "10.0.0.2/32, 10.8.0.0/16, a00::/32");
	expect("10.0.0.9", TUNNEL);
	expect("fd00::9", TUNNEL);
	expect("10.8.0.1", TUNNEL);
	expect("a00::1", TUNNEL);
	expect("10.9.0.1", OUTSIDE);
	ITEM_FOREACH (item, &plan)
		assert_false(item_is_rule(item));
}

static void our_datagrams_go_round_a_prefix_that_holds_their_endpoint(void **state)
{
	static const char *const lists[] = {"0.0.0.0/0", "0.0.0.0/1, 128.0.0.0/1", "203.0.113.0/24",
					    "203.0.0.0/16, 203.0.113.0/24"};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(lists); i++) {
		make("", lists[i]);
		expect("203.0.113.1", TUNNEL);
		assert_int_equal(fate_of("203.0.113.1", MARK, true), OUTSIDE);
		expect("2001:db8::1", OUTSIDE);
	}
}

static void a_doubtful_route_wins_only_private_space_that_is_not_the_tunnels(void **state)
{
	(void)state;
	add_other("128.0.0.0/1", STANDING_DOUBTFUL);
	add_other("10.0.0.0/8", STANDING_DOUBTFUL);
	add_other("10.0.0.2/32", STANDING_DOUBTFUL);
	add_other("10.5.0.53/32", STANDING_DOUBTFUL);
	add_other("198.51.100.0/24", STANDING_TRUSTED);
	make("Address = 10.0.0.1/24\nDNS = 10.5.0.53", "0.0.0.0/0");
	expect("128.0.0.1", TUNNEL);
	expect("10.0.0.2", TUNNEL);
	expect("10.5.0.53", TUNNEL);
	expect("10.5.0.54", OUTSIDE);
	expect("198.51.100.1", OUTSIDE);
}

static void a_route_that_the_plan_has_not_seen_loses(void **state)
{
	(void)state;
	make("", "0.0.0.0/0");
	add_other("192.168.0.0/16", STANDING_TRUSTED);
	expect("192.168.0.1", TUNNEL);
}

static void the_longest_prefix_decides_between_allowed_and_excluded(void **state)
{
	(void)state;
	make("ExcludedIPs = 10.8.0.0/16, 10.9.0.0/16", "10.0.0.0/8, 10.8.1.0/24, 10.9.0.0/16");
	expect("10.7.0.1", TUNNEL);
	expect("10.8.0.1", OUTSIDE);
	expect("10.8.1.1", TUNNEL);
	expect("10.9.0.1", OUTSIDE);
}

static void a_kill_switch_blocks_the_local_network_and_the_other_family(void **state)
{
	(void)state;
	add_other("192.168.1.0/24", STANDING_TRUSTED);
	make("KillSwitch = true\nExcludedIPs = 192.168.1.7", "0.0.0.0/0");
	expect("192.168.1.1", TUNNEL);
	expect("192.168.1.7", OUTSIDE);
	expect("2001:db8::1", NOWHERE);
}

static void a_named_table_takes_every_route_and_off_takes_none(void **state)
{
	const struct ip_prefix host = prefix_of("198.51.100.1");

	(void)state;
	make("Address = 10.0.0.1/24\nTable = 7", "0.0.0.0/0");
	expect("198.51.100.1", OUTSIDE);
	assert_int_equal(look_up(7, &host, true, false), TUNNEL);
	assert_int_equal(look_up(7, &host, false, false), NOWHERE);
	make("Address = 10.0.0.1/24\nTable = off", "0.0.0.0/0");
	expect("198.51.100.1", OUTSIDE);
	expect("10.0.0.2", TUNNEL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(
			a_split_tunnel_holds_its_subnets_and_prefixes_and_has_no_rule, forget),
		cmocka_unit_test_teardown(our_datagrams_go_round_a_prefix_that_holds_their_endpoint,
					  forget),
		cmocka_unit_test_teardown(
			a_doubtful_route_wins_only_private_space_that_is_not_the_tunnels, forget),
		cmocka_unit_test_teardown(a_route_that_the_plan_has_not_seen_loses, forget),
		cmocka_unit_test_teardown(the_longest_prefix_decides_between_allowed_and_excluded,
					  forget),
		cmocka_unit_test_teardown(
			a_kill_switch_blocks_the_local_network_and_the_other_family, forget),
		cmocka_unit_test_teardown(a_named_table_takes_every_route_and_off_takes_none,
					  forget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
