/* What a reload keeps, clears and removes. */
#include "config/edit/reload.h"
#include "config/request/text.h"
#include "tests/support/test.h"
#include "tests/unit/config/scratch.h"

#include <string.h>

#define FULL_PEER \
	PEER_1 "PresharedKey = " KEY_3 "\nEndpoint = 192.0.2.1:1\nPersistentKeepalive = 9\n"

static struct model model;
static struct baseline baseline;

static void parse(struct config *config, const char *text)
{
	struct error error;

	assert_int_equal(config_parse(config, CONF, text, strlen(text), CONFIG_TUNNEL, &error), 0);
}

static void reload(const char *text, enum reload_scope scope)
{
	CLEANUP(config_fini) struct config config;
	CLEANUP(request_fini) struct request request;
	struct baseline after;

	parse(&config, text);
	assert_int_equal(baseline_init(&after, &config), 0);
	assert_int_equal(config_to_request(&request, &config), 0);
	assert_int_equal(reload_plan(&request, &(struct reload){scope, &model, &baseline, &after}),
			 0);
	assert_int_equal(model_apply(&model, &request), 0);
	baseline_fini(&baseline);
	baseline = after;
}

static void wg_set(const char *text)
{
	CLEANUP(request_fini) struct request request;

	assert_int_equal(request_parse(&request, text, strlen(text), &(struct request_origin){0}),
			 0);
	assert_int_equal(model_apply(&model, &request), 0);
}

static const struct model_peer *peer(int number)
{
	struct dh_public key;

	memset(&key, number, sizeof(key));
	return model_find(&model, &key);
}

static int reset(void **state)
{
	(void)state;
	model_clear(&model);
	baseline_fini(&baseline);
	return 0;
}

static void a_deleted_setting_is_cleared_and_one_never_named_stays(void **state)
{
	(void)state;
	reload(FULL_PEER, RELOAD_WHOLE_FILE);
	reload(PEER_1, RELOAD_WHOLE_FILE);
	assert_true(secret_is_zero(&peer(1)->preshared_key, KEY_LEN));
	assert_false(endpoint_is_set(&peer(1)->endpoint) || peer(1)->keepalive_s);
	wg_set("public_key=" HEX_1 "\npreshared_key=" HEX_2);
	reload(PEER_1, RELOAD_WHOLE_FILE);
	assert_int_equal(peer(1)->preshared_key.bytes[0], 2);
}

static void the_whole_file_undoes_wg_and_its_edits_alone_do_not(void **state)
{
	(void)state;
	reload(FULL_PEER, RELOAD_WHOLE_FILE);
	wg_set("public_key=" HEX_1 "\npersistent_keepalive_interval=5\npublic_key=" HEX_2);
	reload(FULL_PEER, RELOAD_EDITS);
	assert_true(peer(1)->keepalive_s == 5 && peer(2));
	reload(FULL_PEER, RELOAD_WHOLE_FILE);
	assert_true(peer(1)->keepalive_s == 9 && !peer(2));
}

static void removals_alone_touch_only_the_peers_that_the_file_has_lost(void **state)
{
	CLEANUP(request_fini) struct request removals = {0};
	CLEANUP(config_fini) struct config config;

	(void)state;
	reload(FULL_PEER PEER_2, RELOAD_WHOLE_FILE);
	wg_set("public_key=" HEX_3);
	parse(&config, PEER_1);
	assert_int_equal(reload_plan_removals(&removals, &baseline, &config), 0);
	assert_true(request_only_removes(&removals));
	assert_int_equal(model_apply(&model, &removals), 0);
	assert_true(peer(1)->keepalive_s == 9 && !peer(2) && peer(3));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_deleted_setting_is_cleared_and_one_never_named_stays,
					  reset),
		cmocka_unit_test_teardown(the_whole_file_undoes_wg_and_its_edits_alone_do_not,
					  reset),
		cmocka_unit_test_teardown(
			removals_alone_touch_only_the_peers_that_the_file_has_lost, reset),
	};

	model_init(&model);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
