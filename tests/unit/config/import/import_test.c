/* The set-ups of stock Rosenpass. */
#include "config/import/import.h"
#include "config/value/values.h"
#include "tests/unit/config/scratch.h"

#define TOP "secret_key = \"sk\"\npublic_key = \"pk\"\n"
#define PEER TOP "[[peers]]\npublic_key = \"pk1\"\n"

static struct import import;
static struct error error;

static int parse_toml(const char *text)
{
	import_fini(&import);
	return import_parse_toml(&import, "rp.toml", text, strlen(text), &error);
}

static int parse_rp(const char *line)
{
	char *copy = strdup(line), *words[32];
	size_t count = 0;

	for (char *rest = *copy ? copy : NULL; rest;)
		words[count++] = strsep(&rest, " ");
	import_fini(&import);

	const int result = import_parse_rp(&import, words, count, &error);

	free(copy);
	return result;
}

static void assert_endpoint(const struct config_endpoint *endpoint, const char *expected)
{
	struct buffer text = {0};

	value_put_endpoint(&text, endpoint);
	assert_string_equal(text.data, expected);
	buffer_fini(&text);
}

static void every_key_of_a_toml_file_is_read(void **state)
{
	(void)state;
	assert_int_equal(
		parse_toml("\xef\xbb\xbf# top\r\n'secret_key'='a\\b'\r\n"
			   "\t\"public_key\" = \"c \\\"#\\\\\" # why\r\n"
			   "listen = [\"[::]:9\", \"0.0.0.0:9\"]\nverbosity = \"Quiet\"\n"
			   "[api]\nlisten_path = []\n"
			   "[[ peers ]]\npublic_key = \"pk1\"\nendpoint = \"a.example:1\"\n"
			   "pre_shared_key = \"psk\"\nkey_out = \"out\"\ndevice = \"wg0\"\n"
			   "peer = \"" KEY_1 "\"\nprotocol_version = \"V03\"\n"
			   "extra_params = [ # for wg\n'allowed-ips', '::/0,10.0.0.1',\n"
			   "'endpoint', '[::1]:2', 'persistent-keepalive', '25',\n]\n"
			   "osk_organization = \"org\"\nosk_label = [\"a\", \"b c\"]\n"
			   "[[peers]]\npublic_key = \"pk2\"\nprotocol_version = \"V02\""),
		0);
	assert_string_equal(import.secret_key, "a\\b");
	assert_string_equal(import.public_key, "c \"#\\");
	assert_int_equal(import.rosenpass_port, 9);
	assert_false(import.listens_narrowly);
	assert_string_equal(import.device, "wg0");
	assert_int_equal(import.peer_count, 2);

	const struct import_peer *peer = import.peers;

	assert_int_equal(peer->line, 8);
	assert_string_equal(peer->public_key, "pk1");
	assert_endpoint(&peer->rosenpass_endpoint, "a.example:1");
	assert_endpoint(&peer->endpoint, "[::1]:2");
	assert_string_equal(peer->preshared_key, "psk");
	assert_string_equal(peer->key_out, "out");
	assert_true(peer->has_wireguard_key && peer->wireguard_key.bytes[31] == 1 && peer->v03);
	assert_true(peer->allowed_ips.count == 2 && peer->keepalive_s == 25);
	assert_string_equal(peer->organization, "org");
	assert_string_equal(peer->labels, ",a,b c");
	assert_false(peer[1].v03 || peer[1].has_wireguard_key || peer[1].has_wireguard_settings);
}

