/* What the engine logs and reports of its peers, and the limit on the lines that they can cause. */
#include "daemon/engine/control/report.h"
#include "daemon/engine/core/state.h"
#include "daemon/engine/events.h"
#include "tests/support/captured.h"
#include "tests/support/test.h"

#include <string.h>

static uint64_t now_ns = 1000 * NS_PER_S;

typeof(instant_now) __wrap_instant_now;

struct instant __wrap_instant_now(void)
{
	return (struct instant){.ns = now_ns};
}

/* Returns what is logged when a peer roams @count times at once. */
static const char *roam(struct engine *engine, int count)
{
	const struct peer_status peer = {
		.public_key = &(struct dh_public){{0}},
		.name = "laptop",
		.wireguard.path.remote = {{AF_INET, {192, 0, 2, 1}}, 7, 0}};

	capture_begin();
	for (int i = 0; i < count; i++)
		events_on_node(engine,
			       &(struct node_event){.kind = NODE_EVENT_ROAMED, .peer = &peer});
	return capture_end();
}

#define ROAMED "wgd: peer laptop: new endpoint: 192.0.2.1:7\n"
#define TOO_MANY "wgd: warning: too many changes of state to log: see wgctl events\n"

static void a_burst_of_200_lines_is_followed_by_one_a_second(void **state)
{
	static struct engine engine;

	(void)state;
	assert_int_equal(strlen(roam(&engine, 200)), 200 * strlen(ROAMED));
	assert_string_equal(roam(&engine, 5000), TOO_MANY);
	now_ns += NS_PER_S;
	assert_string_equal(roam(&engine, 5000),
			    "wgd: 5000 changes were not logged\n" ROAMED TOO_MANY);
	now_ns += 3600 * NS_PER_S;
	assert_int_equal(strlen(roam(&engine, 5000)),
			 strlen("wgd: 4999 changes were not logged\n" TOO_MANY) +
				 200 * strlen(ROAMED));
}

static void an_expired_key_is_logged_also_while_the_next_is_being_exchanged(void **state)
{
	static struct engine engine;
	struct peer_status peer = {.public_key = &(struct dh_public){{0}},
				   .name = "laptop",
				   .reason = REASON_EXCHANGING};
	const struct node_event event = {.kind = NODE_EVENT_STATE, .peer = &peer};

	(void)state;
	capture_begin();
	events_on_node(&engine, &event);
	assert_string_equal(capture_end(), "");

	peer.key_expired = true;
	capture_begin();
	events_on_node(&engine, &event);
	assert_non_null(strstr(capture_end(), "laptop: no session: the Rosenpass key expired; "));
}

static void a_fault_is_reported_even_if_its_file_name_is_not_utf8(void **state)
{
	const struct peer_status peer = {
		.public_key = &(struct dh_public){{0}},
		.preshared_key = &(struct sym_key){{0}},
		.reason = REASON_KEY_UNUSABLE,
		.fault = "\"j\xf6rg\".pub: gone",
	};
	static struct engine engine;
	struct buffer out = {0};

	(void)state;
	report_event_json(&out, &engine, "state", &peer);
	buffer_append(&out, "", 1);
	assert_false(out.failed);
	assert_non_null(strstr((char *)out.data, "\"reason\":\"key_unusable\""));
	assert_non_null(strstr((char *)out.data, "\"fault\":\"\\\"j?rg\\\".pub: gone\""));
	buffer_fini(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_burst_of_200_lines_is_followed_by_one_a_second),
		cmocka_unit_test(an_expired_key_is_logged_also_while_the_next_is_being_exchanged),
		cmocka_unit_test(a_fault_is_reported_even_if_its_file_name_is_not_utf8),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
