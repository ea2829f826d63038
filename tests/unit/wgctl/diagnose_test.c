/* The edges of doctor's reasoning. The system tests stage the faults themselves. */

#include "base/buffer.h"
#include "daemon/wgctl/cli/fields.h"
#include "daemon/wgctl/doctor/peers/diagnose.h"
#include "daemon/wgctl/doctor/peers/target.h"
#include "tests/support/test.h"

#include <errno.h>

#define NOW 1000000

static json_t *parse(const char *text)
{
	json_t *value = json_loads(text, 0, NULL);

	assert_non_null(value);
	return value;
}

/* @expected is each cause's name with a space after it. */
static void assert_causes(struct findings *findings, const char *expected)
{
	CLEANUP(buffer_fini) struct buffer names = {0};
	const json_t *finding, *cause;
	size_t i, j;

	json_array_foreach (findings->found, i, finding) {
		json_array_foreach (json_object_get(finding, "causes"), j, cause)
			buffer_printf(&names, "%s ", field_text(cause, "cause"));
	}

	assert_string_equal(buffer_text(&names), expected);
	findings_fini(findings);
}

static void assert_peer(struct peer_evidence evidence, const char *status, const char *expected)
{
	json_auto_t *peer = parse(status), *interface = parse("{\"mtu\": 1420}");
	struct findings findings;

	evidence.before = evidence.after = peer;
	evidence.before_time = NOW;
	findings_init(&findings);
	diagnose_peer(&findings, interface, &evidence);
	assert_causes(&findings, expected);
}

static const struct peer_evidence dialled = {.expected = true}, caller = {0};

static void a_client_that_left_is_no_fault(void **state)
{
	const char *status = "{\"reason\": \"handshake_unanswered\"}";

	(void)state;
	assert_peer(caller, status, "");
	assert_peer(dialled, status,
		    "endpoint_unreachable wrong_wireguard_key hybrid_lost our_clock_went_back ");
}

static void a_closed_port_excludes_the_keys(void **state)
{
	struct peer_evidence evidence = {.expected = true, .wireguard.error = ECONNREFUSED};

	(void)state;
	assert_peer(evidence, "{\"reason\": \"handshake_unanswered\"}", "endpoint_unreachable ");
	assert_peer(evidence, "{\"reason\": \"exchange_unanswered\"}", "endpoint_unreachable ");
}

static void only_a_fresh_key_from_the_same_endpoint_shows_the_peer_is_there(void **state)
{
	static const char *const there = "wrong_wireguard_key hybrid_lost our_clock_went_back ";
	static const char *const unknown =
		"endpoint_unreachable wrong_wireguard_key hybrid_lost our_clock_went_back ";

	(void)state;
	assert_peer(dialled,
		    "{\"reason\": \"handshake_unanswered\", \"rosenpass\": {\"key_age\": 14}}",
		    there);
	assert_peer(dialled,
		    "{\"reason\": \"handshake_unanswered\", \"rosenpass\": {\"key_age\": 15}}",
		    unknown);
	assert_peer(dialled,
		    "{\"reason\": \"handshake_unanswered\","
		    " \"rosenpass\": {\"key_age\": 1, \"endpoint\": \"192.0.2.1:9\"}}",
		    unknown);
}

static void old_timestamps_count_until_a_handshake_follows(void **state)
{
	(void)state;
	assert_peer(caller, "{\"old_timestamp_age\": 89}", "peer_clock_went_back replay ");
	assert_peer(caller, "{\"old_timestamp_age\": 90}", "");
	assert_peer(caller, "{\"old_timestamp_age\": 10, \"latest_handshake\": 999980}",
		    "peer_clock_went_back replay ");
	assert_peer(caller, "{\"old_timestamp_age\": 10, \"latest_handshake\": 999995}", "");
}