static void what_wgd_cannot_read_or_do_is_refused_by_line(void **state)
{
	static const char *const examples[][2] = {
		{"", "rp.toml:1: secret_key and public_key must"},
		{"secret_key = 'sk'", ":1: secret_key and public_key must"},
		{"secret_key = ''", ":1: secret_key: expected the path"},
		{"secret_key = '" KEY_3 "'", ":1: secret_key: expected the path"},
		{TOP "public_key = 'pk'", ":3: public_key: given twice"},
		{TOP "endpoint = 'a:1'", ":3: endpoint: not a key of Rosenpass in this place"},
		{TOP "listen = 'a:1'", "expected an array"},
		{TOP "verbosity = []", "expected a string"},
		{TOP "verbosity = 1", "expected a string in quotes"},
		{TOP "verbosity =\xc2\xa0'a'",
		 ":3: expected a string in quotes, not a no-break space"},
		{"# top\rsecret_key = 'sk'\r", ":1: a carriage return"},
		{"secret_key = 'sk'\r", ":1: a carriage return"},
		{TOP "verbosity", ":3: expected key = value"},
		{TOP "verbosity = '''a'''", "several lines"},
		{TOP "verbosity = \"\"\"a\"\"\"", "several lines"},
		{TOP "verbosity = 'a\n'", ":3: the string does not end"},
		{TOP "verbosity = 'a", ":3: the string does not end"},
		{TOP "verbosity = \"\\n\"", "of the escapes"},
		{TOP "verbosity = 'a' b", "expected the end of the line"},
		{TOP "a.b = 'c'", "dotted names"},
		{TOP "[peers.a]", "dotted names"},
		{TOP "[peers]", ":3: unknown table"},
		{TOP "[[api]]", ":3: unknown table"},
		{TOP "listen = [\n'a:1'\n'a:1']", ":5: expected , or ]"},
		{TOP "listen = [\n1]", ":4: expected a string"},
		{TOP "listen = ['a', 'a:1']", "has no port"},
		{TOP "listen = ['a:1', 'a:2']", "both 1 and 2"},
		{TOP "[api]\nlisten_path = ['a']", ":4: listen_path: wgd has nothing like it"},
		{TOP "[[peers]]\n\n[[peers]]", ":3: the peer has no public_key"},
		{PEER "device = 'wg0'", ":3: the peer needs both device and peer"},
		{PEER "device = '../a'", "not the name of an interface"},
		{PEER "device = 'a'\npeer = '" KEY_1 "'\n[[peers]]\ndevice = 'b'", "both a and b"},
		{PEER "peer = 'a'", ":5: peer: not a key"},
		{PEER "protocol_version = 'V04'", "expected \"V02\" or \"V03\""},
		{PEER "extra_params = ['preshared-key', 'a']", "\"preshared-key\" is not endpoint"},
		{PEER "extra_params = ['endpoint']", "with a value"},
		{PEER "osk_organization = 'a'", "both osk_organization and osk_label"},
		{PEER "osk_organization = ''", "cannot hold a part"},
		{PEER "osk_label = []", "at least one"},
		{PEER "osk_label = ['a,b', 'c']", "cannot hold a part"},
		{PEER "osk_label = ['a#']", "cannot hold a part"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
		assert_int_equal(parse_toml(examples[i][0]), -EINVAL);
		assert_holds(error.text, examples[i][1]);
	}
	import_fini(&import);
	assert_int_equal(import_parse_toml(&import, "rp.toml", "s\0e\0", 4, &error), -EINVAL);
	assert_holds(error.text, "UTF-16");
}

static void the_limit_on_peers_is_exact(void **state)
{
	struct buffer text = {0};

	(void)state;
	buffer_append_text(&text, TOP);
	repeat(&text, "[[peers]]\npublic_key='a'\n", IMPORT_PEERS_MAX);
	assert_int_equal(parse_toml(text.data), 0);
	buffer_append_text(&text, "[[peers]]\npublic_key='a'\n");
	assert_int_equal(parse_toml(text.data), -EINVAL);
	assert_holds(error.text, "too many peers");
	buffer_fini(&text);
}

static void rp_gives_wireguard_the_port_after_that_of_rosenpass(void **state)
{
	(void)state;
	assert_int_equal(parse_rp("ours dev rp0 listen 192.0.2.1:9999 peer one endpoint [::1]:7 "
				  "allowed-ips ::1 allowed-ips ::2 peer two endpoint a.example:8"),
			 0);
	assert_string_equal(import.secret_key, "ours/pqsk");
	assert_string_equal(import.public_key, "ours/pqpk");
	assert_string_equal(import.wireguard_key_file, "ours/wgsk");
	assert_true(import.rosenpass_port == 9999 && import.listen_port == 10000);
	assert_true(import.listens_narrowly);
	assert_string_equal(import.peers[0].public_key, "one/pqpk");
	assert_string_equal(import.peers[0].preshared_key, "one/psk");
	assert_string_equal(import.peers[0].wireguard_key_file, "one/wgpk");
	assert_int_equal(import.peers[0].allowed_ips.count, 1);
	assert_endpoint(&import.peers[0].rosenpass_endpoint, "[::1]:7");
	assert_endpoint(&import.peers[0].endpoint, "[::1]:8");
	assert_endpoint(&import.peers[1].endpoint, "a.example:9");

	assert_int_equal(parse_rp("ours listen 0.0.0.0:0"), 0);
	assert_false(import.rosenpass_port || import.listen_port);
}

static void bad_arguments_of_rp_are_named(void **state)
{
	static const char *const examples[][2] = {
		{"", "rp exchange: the directory of the secret keys is missing"},
		{"ours dev", "\"dev\" needs a value"},
		{"ours endpoint a:1", "is not dev, listen or peer"},
		{"ours peer its listen a:1", "\"listen\" is not endpoint"},
		{"ours listen [::]:65535", "leaves none after it"},
		{"ours peer its endpoint a:65535", "leaves none after it"},
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(examples); i++) {
		assert_int_equal(parse_rp(examples[i][0]), -EINVAL);
		assert_holds(error.text, examples[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_key_of_a_toml_file_is_read),
		cmocka_unit_test(what_wgd_cannot_read_or_do_is_refused_by_line),
		cmocka_unit_test(the_limit_on_peers_is_exact),
		cmocka_unit_test(rp_gives_wireguard_the_port_after_that_of_rosenpass),
		cmocka_unit_test(bad_arguments_of_rp_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
