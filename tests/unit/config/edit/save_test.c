/* What SaveConfig leaves alone. Law U1 shows that it saves the rest. */
#include "config/edit/save.h"
#include "config/request/model.h"
#include "config/request/text.h"
#include "config/value/values.h"
#include "tests/unit/config/scratch.h"

#include <unistd.h>

static struct config config;
static struct error error;

static void start(const char *text)
{
	scratch_write(CONF, text);
	assert_int_equal(config_parse(&config, CONF, text, strlen(text), CONFIG_TUNNEL, &error), 0);
}

/* Saves the device that @request has made of the file's, on a link with @addresses and @mtu. */
static int save(const char *request, const char *addresses, uint32_t mtu)
{
	CLEANUP(request_fini) struct request file = {0}, change = {0};
	CLEANUP(config_edit_fini) struct config_edit edit = {0};
	CLEANUP(baseline_fini) struct baseline baseline = {0};
	CLEANUP(model_clear) struct model running;
	struct save_link link = {.mtu = mtu};

	model_init(&running);
	assert_int_equal(baseline_init(&baseline, &config), 0);
	assert_int_equal(config_to_request(&file, &config), 0);
	assert_int_equal(model_apply(&running, &file), 0);
	assert_int_equal(
		request_parse(&change, request, strlen(request), &(struct request_origin){0}), 0);
	assert_int_equal(model_apply(&running, &change), 0);
	assert_int_equal(value_prefixes(&link.addresses, addresses, &error), 0);

	int result = config_edit_open(&edit, CONF, CONFIG_TUNNEL, &error);

	if (!result)
		result = config_save(&edit, &baseline, &running, &link, &error);
	free(link.addresses.items);
	config_fini(&config);
	return result;
}

static void expect(const char *request, const char *text)
{
	assert_int_equal(save(request, "", 0), 0);
	assert_string_equal(scratch_read(CONF), text);
}

static void names_and_rosenpass_keys_stay(void **state)
{
	static const char text[] =
		OUR_PAIR "DNS = 10.0.0.53, example.org\n" PEER_1 "RosenpassPublicKey = pk1\n"
			 "Endpoint = vpn.example:1\n" PEER_2 "Endpoint = [fe80::1%eth0]:1\n";

	(void)state;
	start(text);
	expect("replace_peers=true\npublic_key=" HEX_1 "\nendpoint=192.0.2.1:1\n"
	       "public_key=" HEX_2 "\nendpoint=[fe80::1%9]:1",
	       text);
}

static void a_removed_peer_goes_though_the_device_keeps_its_settings(void **state)
{
	(void)state;
	start(OUR_PAIR PEER_1 "RosenpassPublicKey = pk1\n");
	expect("replace_peers=true", OUR_PAIR);
}

static void edits_made_since_loading_stay(void **state)
{
	(void)state;
	start(INTERFACE "ListenPort = 1\n" PEER_1);
	scratch_write(CONF, INTERFACE "ListenPort = 2\n" PEER_2);
	expect("fwmark=16\npublic_key=" HEX_1 "\nallowed_ip=::/0",
	       INTERFACE "ListenPort = 2\nFwMark = 0x10\n" PEER_2);

	start(INTERFACE);
	scratch_write(CONF, INTERFACE PEER_2);
	expect("public_key=" HEX_2 "\nallowed_ip=::/0", INTERFACE PEER_2 "AllowedIPs = ::/0\n");
}

static void an_edited_value_wins_over_the_devices(void **state)
{
	static const char edited[] =
		INTERFACE "PrivateKey = " KEY_2 "\nListenPort = 2\nFwMark = 2\nAddress = ::2\n"
			  "MTU = 1402\n" PEER_1 "PresharedKey = " KEY_2 "\nAllowedIPs = ::2\n"
			  "Endpoint = vpn.example:2\nPersistentKeepalive = 2\n";

	(void)state;
	start(INTERFACE "MTU = 1401\n" PEER_1);
	scratch_write(CONF, edited);
	assert_int_equal(save("private_key=" HEX_3 "\nlisten_port=3\nfwmark=3\npublic_key=" HEX_1
			      "\npreshared_key=" HEX_3 "\nallowed_ip=::3/128\n"
			      "endpoint=192.0.2.3:3\npersistent_keepalive_interval=3",
			      "::3", 1403),
			 0);
	assert_string_equal(scratch_read(CONF), edited);
}

static void an_endpoint_with_port_0_spoils_nothing_else(void **state)
{
	(void)state;
	start(PEER_1);
	expect("public_key=" HEX_1 "\nendpoint=192.0.2.1:0\nallowed_ip=::/0",
	       PEER_1 "AllowedIPs = ::/0\n");
}

static void a_key_from_a_hook_stays_out_of_the_file(void **state)
{
	(void)state;
	start(INTERFACE "PostUp = wg set %i private-key key\n");
	expect("private_key=" HEX_3, INTERFACE "PostUp = wg set %i private-key key\n");
	start(INTERFACE);
	expect("private_key=" HEX_3, INTERFACE "PrivateKey = " KEY_3 "\n");
}

static void a_scope_is_saved_by_name_where_it_has_one(void **state)
{
	(void)state;
	start(PEER_1 PEER_2);
	expect("public_key=" HEX_1 "\nendpoint=[fe80::1%1]:1\n"
	       "public_key=" HEX_2 "\nendpoint=[fe80::1%2000000000]:1",
	       PEER_1 "Endpoint = [fe80::1%lo]:1\n" PEER_2 "Endpoint = [fe80::1%2000000000]:1\n");
}

static void the_link_is_saved_but_not_an_automatic_mtu(void **state)
{
	(void)state;
	start(INTERFACE "Address = ::1 10.0.0.1/8\n");
	assert_int_equal(save("", "10.0.0.1/8, ::1", 1420), 0);
	assert_string_equal(scratch_read(CONF), INTERFACE "Address = ::1 10.0.0.1/8\n");

	start(INTERFACE "Address = ::1\nMTU = 1400\n");
	assert_int_equal(save("", "::2/64", 1300), 0);
	assert_string_equal(scratch_read(CONF),
			    INTERFACE "Address = ::1/128, ::2/64\nMTU = 1300\n");
}

static void a_file_that_is_broken_or_gone_is_not_written(void **state)
{
	(void)state;
	start(INTERFACE);
	scratch_write(CONF, "[Interf");
	assert_int_equal(save("listen_port=1", "", 0), -EINVAL);
	assert_string_equal(scratch_read(CONF), "[Interf");

	start(INTERFACE);
	unlink(CONF);
	assert_int_equal(save("listen_port=1", "", 0), -ENOENT);
	assert_int_equal(access(CONF, F_OK), -1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_and_rosenpass_keys_stay),
		cmocka_unit_test(a_removed_peer_goes_though_the_device_keeps_its_settings),
		cmocka_unit_test(edits_made_since_loading_stay),
		cmocka_unit_test(an_edited_value_wins_over_the_devices),
		cmocka_unit_test(an_endpoint_with_port_0_spoils_nothing_else),
		cmocka_unit_test(a_key_from_a_hook_stays_out_of_the_file),
		cmocka_unit_test(a_scope_is_saved_by_name_where_it_has_one),
		cmocka_unit_test(the_link_is_saved_but_not_an_automatic_mtu),
		cmocka_unit_test(a_file_that_is_broken_or_gone_is_not_written),
	};

	return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
