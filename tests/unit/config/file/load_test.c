/* The files that a configuration names, and the request that it becomes. */
#include "config/file/flaws.h"
#include "config/request/text.h"
#include "config/value/route_table.h"
#include "crypto/encoding.h"
#include "tests/unit/config/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define WITH_PK1 PEER_1 "RosenpassPublicKey = pk1\n"
#define WITH_PK2 PEER_2 "RosenpassPublicKey = pk2\n"
/* What `b2sum -l 256` prints for pk1. */
#define ID_1 "ef36d7eb27fa0143aaad8aaade56dfb1264a48a158b55ff2d276514b9d9947bc"

static struct config config;
static struct error error;

static int load_path(const char *path, enum config_mode mode)
{
	config_fini(&config);
	return config_load(&config, path, mode, NULL, &error);
}

static int load(const char *text, enum config_mode mode)
{
	scratch_write(CONF, text);
	return load_path(CONF, mode);
}

static void a_key_is_known_by_its_content_wherever_it_lies(void **state)
{
	(void)state;
	assert_int_equal(load(OUR_PAIR WITH_PK1, CONFIG_TUNNEL), 0);
	assert_holds(canonical(&config), "RosenpassPublicKey = (BLAKE2b-256 " ID_1 ")\n");

	char *expected = strdup(canonical(&config));

	assert_int_equal(mkdir("below", 0700), 0);
	scratch_write("below/" CONF, INTERFACE
		      "RosenpassSecretKey = %d/sk-0.2\nRosenpassPublicKey = ../pk\n" PEER_1
		      "RosenpassPublicKey = /proc/self/cwd/pk1");
	setenv("CREDENTIALS_DIRECTORY", ".", 1);
	assert_int_equal(load_path("below/" CONF, CONFIG_TUNNEL), 0);
	assert_string_equal(canonical(&config), expected);
	free(expected);

	unsetenv("CREDENTIALS_DIRECTORY");
	assert_int_equal(load_path("below/" CONF, CONFIG_TUNNEL), -EINVAL);
	assert_holds(error.text, ":2: RosenpassSecretKey: %d stands for $CREDENTIALS_DIRECTORY");
}

static void a_wrong_key_file_is_refused_with_its_line(void **state)
{
	static const char *const examples[][2] = {
		{OUR_PAIR "RosenpassSecretKey = none",
		 ":4: RosenpassSecretKey: none: No such file"},
		{OUR_PAIR "RosenpassSecretKey = pk", "this is a public key"},
		{OUR_PAIR "RosenpassPublicKey = sk", "this is a secret key"},
		{OUR_PAIR "RosenpassPublicKey = sk-0.2", "this is a secret key"},
		{OUR_PAIR "RosenpassPublicKey = " CONF, "where a Rosenpass public key has 524160"},
		{OUR_PAIR "RosenpassPublicKey = /dev/zero", "not a regular file"},
		{OUR_PAIR "RosenpassPublicKey = pk1", ":2: RosenpassSecretKey: sk does not belong"},

		{OUR_PAIR PEER_1 "RosenpassPublicKey = pk",
		 ":6: RosenpassPublicKey: the same key as on line 3"},
		{OUR_PAIR WITH_PK1 PEER_2 "RosenpassPublicKey = ./pk1",
		 ":9: RosenpassPublicKey: the same"},
		{OUR_PAIR WITH_PK1 "RosenpassKeyOut = %d/a", ":7: RosenpassKeyOut: %d"},
		{OUR_PAIR WITH_PK1 "RosenpassKeyOut = sk",
		 ":7: RosenpassKeyOut: sk has another use"},
		{OUR_PAIR WITH_PK1 "RosenpassKeyOut = " CONF, ":7: RosenpassKeyOut"},
		{OUR_PAIR WITH_PK1 "RosenpassKeyOut = pk2\n" WITH_PK2, ":7: RosenpassKeyOut"},
		{OUR_PAIR WITH_PK1 "RosenpassKeyOut = a\n" WITH_PK2 "RosenpassKeyOut = a", ":11: "},
		{INTERFACE "Table = no-such-table", ":2: Table: no table is called"},
		{INTERFACE "Jc = 4", ":2: unknown key"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
		assert_int_equal(load(examples[i][0], CONFIG_TUNNEL), -EINVAL);
		assert_holds(error.text, examples[i][1]);
		assert_true(secret_is_zero(&config, sizeof(config)));
	}
}

static void a_peers_wrong_key_file_blocks_only_that_peer(void **state)
{
	static const char *const files[] = {"none", "sk", "%d/a", "/dev/zero"};
	char text[256];

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(files); i++) {
		snprintf(text, sizeof(text), "%sRosenpassPublicKey = %s\n%s", OUR_PAIR PEER_1,
			 files[i], WITH_PK2);
		assert_int_equal(load(text, CONFIG_TUNNEL), 0);
		assert_true(config_blocks_peer(&config, &error));
		assert_holds(error.text, ":6: RosenpassPublicKey");
		assert_null(config.peers[1].rosenpass_key.fault);
	}
}