static void a_foreign_source_counts_until_it_is_allowed(void **state)
{
	(void)state;
	assert_peer(caller,
		    "{\"foreign_source\": \"10.1.0.1\", \"foreign_source_age\": 3,"
		    " \"allowed_ips\": [\"10.0.0.0/16\"]}",
		    "outside_allowed_ips ");
	assert_peer(caller,
		    "{\"foreign_source\": \"10.1.0.1\", \"foreign_source_age\": 3,"
		    " \"allowed_ips\": [\"10.0.0.0/15\"]}",
		    "");
}

static void an_mtu_that_just_fits_is_no_fault(void **state)
{
	const char *up = "{\"protection\": \"classical\"}";

	(void)state;
	assert_peer((struct peer_evidence){.wireguard.tunnel_mtu = 1420}, up, "");
	assert_peer((struct peer_evidence){.wireguard.tunnel_mtu = 1419}, up, "path_mtu ");
	assert_peer((struct peer_evidence){.wireguard.tunnel_mtu = 1419, .is_untried = true}, up,
		    "");
	assert_peer((struct peer_evidence){.wireguard.tunnel_mtu = 1419}, "{}", "");
}

static void assert_strays(int earlier, int later, const char *reason, bool wants_time,
			  const char *expected)
{
	const char *format = "{s:b, s:{s:{s:i}}, s:[{s:s?}]}";
	json_auto_t *before = json_pack(format, "keys_only", true, "drops", "rosenpass", "bad_mac",
					earlier, "peers", "reason", reason);
	json_auto_t *after = json_pack(format, "keys_only", true, "drops", "rosenpass", "bad_mac",
				       later, "peers", "reason", reason);
	struct findings findings;

	assert_int_equal(diagnose_wants_time(before, after), wants_time);
	findings_init(&findings);
	diagnose_interface(&findings, before, after);
	assert_causes(&findings, expected);
}

static void stray_handshakes_count_while_they_arrive_and_a_peer_is_missing(void **state)
{
	(void)state;
	assert_strays(3, 4, "idle", false, "wrong_rosenpass_key profile_differs ");
	assert_strays(3, 3, "idle", true, "");
	assert_strays(0, 0, "idle", false, "");
	assert_strays(3, 4, NULL, false, "");
}

/* @expected is NULL for no target. We are 10.7.0.2/24. */
static void assert_target(const char *allowed, const char *others, const char *expected)
{
	json_auto_t *interface = json_pack("{s:[{s:[s]}, {s:[s]}]}", "peers", "allowed_ips",
					   allowed, "allowed_ips", others);
	struct subnets ours = {.count = 1};
	struct ip_addr target;

	assert_int_equal(ip_prefix_parse(&ours.items[0], "10.7.0.2/24"), 0);
	assert_int_equal(target_find(&target, interface,
				     json_array_get(interface_peers(interface), 0), &ours),
			 expected != NULL);
	if (expected)
		assert_string_equal(ip_addr_format(&target).text, expected);
}

static void pings_go_only_to_an_address_that_is_routed_to_the_peer(void **state)
{
	(void)state;
	assert_target("10.7.0.9/32", "10.7.0.1/32", "10.7.0.9");
	assert_target("0.0.0.0/0", "10.7.0.9/32", "10.7.0.1");
	assert_target("0.0.0.0/0", "10.7.0.1/32", NULL);
	assert_target("192.168.1.0/24", "10.7.0.9/32", NULL);
	assert_target("10.7.0.2/32", "10.7.0.9/32", NULL);
	assert_target("fd00::1/128", "10.7.0.9/32", NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_client_that_left_is_no_fault),
		cmocka_unit_test(a_closed_port_excludes_the_keys),
		cmocka_unit_test(only_a_fresh_key_from_the_same_endpoint_shows_the_peer_is_there),
		cmocka_unit_test(old_timestamps_count_until_a_handshake_follows),
		cmocka_unit_test(a_foreign_source_counts_until_it_is_allowed),
		cmocka_unit_test(an_mtu_that_just_fits_is_no_fault),
		cmocka_unit_test(stray_handshakes_count_while_they_arrive_and_a_peer_is_missing),
		cmocka_unit_test(pings_go_only_to_an_address_that_is_routed_to_the_peer),
	};

	screen_init();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