static void what_is_no_file_of_ours_is_refused_unread(void **state)
{
	(void)state;
	assert_int_equal(load_path("none", CONFIG_TUNNEL), -ENOENT);
	assert_int_equal(load_path(".", CONFIG_TUNNEL), -EINVAL);
	scratch_write(CONF, "");
	assert_int_equal(truncate(CONF, CONFIG_FILE_MAX + 1), 0);
	assert_int_equal(load_path(CONF, CONFIG_TUNNEL), -EINVAL);
	assert_holds(error.text, "too large");
}

static void a_key_that_changed_since_loading_is_stale(void **state)
{
	static struct mceliece_public key;

	(void)state;
	assert_int_equal(link("pk1", "moving"), 0);
	assert_int_equal(load(OUR_PAIR PEER_2 PEER_1 "RosenpassPublicKey = moving", CONFIG_TUNNEL),
			 0);
	assert_int_equal(config_read_key(&config, &key, &config.peers[1].rosenpass_key, &error), 0);
	assert_int_equal(key.bytes[MCELIECE_PUBLIC_LEN - 1], 1);

	key.bytes[0] = 0;
	scratch_write_bytes("moving", &key, sizeof(key));
	assert_int_equal(config_read_key(&config, &key, &config.peers[1].rosenpass_key, &error),
			 -ESTALE);
	assert_holds(error.text, ":8: RosenpassPublicKey: moving has changed");
	unlink("moving");
	assert_int_equal(config_read_key(&config, &key, &config.peers[1].rosenpass_key, &error),
			 -ENOENT);
}

static const char *warnings(const char *text, mode_t mode, enum config_mode config_mode)
{
	const int usual = dup(STDERR_FILENO), log = creat("log", 0600);

	scratch_write(CONF, text);
	assert_int_equal(chmod(CONF, mode) | chmod("sk", mode), 0);
	assert_int_equal(load_path(CONF, config_mode), 0);
	dup2(log, STDERR_FILENO);
	config_warn(&config);
	dup2(usual, STDERR_FILENO);
	close(usual);
	close(log);
	return scratch_read("log");
}

static void a_secret_that_others_can_read_earns_a_warning(void **state)
{
	(void)state;
	assert_string_equal(warnings(PEER_1, 0644, CONFIG_TUNNEL), "");
	assert_holds(warnings(INTERFACE "PrivateKey = " KEY_3, 0604, CONFIG_TUNNEL),
		     CONF " holds a secret key");
	assert_holds(warnings(PEER_1 "PresharedKey = " KEY_3, 0644, CONFIG_TUNNEL), "chmod 600");
	assert_holds(warnings(INTERFACE "PostDown = echo " KEY_3, 0644, CONFIG_TUNNEL),
		     "chmod 600");
	assert_string_equal(
		warnings(INTERFACE "PreUp = wg set %i peer " KEY_1, 0644, CONFIG_TUNNEL), "");
	assert_holds(warnings(OUR_PAIR, 0644, CONFIG_TUNNEL), "sk holds a secret key");
	assert_string_equal(warnings(OUR_PAIR "PrivateKey = " KEY_3, 0640, CONFIG_TUNNEL), "");
	assert_holds(warnings(OUR_PAIR "MTU = 1400", 0600, CONFIG_KEYS_ONLY),
		     ":4: MTU has no effect with --keys-only");
}

static void tables_are_found_by_name_as_ip_finds_them(void **state)
{
	static const char *const missing[] = {"unspec", "huge", "gone", "vp", "ignored"};
	uint32_t id;

	(void)state;
	assert_int_equal(mkdir("rt_tables.d", 0700) | mkdir("rt_tables.d/directory.conf", 0700), 0);
	scratch_write("rt_tables", "0 unspec\n#7 gone\n4294967296 huge\n 100\tvpn # ours\n");
	scratch_write("rt_tables.d/more.conf", "101 vpn\r\n0x20 hex\r\n");
	scratch_write("rt_tables.d/README", "9 ignored\n");
	assert_int_equal(route_table_find(&id, "vpn", (const char *[]){"none", ".", NULL}), 0);
	assert_int_equal(id, 100);
	assert_int_equal(route_table_find(&id, "hex", (const char *[]){".", NULL}), 0);
	assert_int_equal(id, 32);
	for (size_t i = 0; i < ARRAY_LEN(missing); i++)
		assert_int_equal(route_table_find(&id, missing[i], (const char *[]){".", NULL}),
				 -ENOENT);
	assert_int_equal(load(INTERFACE "Table = main", CONFIG_TUNNEL), 0);
	assert_int_equal(config.table_id, 254);
}

/* Checks what has no text, and returns the settings of the one peer. */
static const struct request_settings *settings_of(struct request *request)
{
	assert_int_equal(config_to_request(request, &config), 0);
	assert_true(request->replace_settings && !request->replace_peers);
	assert_memory_equal(request->rosenpass_secret, scratch_read("sk"), MCELIECE_SECRET_LEN);
	assert_string_equal(key_to_hex(request->peers[0].settings->key.bytes).text, ID_1);
	return request->peers[0].settings;
}

static void the_request_states_all_but_names_that_need_resolving(void **state)
{
	(void)state;
	assert_int_equal(load(OUR_PAIR "PrivateKey = " KEY_3 "\nListenPort = 1\nFwMark = 2\n"
				       "RosenpassListenPort = 3\n" WITH_PK1 "# Name = one\n"
				       "PresharedKey = " KEY_2 "\nEndpoint = [fe80::1%eth0]:4\n"
				       "RosenpassEndpoint = 192.0.2.1:5\nRosenpassKeyOut = out\n"
				       "RosenpassKeyLabel = a, b\nRosenpassRequired = false\n"
				       "AllowedIPs = ::/0\nRosenpassProtocol = v02-156\n",
			      CONFIG_TUNNEL),
			 0);

	CLEANUP(request_fini) struct request request;
	CLEANUP(buffer_fini) struct buffer text = {0};
	const struct request_settings *settings = settings_of(&request);

	request_format(&text, &request);
	assert_string_equal(
		text.data,
		"private_key=" HEX_3 "\nlisten_port=1\nfwmark=2\npublic_key=" HEX_1
		"\npreshared_key=" HEX_2 "\n"
		"persistent_keepalive_interval=0\nreplace_allowed_ips=true\nallowed_ip=::/0\n");
	assert_int_equal(request.rosenpass_port, 3);
	assert_string_equal(endpoint_format(&request.peers[0].rosenpass_endpoint).text,
			    "192.0.2.1:5");
	assert_string_equal(settings->name, "one");
	assert_string_equal(settings->label, "a,b");
	assert_int_equal(settings->profile, RP_V02_156);
	assert_true(settings->optional && settings->key_out && settings->has_endpoint);
}

static void with_keys_only_a_peer_goes_by_its_rosenpass_key(void **state)
{
	struct request request;

	(void)state;
	assert_int_equal(load(OUR_PAIR "[Peer]\nRosenpassPublicKey = pk1", CONFIG_KEYS_ONLY), 0);
	assert_memory_equal(&config.peers[0].public_key, &config.peers[0].rosenpass_key.id,
			    KEY_LEN);
	assert_null(strstr(canonical(&config), "\nPublicKey"));
	assert_false(settings_of(&request)->key_out);
	request_fini(&request);

	assert_int_equal(load(OUR_PAIR "RosenpassDevice = wg0\n" WITH_PK1, CONFIG_KEYS_ONLY), 0);
	assert_holds(canonical(&config), "RosenpassDevice = wg0\n");
	assert_true(settings_of(&request)->key_out);
	request_fini(&request);
}

static int set_up(void **state)
{
	if (scratch_enter(state))
		return -1;
	scratch_write_keys();
	return unsetenv("CREDENTIALS_DIRECTORY");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_key_is_known_by_its_content_wherever_it_lies),
		cmocka_unit_test(a_wrong_key_file_is_refused_with_its_line),
		cmocka_unit_test(a_peers_wrong_key_file_blocks_only_that_peer),
		cmocka_unit_test(what_is_no_file_of_ours_is_refused_unread),
		cmocka_unit_test(a_key_that_changed_since_loading_is_stale),
		cmocka_unit_test(a_secret_that_others_can_read_earns_a_warning),
		cmocka_unit_test(tables_are_found_by_name_as_ip_finds_them),
		cmocka_unit_test(the_request_states_all_but_names_that_need_resolving),
		cmocka_unit_test(with_keys_only_a_peer_goes_by_its_rosenpass_key),
	};

	return cmocka_run_group_tests(tests, set_up, scratch_leave);
}
